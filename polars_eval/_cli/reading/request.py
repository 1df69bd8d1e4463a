"""What to read, and how the names asked for are matched to a file's columns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from polars_eval._cli.reading.cells import shortened
from polars_eval._inputs.arguments import no_such_column
from polars_eval._inputs.errors import InputError


@dataclass(frozen=True)
class Request:
    """The columns wanted, by role, and what the user has said about how they are written.

    Those in `if_present` come as text, and only from files that have them.
    """

    truth: str
    pred: Sequence[str]
    by: Sequence[str] = ()
    weight: str | None = None
    numbers: Sequence[str] = ()
    if_present: Sequence[str] = ()
    text: Sequence[str] = ()
    decimal: str | None = None
    encoding: str | None = None

    @property
    def values(self) -> list[str]:
        """The columns that metrics are computed from."""
        weight = [] if self.weight is None else [self.weight]
        return list(dict.fromkeys([self.truth, *self.pred, *weight, *self.numbers]))

    @property
    def segments(self) -> list[str]:
        """The columns that only group rows."""
        return [name for name in dict.fromkeys(self.by) if name not in self.values]

    @property
    def columns(self) -> list[str]:
        return [*self.values, *self.segments]

    def count_in(self, header: Sequence[str]) -> int:
        """How many of the wanted columns a row names."""
        present = {_folded(name) for name in header}
        return sum(_folded(name) in present for name in self.columns)

    def positions_in(self, header: Sequence[str]) -> dict[str, int]:
        """Where each wanted column is. An exact name wins over one in another letter case."""
        found = {name: header.index(name) for name in self.if_present if name in header}
        return found | {name: _position(name, header) for name in self.columns}


def _position(name: str, header: Sequence[str]) -> int:
    exact = [i for i, found in enumerate(header) if found.strip() == name.strip()]
    matches = exact or [i for i, found in enumerate(header) if _folded(found) == _folded(name)]
    if not matches:
        raise no_such_column(name, [shortened(found) for found in header])
    if len(matches) > 1:
        candidates = " and ".join(f"column {i + 1} ({header[i]!r})" for i in matches)
        raise InputError(f"{name!r} could be {candidates}. Rename one of them.")
    return matches[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
