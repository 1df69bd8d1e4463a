"""Tables: statistics that keep a list of weighted entries per group, where totals will not do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries, per_group
from polars_eval._statistics.units import Units, drawn_entries

Reading = TypeVar("Reading")
ReadingsOfResamples: TypeAlias = Callable[[Floats], Mapping[str, Floats]]


class Linearised(NamedTuple):
    """A table's readings, and how they move with the weights of its entries.

    Attributes
    ----------
    values
        Each reading's value in each group.
    slopes
        Takes a coefficient for each reading and group. It returns the derivative of the sum of the
        readings times their coefficients, by the weight of each entry.
    """

    values: Mapping[str, Floats]
    slopes: Callable[[Mapping[str, Floats]], Floats]


@dataclass(frozen=True)
class Table(ABC, Generic[Reading]):
    """A statistic that starts with one entry per row, made of the named `fields` and a weight.

    The first field is null where a row does not count. Tables merge by concatenation. A formula
    asks a table for *readings*, each of which is one number per group.
    """

    fields: Mapping[str, pl.Expr]
    weight: pl.Expr | None

    @property
    def compacts(self) -> bool:
        """Whether `compact` bounds the table's size, however many rows there are."""
        return False

    @property
    def ranks_scores(self) -> bool:
        """Whether the fields are exactly `score` and `positive`, and the readings are Terms."""
        return False

    @property
    def pools_buckets(self) -> bool:
        """Whether a group's buckets share one table, because one each would be too large."""
        return False

    @property
    def reads_in_ranges(self) -> bool:
        """Whether several machines can read the table together, each holding a range of scores."""
        return False

    def columns(self) -> list[pl.Expr]:
        fields = self.fields if self.weight is None else {**self.fields, WEIGHT: self.weight}
        return [values.alias(name) for name, values in fields.items()]

    def aggregate(self) -> pl.Expr:
        """The aggregation that collects a group's entries into a List of Structs."""
        return pl.struct(self.columns()).implode(maintain_order=False)

    def compact(self, entries: Entries) -> Entries:
        """Returns fewer entries with the same readings. It also accepts its own earlier output."""
        return entries

    @abstractmethod
    def read(self, entries: Entries, readings: Mapping[str, Reading]) -> pl.DataFrame:
        """Takes the readings, as a frame with a column per reading and a row per group."""

    def has_slopes(self, readings: Iterable[Reading]) -> bool:
        """Whether these readings are smooth in the weights, and `linearised` serves them."""
        return False

    def linearised(self, entries: Entries, readings: Mapping[str, Reading]) -> Linearised:
        raise NotImplementedError

    def reweighted(
        self, units: Units, fields: pl.DataFrame, readings: Mapping[str, Reading]
    ) -> ReadingsOfResamples:
        """Returns a function that takes the readings in resamples of the units.

        `fields` has this table's fields for the rows of `units`. The function receives `times`, a
        matrix of units × resamples, and reads each part of each resample as a group.
        """

        def read(times: Floats) -> dict[str, Floats]:
            weight = (times.T[:, units.unit] * units.weight).ravel()
            drawn, groups = drawn_entries(weight, units.offsets)
            frame = fields[drawn % len(units.unit)].hstack([pl.Series(WEIGHT, weight[drawn])])
            columns = self.read(Entries(frame, groups), readings)
            return {column.name: column.cast(pl.Float64).to_numpy() for column in columns}

        return read


@dataclass(frozen=True)
class Listing(Table[pl.Expr]):
    """A table that is read by Polars aggregations over `arrange(entries)`.

    `arrange` receives a frame with a GROUP and a WEIGHT column, and must keep GROUP.
    """

    arrange: Callable[[pl.DataFrame], pl.DataFrame]

    def read(self, entries: Entries, readings: Mapping[str, pl.Expr]) -> pl.DataFrame:
        arranged = self.arrange(entries.weighted())
        return per_group(arranged.group_by(GROUP).agg(**readings), entries.n_groups)


@dataclass(frozen=True)
class Tally(Listing):
    """A listing that keeps one entry for each distinct value of its `keys`."""

    keys: tuple[str, ...]

    @property
    def compacts(self) -> bool:
        return True

    def compact(self, entries: Entries) -> Entries:
        return tally(entries, self.keys)


def tally(entries: Entries, keys: Sequence[str], **own: pl.Expr) -> Entries:
    """Merges each group's entries into one per distinct `keys`, sorted, with their total weight.

    The other fields become weighted means, unless `own` says how to aggregate them.
    """
    fields = [name for name in entries.frame.columns if name != WEIGHT]
    weight = pl.lit(1.0) if entries.weight is None else pl.col(WEIGHT)
    total = pl.len().cast(pl.Float64) if entries.weight is None else weight.sum()
    means = {name: (pl.col(name) * weight).sum() / total for name in fields if name not in keys}
    sums = {**means, **own, WEIGHT: total}
    if entries.n_groups == 1:  # one key fewer to hash
        tallied = entries.frame.group_by(keys).agg(**sums).with_columns(pl.lit(0).alias(GROUP))
    else:
        tallied = entries.grouped().group_by(GROUP, *keys).agg(**sums)
    tallied = tallied.sort(GROUP, *keys).select(GROUP, *fields, WEIGHT)
    return Entries.from_grouped(tallied, entries.n_groups)
