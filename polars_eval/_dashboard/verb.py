"""`dashboard`: from the arguments to a study, and from the study to a page."""

import inspect
from typing import Unpack

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval._inputs.task import Task
from polars_eval._jobs.job import with_named_parameters
from polars_eval._jobs.request import ForClasses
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
    folds: IntoColumn | None = None,
    repeats: IntoColumn | None = None,
    counts: IntoColumn | None = None,
    title: str = "Model evaluation",
    **shared: Unpack[ForClasses],
) -> Page:
    """One offline page: which model to use and how sure that is, then metrics, charts and segments.

    It runs at once, and reads the columns that it needs into memory.

    Parameters
    ----------
    truth, pred, weight, positive, threshold, classes
        The first model is the reference that the others are compared with.
    by
        The segments. All other sections cover the whole frame. Dates, text such as "2024-03",
        and whole numbers in a column such as `year`, are shown in order over time. A column
        named `model`, with a single `pred`, is the model key.
    task
        "binary", "multiclass" or "regression". By default it is worked out from the data, and
        the page says which was chosen.
    cost
        The best model and threshold are then the cheapest.
    folds, repeats
        The columns of a cross-validation, as for `intervals`. Intervals are then those for
        out-of-fold predictions, and the best threshold is also scored on rows that did not
        choose it.
    counts
        In place of `weight`: each row stands for that many independent rows.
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

    from polars_eval._dashboard.outline import write
    from polars_eval._dashboard.study import Study

    # Its notes and errors advise only arguments that a dashboard has.
    with addressing(current_audience().limited_to(inspect.signature(dashboard).parameters)):
        design = {"folds": folds, "repeats": repeats, "counts": counts}
        source = as_lazy(frame, [shared, cost, design])
        study = Study.of(source, shared, task=task, cost=cost, **design)
        with debug_mode(False):  # or Altair checks each part of our charts, which takes seconds
            return write(study, title)
