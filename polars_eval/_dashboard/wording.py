"""Names and lists as they read in a sentence."""

from collections.abc import Iterable

from polars_eval._page._cells import MAX_CELL_LENGTH
from polars_eval.plot._text import one_line


def text(value: object) -> str:
    """A name, a key or a class as one line. It is kept whole, since two may differ anywhere."""
    line = one_line(value)
    return line if len(line) <= MAX_CELL_LENGTH else f"{line[:MAX_CELL_LENGTH]}…"


def quoted(name: object) -> str:
    """A model's name, set off from the sentence around it."""
    return f"“{text(name)}”"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def joined(items: Iterable[str], limit: int = 5) -> str:
    """As in "a, b and c"; beyond the limit, "a, b and 7 more"."""
    words = list(items)
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
