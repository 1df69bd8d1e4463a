"""The scheme that trains on the past and tests on the future."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._splits.columns import Integers, expressions, read_one
from polars_eval._splits.folds import Folds
from polars_eval._splits.scheme import Scheme, check_fold_count
from polars_eval._splits.timeline import Duration, Timeline, parse_duration


@dataclass(frozen=True, eq=False, repr=False)
class TimeFolds(Scheme):
    """Cut the rows into `k + 1` blocks in time, and test each after training on earlier rows.

    Blocks have about equal numbers of rows, and equal times are never separated. The frame need
    not be sorted. The first block is never tested, so its fold is null.

    Parameters
    ----------
    k
        The number of folds.
    time
        A Date, Datetime or numeric column or expression.
    test_size
        The length of each test block, in place of equal numbers of rows: a duration or number, as
        for `gap`. The last block ends at the latest time.
    gap
        How long before a test block training stops, such as the time a label takes to arrive: a
        Polars duration (`"7d"`, `"1mo"`), a timedelta, or a number if `time` is numeric.
    window
        The length of the training period, which is unlimited by default. A block that begins at
        `start` trains on `start - gap - window <= time < start - gap`.

    Notes
    -----
    Dates count as whole days, so `test_size="1mo"` gives calendar months when the data ends on a
    month's last day.

    Examples
    --------
    >>> import polars as pl
    >>> import polars_eval as pe
    >>> df = pl.DataFrame({"day": [1, 2, 3, 4, 5, 6]})
    >>> for train, test in pe.TimeFolds(2, time="day", gap=1).split(df):
    ...     print(train, test)
    [0] [2 3]
    [0 1 2] [4 5]
    """

    k: int = 5
    _: KW_ONLY
    time: IntoColumn
    test_size: Duration | None = None
    gap: Duration | None = None
    window: Duration | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fold_count(self.k, fewest=1)
        expressions(self.time, "time")
        for argument in ("test_size", "gap", "window"):
            if (duration := getattr(self, argument)) is not None:
                parse_duration(duration, argument)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.k

    def _folds(self, frame: pl.DataFrame) -> Folds:
        timeline = Timeline(read_one(frame, self.time, "time"))
        if self.test_size is None:
            block = frame.height // (self.k + 1)
            starts = timeline.cuts([frame.height - left * block for left in range(self.k, 0, -1)])
        else:
            starts = timeline.last_blocks(self.k, self.test_size)
        until = starts if self.gap is None else timeline.step_back(starts, self.gap, "gap")
        since = [-math.inf] * self.k
        if self.window is not None:
            since = timeline.step_back(until, self.window, "window")

        def trains_on(fold: int) -> Integers:
            return np.flatnonzero((since[fold] <= timeline.ticks) & (timeline.ticks < until[fold]))

        for fold in range(self.k):
            if not len(trains_on(fold)):
                raise InputError(
                    f"Fold {fold} has no training rows in the time column {timeline.name!r}",
                    "shorten gap=, lengthen window= or use fewer folds",
                )
        boundaries = np.array(starts, dtype=timeline.ticks.dtype)
        blocks = np.searchsorted(boundaries, timeline.ticks, side="right")
        return Folds(blocks - 1, range(self.k), trains_on)
