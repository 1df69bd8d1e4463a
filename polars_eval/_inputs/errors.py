"""The one error that bad input raises, helpers that word it, and warnings."""

import inspect
import warnings
from collections.abc import Iterable
from difflib import get_close_matches

from polars_eval._inputs.peer_names import in_our_words
from polars_eval._messages import (
    Message,
    Phrase,
    Words,
    arg,
    can_be_followed,
    kwarg,
    python,
)


class InputError(ValueError):
    """The data or an argument cannot be evaluated. The first line names the cause and the fix."""

    __module__ = "polars_eval"

    def __init__(self, cause: Words = "", *fixes: Words, hints: Iterable[Words] = ()) -> None:
        # A cause with fixes gets its full stop here. One that stands alone brings its own, as each
        # hint does, since Polars and pickle rebuild an error from its finished text.
        self._message = Message(cause, *fixes)
        sentences = [f"{self._message}." if fixes else str(cause)]
        sentences += [str(hint) for hint in hints if hint and can_be_followed(hint)]
        super().__init__(" ".join(sentences))


def cause_of(error: InputError) -> str:
    """What an error says is wrong, without its fixes."""
    return str(error._message.cause)


class UnfitPrediction(InputError):
    """The prediction is sound, but not for this metric. A preset turns that into a note."""


def warn(note: Message | Words) -> None:
    """Gives a note as a warning, where a result has no column for it. It names the user's line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("polars", "polars_eval"):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(note), stacklevel=level)


def no_effect(argument: str, reason: Words) -> Phrase:
    """Words the note on an argument that is accepted, but changes nothing in this call."""
    return kwarg(argument) + " has no effect, since " + reason


def key_clash(name: str) -> InputError:
    """The error for a `by` column that has the name of one of the result's own columns."""
    example = f"rename it, as in by=pl.col({name!r}).alias({name + '_'!r})"
    return InputError(
        "The " + arg("by") + f" column {name!r} clashes with a column of the result",
        python(example, shell="rename it in the file"),
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests a known word, or else an empty string.

    A peer's name for a metric goes by its meaning, since "pr_auc" is spelt most like "roc_auc".
    """
    by_lower_case = {name.lower(): name for name in known}
    meant = None if word.lower() in by_lower_case else in_our_words(word.lower())
    if meant and meant.name in by_lower_case:
        options = f" Give it {' and '.join(meant.options)}." if meant.options else ""
        return f"Did you mean {by_lower_case[meant.name]!r}?{options}"
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    if meant and close and word.lower() not in close[0]:  # a right name elsewhere is rarely a slip
        close = get_close_matches(word.lower(), close, n=1, cutoff=0.85)
    return f"Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def listing(values: Iterable[object], limit: int = 8) -> str:
    """The first few values, for an error message."""
    shown = [repr(value) for value in values]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")
