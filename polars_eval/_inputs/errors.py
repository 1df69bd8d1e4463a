"""The error that bad input raises, helpers that word errors, and warnings."""

import inspect
import warnings
from collections.abc import Iterable
from difflib import get_close_matches

from polars_eval._inputs.peer_names import in_our_words
from polars_eval._messages import Message, Phrase, Words, arg, can_be_followed, kwarg, python


class InputError(ValueError):
    """The data or an argument cannot be evaluated. The first line names the cause and the fix."""

    __module__ = "polars_eval"

    def __init__(self, cause: Words = "", *fixes: Words, hints: Iterable[Words] = ()) -> None:
        # A full stop is added only after fixes. A lone cause, like a hint, must bring its own,
        # because Polars and pickle rebuild an error by passing its finished text as the cause.
        self._message = Message(cause, *fixes)
        sentences = [f"{self._message}." if fixes else str(cause)]
        sentences += [str(hint) for hint in hints if hint and can_be_followed(hint)]
        super().__init__(" ".join(sentences))


def cause_of(error: InputError) -> str:
    """What an error says is wrong, without its fixes."""
    return str(error._message.cause)


class UnfitPrediction(InputError):
    """The prediction is valid, but this metric cannot use it. A preset reports that as a note."""


def warn(note: Message | Words) -> None:
    """Issues a note as a Python warning, for results that have no column for notes.

    The warning is attributed to the first caller outside Polars and this package.
    """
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
    """A sentence that suggests the closest known word, or an empty string if none is close.

    Another library's name for a metric is translated rather than matched by spelling: "pr_auc"
    means "average_precision", though it is spelt most like "roc_auc".
    """
    by_lower_case = {name.lower(): name for name in known}
    meant = None if word.lower() in by_lower_case else in_our_words(word.lower())
    if meant and meant.name in by_lower_case:
        options = f" Give it {' and '.join(meant.options)}." if meant.options else ""
        return f"Did you mean {by_lower_case[meant.name]!r}?{options}"
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    # A name that is valid in another library is rarely a typo, so it needs a closer match.
    if meant and close and word.lower() not in close[0]:
        close = get_close_matches(word.lower(), close, n=1, cutoff=0.85)
    return f"Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def listing(values: Iterable[object], limit: int = 8) -> str:
    """Joins the reprs of the first `limit` values with commas, for an error message."""
    shown = [repr(value) for value in values]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")
