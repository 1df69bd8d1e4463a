"""The library's errors and notes, reworded for someone who types options and not Python."""

import re
from collections.abc import Collection

import polars as pl

from polars_eval._metrics.mechanism.declaration import BUILT_IN

_USERS_TEXT = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)""")
_FIRST_STAND_IN = 0xF0000  # a private-use character
_STAND_IN = re.compile("[\U000f0000-\U000ffffd]")
_ARGUMENT = re.compile(r"(?<![\w(-])([a-z_]+)=|`([a-z_]+)`")
_PYTHON = re.compile(r"\bp[el]\.\w|\b[a-z_]+\((?:\)|\.\.\.|None|[\U000f0000-\U000ffffd])|\bdict\b")
_BETWEEN_CLAUSES = re.compile(r"(; |, or |(?<=[.?]) )")

_REWORDINGS = {
    r"pe\.catalog\(\) lists": "--help lists",
    r"(\w+) needs (\w+)=; in a verb, .*": r'\1 needs an option; write "\1(\2=…)".',
    r" Pass it to the verb\.": " Use --weight.",
    r" A preset stands alone or in a list\.": "",
    r"use fill_nan\(None\)": "write nulls",
    r" or use rank\(\)": "",
    r"; use class_report .*": ".",
    r"rename it, as in by=.*": "rename it in the file.",
    r"cast (\S+) to integers": r"write \1 as integers",
    r"cast it to a pl\.Enum": "write them as whole numbers, in order",
    r"cast both to String": "pass --text for both",
    r"\bcast\b": "convert",
    r"pass a Struct": "give each class's column with --class-probability",
    r" \(a Struct\)": " (--class-probability)",
    r"name each field after its class(, or pass classes=)?": "name each class as the truth does",
    r"name the class of each position with classes=": "use a --class-probability per class",
    r"add it to that column's classes": "add its --class-probability to the others",
    r" until you pass them as counts=": "",
    r"(positive|threshold)= has no effect": r"--\1 has no effect",  # monitor shows it too
    r", as with pivot\(.*": ".",
    r"one (\w+); for the mean over many, pass per=": r"one \1; for a value per \1, pass --by ",
}


def reworded(message: str, options: Collection[str]) -> str:
    """`positive=` becomes `--positive`. Advice that needs anything but `options` is left out."""
    quoted: list[str] = []

    def hide(match: re.Match[str]) -> str:
        quoted.append(match[0])
        return chr(_FIRST_STAND_IN + len(quoted) - 1)

    def as_option(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name not in options:
            return match[0]
        has_value = match[1] and re.match(r"[^\s,.;:)]", text[match.end() :])
        return f"--{name.replace('_', '-')}{' ' if has_value else ''}"

    if _STAND_IN.search(message):
        return message
    text = _USERS_TEXT.sub(hide, message)
    for python, words in _REWORDINGS.items():
        text = re.sub(python, words, text)
    text = _without_python(_ARGUMENT.sub(as_option, text))
    return _STAND_IN.sub(lambda match: quoted[ord(match[0]) - _FIRST_STAND_IN], text)


def with_reworded_notes(rows: pl.DataFrame, options: Collection[str]) -> pl.DataFrame:
    notes = {note: reworded(note, options) for note in rows["note"].drop_nulls().unique()}
    return rows.with_columns(pl.col("note").replace(notes))


def _without_python(text: str) -> str:
    """Keeps the first clause, which gives the cause. A metric's own options can be typed."""
    typable = {option for metric in BUILT_IN.values() for option in metric.options} - {"classes"}
    kept, *rest = _BETWEEN_CLAUSES.split(text)
    opening = None
    for separator, clause in zip(rest[::2], rest[1::2], strict=True):
        named = {keyword or quoted for keyword, quoted in _ARGUMENT.findall(clause)}
        if named - typable or _PYTHON.search(clause):
            opening = opening or separator
            if clause.endswith(".") and not kept.endswith((".", "?")):
                kept += "."
            kept += ")" * (clause.count(")") - clause.count("("))
        else:
            kept += (opening if opening and separator == ", or " else separator) + clause
            opening = None
    return kept
