"""Turns keys, classes and column names into labels that are safe and short enough for a chart."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, time

MAX_LABEL_LENGTH = 60
WORD_JOINER = "\u2060"  # invisible
# These labels break Vega: it reads "if" as code even in quotes, and the others are properties of
# the JavaScript objects in which it looks labels up. An invisible suffix makes them safe.
RESERVED = re.compile(
    r"if|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__proto__|__(define|lookup)[GS]etter__"
)


def script_safe(text: str) -> str:
    """Put an invisible character inside each "</" and "<!" of the text.

    Otherwise the text could end the script element in Altair's own HTML export.
    """
    return re.sub("<(?=[/!])", "<" + WORD_JOINER, text)


def one_line(value: object) -> str:
    """A key, a class or a column name as one line of text, at full length."""
    if value is None:
        return "(missing)"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return " ".join(str(value).splitlines()) or "(empty)"


def label(value: object) -> str:
    """A key, a class or a column name as one line of limited length."""
    return labels([value])[0]


def labels(values: Iterable[object]) -> list[str]:
    """The label of each value. Long ones are shortened, but keep the part in which they differ."""
    return [
        text + WORD_JOINER if RESERVED.fullmatch(text) else script_safe(text)
        for text in shortened([one_line(value) for value in values])
    ]


def shortened(texts: list[str]) -> list[str]:
    """Cut the middle out of texts that are longer than `MAX_LABEL_LENGTH`.

    Long names tend to differ at their ends. Texts that would then look alike also keep the piece of
    their middle where they differ.
    """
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
    """The length of the common prefix of two different texts."""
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
