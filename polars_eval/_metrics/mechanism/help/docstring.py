"""Reads and writes NumPy-style docstrings."""

import re
import textwrap
from dataclasses import dataclass
from functools import cache

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\S.*)((?:\n(?: .*)?$)*)", re.MULTILINE)
_ORDER = ("Parameters", "Returns")


@dataclass
class Docstring:
    """A docstring, split into its description, its parameters and its other sections.

    The keys of `parameters` are the entries' first lines. One may name several arguments, as
    "folds, repeats" does.
    """

    description: str
    parameters: dict[str, str]
    sections: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Docstring":
        description, *parts = (part.strip("\n") for part in _HEADING.split(text))
        sections = dict(zip(parts[::2], parts[1::2], strict=True))
        entries = _ENTRY.findall(sections.pop("Parameters", ""))
        parameters = {names.partition(":")[0].strip(): one_line(text) for names, text in entries}
        return cls(description, parameters, sections)

    def __str__(self) -> str:
        entries = (f"{names}\n{wrapped(text, 4)}" for names, text in self.parameters.items())
        sections = {**dict.fromkeys(_ORDER, ""), **self.sections, "Parameters": "\n".join(entries)}
        parts = [f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text]
        return "\n\n".join(filter(None, [self.description, *parts]))


def one_line(text: str) -> str:
    return " ".join(text.split())


@cache  # the same few texts are wrapped for every metric, on import
def wrapped(text: str, indent: int = 0) -> str:
    """Wraps each line to fit 92 columns, including an indent of `indent` spaces."""
    return textwrap.indent(
        "\n".join(textwrap.fill(line, 92 - indent) for line in text.splitlines()), " " * indent
    )
