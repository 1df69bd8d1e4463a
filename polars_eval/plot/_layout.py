"""Which keys become colours and which become panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._page._inks import ModelInk
from polars_eval.plot._results import Columns, names, only
from polars_eval.plot._style import GUIDE, palette
from polars_eval.plot._text import distinct, label, labels

MAX_DEFAULT_COLORS = 10
MAX_KEPT_COLORS = 20
MAX_DEFAULT_PANELS = 40
MAX_LEVELS = 100


@dataclass(frozen=True)
class Levels:
    """The distinct values of some key columns, in order of appearance.

    Charts refer to a level by its number or its text. A user's column is never a Vega field, so
    its name and type cannot matter.
    """

    columns: list[str]
    values: list[tuple[object, ...]]
    of_row: list[int]
    slots: list[int]  # each level's place in the palette

    @classmethod
    def of(cls, rows: pl.DataFrame, columns: Sequence[str]) -> Self:
        keys = only(rows, columns).rows() if columns else [()] * max(rows.height, 1)
        first = {repr(key): key for key in keys}  # by repr, as lists and NaN do not hash well
        position = {text: index for index, text in enumerate(first)}
        values = list(first.values())
        slots = _slots([rows[name].dtype for name in columns], values)
        return cls(list(columns), values, [position[repr(key)] for key in keys], slots)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def title(self) -> str | None:
        return ", ".join(map(label, self.columns)) or None

    @property
    def labels(self) -> list[str]:
        """Each level's values alone, to stand under the `title`."""
        return distinct(", ".join(key) for key in self._texts)

    @property
    def inks(self) -> list[str]:
        """Each level's colour."""
        inks = palette(self.labels, self.slots)
        if self.columns != ["model"]:
            return inks
        return [
            ink if ink == GUIDE else ModelInk.of(ink, str(model))
            for ink, (model,) in zip(inks, self.values, strict=True)
        ]

    @property
    def headings(self) -> list[str]:
        """Each level's values with the names of their columns, where those are not obvious."""
        return distinct(
            ", ".join(
                text if column in ("model", "metric") else f"{label(column)} = {text}"
                for column, text in zip(self.columns, key, strict=True)
            )
            for key in self._texts
        )

    @property
    def _texts(self) -> list[tuple[str, ...]]:
        by_column = [labels(column) for column in zip(*self.values, strict=True)]
        return list(zip(*by_column, strict=True)) or [()]


@dataclass(frozen=True)
class Layout:
    """The colour and the panel of each row of a frame of keys."""

    colors: Levels
    panels: Levels
    whole_key: Levels
    context: str  # the keys that are the same throughout, for the subtitle

    @classmethod
    def of(cls, keys: pl.DataFrame, color: Sequence[str], facet: Sequence[str]) -> Self:
        colors, panels = Levels.of(keys, color), Levels.of(keys, facet)
        for levels, what in ((colors, "colours"), (panels, "panels")):
            if len(levels) > MAX_LEVELS:
                raise InputError(
                    f"{listing(levels.columns)} would make {len(levels):,} {what}, and a chart "
                    f"holds {MAX_LEVELS}",
                    "filter the frame first",
                )
        shown = [*color, *facet, *varying(keys)]
        constant = Levels.of(keys, [name for name in keys.columns if name not in shown])
        return cls(colors, panels, Levels.of(keys, keys.columns), constant.headings[0])


def _slots(types: Sequence[pl.DataType], values: Sequence[tuple[object, ...]]) -> list[int]:
    """A short Enum's value keeps its colour, whichever others are drawn beside it."""
    if len(types) == 1 and isinstance(types[0], pl.Enum):
        known = [*types[0].categories, None]
        if len(types[0].categories) <= MAX_KEPT_COLORS:
            return [known.index(value) for (value,) in values]
    return list(range(len(values)))


def varying(keys: pl.DataFrame) -> list[str]:
    """The columns that have more than one value."""
    return [column.name for column in keys if column.n_unique() > 1]


def arrange_lines(keys: pl.DataFrame, color: Columns, facet: Columns) -> Layout:
    """Fill in what the user left open: the last key gets the colours, and the others panels.

    A key with too many values for colours gets panels. With too many for panels as well, its
    lines lie over one another.
    """
    colored, faceted = names(color), names(facet)
    free = [name for name in varying(keys) if name not in (*colored, *faceted)]
    if color is None:
        few = [name for name in free if keys[name].n_unique() <= MAX_DEFAULT_COLORS]
        lone_model = "model" in keys.columns and not varying(keys) and not faceted
        colored = ["model"] if lone_model else few[-1:]
    if facet is None:
        for name in reversed(free):
            fits = only(keys, [name, *faceted]).n_unique() <= MAX_DEFAULT_PANELS
            if name not in colored and fits:
                faceted.insert(0, name)
    return Layout.of(keys, colored, faceted)


def with_metrics(keys: pl.DataFrame, metrics: Sequence[str]) -> pl.DataFrame:
    """Each row of keys once for each metric, which is named in a last column, "metric"."""
    if "metric" in keys.columns:
        raise InputError("The key 'metric' clashes with the chart's own", "rename that column")
    named = pl.DataFrame({"metric": metrics})
    return keys.join(named, how="cross", maintain_order="left_right") if keys.width else named
