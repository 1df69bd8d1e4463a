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

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1.5, 2.0, 4.5], "p": [1.0, 2.5, 4.0]})
    >>> page = df.eval.dashboard(truth="y", pred="p")
    >>> page.subtitle
    'Regression, worked out from the data · truth: y · 3 rows'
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
