"""What to read, and how the names asked for are matched to a file's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from polars_eval._cli.reading.cells import shortened
from polars_eval._inputs.arguments import no_such_column
from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError


@dataclass(frozen=True)
class ReadRequest:
    """The columns wanted, by role, and what the user has said about how they are written.

    The columns in `if_present` come as text, and only from files that have them. So do columns of
    text or integers whose names, in lower case, match one of the patterns in `unit_names`; and
    with `dates`, columns of a date type. With `may_be_blank`, the truth and the predictions may
    have no value at all. A file may lack the columns in `optional`. If it lacks one in `hints`,
    that sentence ends the error.
    """

    truth: str | None
    pred: Sequence[str]
    by: Sequence[str] = ()
    weight: str | None = None
    numbers: Sequence[str] = ()
    if_present: Sequence[str] = ()
    unit_names: Sequence[str] = ()
    dates: bool = False
    may_be_blank: bool = False
    optional: Sequence[str] = ()
    hints: Mapping[str, str] = field(default_factory=dict)
    text: Sequence[str] = ()
    decimal: str | None = None
    encoding: str | None = None

    @property
    def values(self) -> list[str]:
        """The columns that metrics are computed from."""
        names = dict.fromkeys([self.truth, *self.pred, self.weight, *self.numbers])
        return [name for name in names if name is not None]

    @property
    def segments(self) -> list[str]:
        """The columns that only group rows."""
        return [name for name in dict.fromkeys(self.by) if name not in self.values]

    @property
    def columns(self) -> list[str]:
        return [*self.values, *self.segments]

    def count_in(self, header: Sequence[str]) -> int:
        """Counts the wanted columns that a row names."""
        present = {_folded(name) for name in header}
        return sum(_folded(name) in present for name in self.columns)

    def may_want(self, name: str) -> bool:
        """Whether a file's column of this name may be read."""
        return name in self.if_present or self._names_unit(name) or self.count_in([name]) > 0

    def positions_in(
        self, header: Sequence[str], types: Sequence[pl.DataType] | None = None
    ) -> dict[str, int]:
        """Maps each wanted column to its position. An exact name wins over one in another case.

        Without `types`, every column holds text.
        """
        units = {
            name.strip(): at
            for at, name in enumerate(header)
            if self._names_unit(name)
            and (not types or types[at].is_integer() or is_text(types[at]))
        }
        units |= {
            name.strip(): at
            for at, name in enumerate(header)
            if self.dates and types and types[at] in (pl.Date, pl.Datetime)
        }
        found = {name: header.index(name) for name in self.if_present if name in header}
        present = {_folded(name) for name in header}
        named = [n for n in self.columns if n not in self.optional or _folded(n) in present]
        return (
            units
            | found
            | {name: _position(name, header, self.hints.get(name, "")) for name in named}
        )

    def _names_unit(self, name: str) -> bool:
        return any(re.fullmatch(pattern, _folded(name)) for pattern in self.unit_names)


def _position(name: str, header: Sequence[str], hint: str) -> int:
    """Finds a column by its exact name, or else by its folded one. It must match just once."""
    exact = [i for i, found in enumerate(header) if found.strip() == name.strip()]
    matches = exact or [i for i, found in enumerate(header) if _folded(found) == _folded(name)]
    if not matches:
        raise no_such_column(name, [shortened(found) for found in header], hint=hint)
    if len(matches) > 1:
        candidates = " and ".join(f"column {i + 1} ({header[i]!r})" for i in matches)
        raise InputError(f"{name!r} could be {candidates}. Rename one of them.")
    return matches[0]


def _folded(name: str) -> str:
    """Normalises a name's case, spaces and accent encoding, for a lenient comparison."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
