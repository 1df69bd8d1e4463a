"""Values as the text of labels."""

import math
import re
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


def label(value: object) -> str:
    """A key, a class or a column name as one line of limited length."""
    if value is None:
        return "(missing)"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = " ".join(str(value).splitlines()) or "(empty)"
    if len(text) > MAX_LABEL_LENGTH:  # long names tend to differ at their ends
        text = f"{text[: MAX_LABEL_LENGTH // 2]}…{text[1 - MAX_LABEL_LENGTH // 2 :]}"
    return text + WORD_JOINER if RESERVED.fullmatch(text) else harmless(text)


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


def number(value: float | None, *, signed: bool = False) -> str:
    """Three decimals, or what it takes to keep a value from passing for exactly 0 or 1."""
    if value is None or math.isnan(value):
        return "undefined"
    size = abs(value)
    if isinstance(value, int):
        style = ","
    elif 0 < size < 0.0001 or size >= 1e12:
        style = ".1e" if size < 1 else ".3e"
    elif 0 < size < 0.01:
        style = "#.2g"
    elif size >= 100:
        style = ",.1f" if size < 1000 and size % 1 else ",.0f"
    else:
        style = f".{next((n for n in range(3, 10) if round(size, n) != 1), 3)}f"
    return format(value, ("+" if signed and value else "") + style).replace("-", "−")


def threshold_label(threshold: float, gap: float) -> str:
    """A threshold with digits to spare beside the `gap` to its nearest neighbour."""
    if math.isinf(threshold):
        return "∞ (flag nothing)" if threshold > 0 else "−∞ (flag all)"
    roundings = (float(f"{threshold:.{digits}g}") for digits in range(1, 17))
    close_enough = (value for value in roundings if abs(value - threshold) <= gap / 10_000)
    return repr(next(close_enough, threshold)).removesuffix(".0")
