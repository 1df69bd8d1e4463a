"""The names under which a plan knows its statistics.

A name says which model and metric asked for a statistic, and what the statistic is. It never
depends on the order in which a formula asks, so a saved summary can be matched to a later plan by
name.
"""

from typing import NamedTuple


class Asker(NamedTuple):
    """A model, or one metric of a model, on whose behalf a statistic is gathered.

    Attributes
    ----------
    model
        The model's name. It is None in long form, and for statistics of the frame as a whole.
    metric
        The name of a built-in metric, such as "f1".
    call
        Any metric as it is called, such as "f1(threshold=0.3)".
    paired
        The models of a paired comparison. The statistic covers only the rows that they all have.
    """

    model: str | None = None
    metric: str = ""
    call: str = ""
    paired: tuple[str, ...] = ()


class StatisticName(NamedTuple):
    """The name of a statistic: `what` it is, such as "tp" or "squared error", and who asked.

    Attributes
    ----------
    against
        The other model's asker, for a statistic that compares two models row by row.
    by_bucket
        Whether this is the coarse copy of a ranking that is kept for each bucket.
    occurrence
        Tells apart askers that are written alike, such as a user's metric that is given once with
        the option 1 and once with "1". It follows the order of the user's `metrics`.
    """

    what: str
    asker: Asker = Asker()
    against: Asker | None = None
    by_bucket: bool = False
    occurrence: int = 1
