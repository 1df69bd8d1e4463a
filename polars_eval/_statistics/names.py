"""The names under which a plan knows its statistics.

A name says who asked for a statistic and what it is to them. It never depends on the order in
which a formula asks, so a saved summary can be matched to a later plan by name.
"""

from typing import NamedTuple


class Asker(NamedTuple):
    """A model, or one metric of a model, on whose behalf a statistic is gathered.

    Attributes
    ----------
    model
        The model's name. It is None in long form, and for statistics of the frame as a whole.
    metric, call
        A built-in metric's name, such as "f1", and any metric as it is called: "f1(threshold=0.3)".
    paired
        The models whose common rows it is limited to, if it is part of a comparison.
    """

    model: str | None = None
    metric: str = ""
    call: str = ""
    paired: tuple[str, ...] = ()


class StatisticName(NamedTuple):
    """What a statistic is to its asker, such as "tp" or "squared error".

    Attributes
    ----------
    against
        The other side, for a statistic that compares two models row by row.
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
