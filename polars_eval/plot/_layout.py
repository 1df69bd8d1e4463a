"""Decides which key columns of a result get colours, and which get panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._page._inks import ModelInk
from polars_eval.plot._results import Columns, names, subset
from polars_eval.plot._style import GUIDE, palette
from polars_eval.plot._text import distinct, label, labels

MAX_DEFAULT_COLORS = 10
MAX_KEPT_COLORS = 20
MAX_DEFAULT_PANELS = 40
MAX_LEVELS = 100


@dataclass(frozen=True)
class Levels:
    """The distinct values of some key columns, in order of appearance.

    Charts refer to a level by its number or its text. A user's column never becomes a Vega field,
    so its name and type cannot break a chart.
    """

    columns: list[str]
    values: list[tuple[object, ...]]
    of_row: list[int]  # each row's level, as an index into `values`
    slots: list[int]  # each level's place in the palette

    @classmethod
    def of(cls, rows: pl.DataFrame, columns: Sequence[str]) -> Self:
        keys = subset(rows, columns).rows() if columns else [()] * max(rows.height, 1)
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
        """Each level's values as text, without the column names, which `title` gives."""
        return distinct(", ".join(key) for key in self._texts)

    @property
    def inks(self) -> list[str]:
        """Each level's colour. A model's colour carries its name, so that a page can reuse it."""
        inks = palette(self.labels, self.slots)
        if self.columns != ["model"]:
            return inks
        return [
            ink if ink == GUIDE else ModelInk.of(ink, str(model))
            for ink, (model,) in zip(inks, self.values, strict=True)
        ]

    @property
    def headings(self) -> list[str]:
        """Each level as text such as "region = EU". Models and metrics omit the column's name."""
        return distinct(
            ", ".join(
                text if column in ("model", "metric") else f"{label(column)} = {text}"
                for column, text in zip(self.columns, key, strict=True)
            )
            for key in self._texts
        )

    @property
    def _texts(self) -> list[tuple[str, ...]]:
        """Each level's values as labels, one for each column."""
        by_column = [labels(column) for column in zip(*self.values, strict=True)]
        return list(zip(*by_column, strict=True)) or [()]


@dataclass(frozen=True)
class Layout:
    """The colour and the panel of each row of a frame of keys."""

    colors: Levels
    panels: Levels
    whole_key: Levels  # the levels of all key columns together, for tooltips
    context: str  # the keys that are the same throughout, for the subtitle

    @classmethod
    def of(cls, keys: pl.DataFrame, color: Sequence[str], facet: Sequence[str]) -> Self:
        """The layout with colours by the columns `color`, and panels by the columns `facet`."""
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
    """Each level's place in the palette, which is normally its order of appearance.

    For one Enum column with few categories it is the category's position, so that a value keeps its
    colour whichever others are drawn beside it.
    """
    if len(types) == 1 and isinstance(types[0], pl.Enum):
        known = [*types[0].categories, None]
        if len(types[0].categories) <= MAX_KEPT_COLORS:
            return [known.index(value) for (value,) in values]
    return list(range(len(values)))


def varying(keys: pl.DataFrame) -> list[str]:
    """The names of the columns that have more than one value."""
    return [column.name for column in keys if column.n_unique() > 1]


def arrange_lines(keys: pl.DataFrame, color: Columns, facet: Columns) -> Layout:
    """The layout of a line chart, with defaults where `color` or `facet` is None.

    The last key that varies gets the colours, and the others get panels. A key with too many values
    for colours gets panels. If it has too many for panels as well, its lines are overlaid.
    """
    colored, faceted = names(color), names(facet)
    free = [name for name in varying(keys) if name not in (*colored, *faceted)]
    if color is None:
        few = [name for name in free if keys[name].n_unique() <= MAX_DEFAULT_COLORS]
        lone_model = "model" in keys.columns and not varying(keys) and not faceted
        colored = ["model"] if lone_model else few[-1:]
    if facet is None:
        for name in reversed(free):
            fits = subset(keys, [name, *faceted]).n_unique() <= MAX_DEFAULT_PANELS
            if name not in colored and fits:
                faceted.insert(0, name)
    return Layout.of(keys, colored, faceted)


def with_metrics(keys: pl.DataFrame, metrics: Sequence[str]) -> pl.DataFrame:
    """Each row of keys once for each metric, which is named in a last column, "metric"."""
    if "metric" in keys.columns:
        raise InputError("The key 'metric' clashes with the chart's own", "rename that column")
    named = pl.DataFrame({"metric": metrics})
    return keys.join(named, how="cross", maintain_order="left_right") if keys.width else named
