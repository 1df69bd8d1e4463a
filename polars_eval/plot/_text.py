"""Values as the text of labels."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, time

MAX_LABEL_LENGTH = 60
WORD_JOINER = "\u2060"  # invisible
# Vega takes "if" for code even in quotes, and looks labels up in objects that have these others.
RESERVED = re.compile(
    r"if|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__proto__|__(define|lookup)[GS]etter__"
)


def harmless(text: str) -> str:
    """The text, looking the same, but unable to end the script element of Altair's own export."""
    return re.sub("<(?=[/!])", "<" + WORD_JOINER, text)


def one_line(value: object) -> str:
    """A key, a class or a column name in full."""
    if value is None:
        return "(missing)"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return " ".join(str(value).splitlines()) or "(empty)"


def label(value: object) -> str:
    """A key, a class or a column name as one line of limited length."""
    return labels([value])[0]


def labels(values: Iterable[object]) -> list[str]:
    """Each value's label. Long ones keep the part in which they differ."""
    return [
        text + WORD_JOINER if RESERVED.fullmatch(text) else harmless(text)
        for text in shortened([one_line(value) for value in values])
    ]


def shortened(texts: list[str]) -> list[str]:
    """Long names tend to differ at their ends. Those that do not keep a piece of their middle."""
    half, end = MAX_LABEL_LENGTH // 2, MAX_LABEL_LENGTH // 5
    short = {t: t if len(t) <= MAX_LABEL_LENGTH else f"{t[:half]}…{t[1 - half :]}" for t in texts}
    alike = defaultdict(list)
    for text, cut in short.items():
        alike[cut].append(text)
    for group in (group for group in alike.values() if len(group) > 1):
        for text in group:
            shared = max(_shared_length(text, other) for other in group if other != text)
            start = shared - end
            short[text] = f"{text[:end]}…{text[start : start + half + 4]}…{text[-end:]}"
    return [short[text] for text in texts]


def _shared_length(text: str, other: str) -> int:
    return next(n for n in range(len(text) + 1) if text[n : n + 1] != other[n : n + 1])


def distinct(labels: Iterable[str]) -> list[str]:
    """The labels, numbered where they repeat, so that different values never share a mark."""
    taken: dict[str, None] = {}
    for text in labels:
        unique, copies = text, 1
        while unique in taken:
            copies += 1
            unique = f"{text} ({copies})"
        taken[unique] = None
    return list(taken)
