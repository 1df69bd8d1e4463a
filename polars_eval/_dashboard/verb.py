"""`dashboard`: from the arguments to a study, and from the study to a page."""

import inspect
from contextlib import nullcontext
from functools import partial
from typing import Unpack

import polars as pl

from polars_eval._inference.design import ForInference
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval._inputs.task import Task
from polars_eval._jobs.job import _is_readable, with_named_parameters
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.request import reading_unnamed
from polars_eval._jobs.sweeper import Cost
from polars_eval._messages import (
    addressing,
    current_audience,
)
from polars_eval._page import Page


@with_named_parameters
def dashboard(
    frame: Frame,
    *,
    task: Task | None = None,
    cost: Cost | None = None,
    metrics: Metrics | None = None,
    title: str = "Model evaluation",
    **shared: Unpack[ForInference],
) -> Page:
    """One offline page: which model to use, at which threshold, and how sure that is.

    It runs at once, and reads the columns that it needs into memory.

    Parameters
    ----------
    threshold
        The threshold at which the whole page takes a model, or {model name: value}. By default it
        is the one with the lowest `cost`, or else with the best F1.
    by
        The segments. All other sections cover the whole frame. Dates, text such as "2024-03"
        or "W9", and whole numbers in a column such as `year`, are shown in order over time. A
        column named `model`, with a single `pred`, is the model key.
    task
        "binary", "multiclass" or "regression". By default it is worked out from the data, and
        the page says which was chosen.
    cost
        The models are then ranked by their total cost.
    metrics
        Whatever `report` takes, in place of the task's usual metrics. The first ranks the models.
    folds, repeats
        The columns of a cross-validation, as for `intervals`. Intervals are then those for
        out-of-fold predictions, and the best threshold is also scored on rows that did not
        choose it.
    title
        The page's heading.

    Returns
    -------
    A page with `.save(path)` and `.to_html()`, which also shows in a notebook.

    Notes
    -----
    It takes up to 20 models, and `cost` cannot go with `per`. `time` also gives the periods, if
    `by` has none. The page has a `title`, a `subtitle` and `sections`; its wording and layout may
    change.

    Without `task`, the first of these that applies decides:

    - `metrics` of regression make it regression. Metrics of retrieval or text, quantiles, several
      labels a row, spans, or `per` with no decision metric give a page of those metrics alone.
    - `positive`, `threshold`, or a Boolean truth or prediction make it binary.
    - Class probabilities are multiclass, but a Struct of the classes 0 and 1, or -1 and 1, is
      binary.
    - Text labels that are predicted as text are multiclass.
    - A truth of 0/1 or -1/1 is binary. So are text labels with scores, and two whole numbers with
      probabilities, which need `positive`.
    - Whole numbers throughout are multiclass, with up to 50 values in the truth.
    - Any other numbers are regression.

    At most three warnings stand under the verdict, as many as keep the top to 130 words, and the
    rest are folded away. In their order, they are for:

    - the data: one class, a metric of queries without `per`, undeclared dependence or folds, a
      model with no rows, models on different rows or units, under 30 rows, units or cases of a
      class, and rows left out;
    - a leader that is worse in the last sixth of the periods than in the first, overall or else in
      one of up to 24 segments;
    - a segment or period that is weak against all other rows;
    - a rival that is better in a segment or period, at an adjusted p under 0.05;
    - an AUC whose interval lies under 0.5;
    - a recall under 25%, or among many classes one that is never predicted, or that has 10 rows or
      more and under 60% of the overall recall;
    - a bias that is clear of 0, and over a quarter of the MAE;
    - quantiles whose coverage is clear of its nominal share, and off by over 5 points, or by half
      the share that should lie outside if that is less;
    - an ECE over 0.05, or over a quarter of the rarer class's share, with a lower bound over half
      of that.

    The second and third look at the criterion, unless it is a cost, and in a binary task at recall,
    specificity and AUC; the second also at log loss. They are tests of `compare(paired=False)`, at
    a one-sided p under 0.01, adjusted for the number of places and metrics. The gap must also be
    notable: 5 points of a share, 0.02 of a score such as AUC, or else a tenth of the value. For
    each metric, the eight places that look worst are tested. Several `by` columns are tested
    together and one by one. A segment is too small to judge with under 30 rows, or under 10 units
    or cases of a class. With `time`, a stretch of under 12 times is also tested by its rows, and a
    decay must then lie well outside the values of the first half.

    The open sections show up to three rivals, the 10 classes that are found least often, and 12
    segments; the folded tables have up to 400. More than 400 periods, or 60 of `time`, are pooled
    into longer ones, and periods are drawn evenly spaced. There are no ROC curves beyond 10
    classes, and no confusion matrix beyond 500,000 cells.

    Rows are never sampled, and every value is exact. Counting a prediction for each row or unit of
    each model:

    - Over 10,000 predictions, the delta method replaces the bootstrap. Metrics that it cannot serve
      get fewer resamples, at least 50.
    - Over 200,000, there is no `leaderboard`, and the runner-up has fewer figures.
    - Over 250,000 distinct scores, curves and the slider use about 10,000 exact points, with the
      page's threshold among them.
    - Over 5 million scores times classes, there is no ROC curve for each class.

    Examples
    --------
    >>> import polars_eval as pe
    >>> backtest = pe.datasets.demand().drop_nulls().head(100)  # synthetic
    >>> page = backtest.eval.dashboard(truth="sold", pred="new")
    >>> page.subtitle
    'Predictions of sold (regression) · 100 rows'
    >>> page.save("review.html")  # doctest: +SKIP
    """
    # These load Altair, which is slow to import.
    from altair.utils.schemapi import debug_mode

    from polars_eval._dashboard.facts.study import Study
    from polars_eval._dashboard.sections.page import page_of

    given = {"task": task, "cost": cost, "metrics": metrics, **shared}
    # Its notes and errors advise only arguments that a dashboard has.
    with addressing(current_audience().limited_to(inspect.signature(dashboard).parameters)):
        source = as_lazy(frame, [given])
        # As in the verbs, the unused columns of a LazyFrame are never read.
        is_lazy = isinstance(frame, pl.LazyFrame)
        with nullcontext() if is_lazy else reading_unnamed(partial(_is_readable, source)):
            study = Study.of(source, given)
        with debug_mode(False):  # or Altair checks each part of our charts, which takes seconds
            return page_of(study, title)
