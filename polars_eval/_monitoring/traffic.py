"""How many rows, predictions and labels each segment sent in each period."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Traffic:
    """Counts by model, segment and period. Segments and periods are numbered from 0.

    Attributes
    ----------
    segments
        The keys of each segment, without the model.
    periods
        The periods, in order.
    sizes
        `model`, `segment`, `period` and `is_reference`, with `n_rows`, `n_predicted`, and `n_used`
        for the rows that have a label too.
    predictions
        Each model's name, with the counts of its values as `find_outages` takes them. A Struct
        gives one pair for each field.
    unseen
        The models whose values the summary does not keep, such as Lists.
    """

    segments: Sequence[dict[str, Any]]
    periods: pl.Series
    sizes: pl.DataFrame
    predictions: Sequence[tuple[str, pl.DataFrame]]
    unseen: Sequence[str]

    @property
    def last(self) -> int:
        """The number of the last period."""
        return len(self.periods) - 1

    @property
    def models(self) -> list[str]:
        return self.sizes["model"].unique(maintain_order=True).to_list()

    @property
    def reference(self) -> pl.Series:
        """The periods of the reference, in order."""
        return self.periods.gather(self.sizes.filter("is_reference")["period"].unique().sort())

    def keys(self, segment: int | None) -> dict[str, Any]:
        """Returns the keys of a segment. None stands for all rows together, which have none."""
        return {} if segment is None else self.segments[segment]
