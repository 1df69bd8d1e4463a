"""The one error that bad input raises, and helpers that word it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or an argument cannot be evaluated. The first line names the cause and the fix."""

    __module__ = "polars_eval"


class UnfitPrediction(InputError):
    """The prediction is sound, but not for this metric. A preset turns that into a note."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, with a leading space; or nothing."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def listing(values: Iterable[object], limit: int = 8) -> str:
    """The first few values, for an error message."""
    shown = [repr(value) for value in values]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")
