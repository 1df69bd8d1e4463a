"""Numbers and lists as they read in a sentence."""

from collections.abc import Callable, Iterable

from polars_eval._formatting import number
from polars_eval._page._cells import MAX_CELL_LENGTH
from polars_eval.plot._text import one_line


def text(value: object) -> str:
    """A name, a key or a class as one line. It is kept whole, since two may differ anywhere."""
    line = one_line(value)
    return line if len(line) <= MAX_CELL_LENGTH else f"{line[:MAX_CELL_LENGTH]}…"


def quoted(name: object) -> str:
    """A model's name, set off from the sentence around it."""
    return f"“{text(name)}”"


def running(title: str) -> str:
    """A metric's title in mid-sentence: "log loss", but "ROC AUC"."""
    is_plain_word = title[1:2].islower() and not title.startswith("Brier")
    return title[0].lower() + title[1:] if is_plain_word else title


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(lower: float | None, upper: float | None) -> str:
    return "" if lower is None or upper is None else f"{number(lower)} to {number(upper)}"


def interval(
    lower: float | None, upper: float | None, write: Callable[[float], str] = number
) -> str:
    return (
        "" if lower is None or upper is None else f"95% interval {write(lower)} to {write(upper)}"
    )


def joined(items: Iterable[str], limit: int = 5) -> str:
    """As in "a, b and c"; beyond the limit, "a, b and 7 more"."""
    words = list(items)
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
