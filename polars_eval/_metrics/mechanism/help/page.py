"""Assembles the text that `help()` shows for a metric."""

import math
from typing import get_args

from polars_eval._metrics.mechanism.declaration import Declaration
from polars_eval._metrics.mechanism.help import texts
from polars_eval._metrics.mechanism.help.docstring import Docstring, wrapped
from polars_eval._metrics.mechanism.help.examples import example


def help_of(name: str, declared: Declaration) -> str:
    """The metric's docstring, completed with its shared arguments, its result and an example.

    A user's metric keeps its docstring as it is, since its options mean what the user likes.
    """
    if declared.is_custom:
        return declared.doc
    doc, family = Docstring.parse(declared.doc), declared.family
    entries = {
        "pred": f"{family.prediction}: a column or expression.",
        **({"truth": texts.TRUTH} if family.has_truth else {}),
        "weight": texts.WEIGHT,
        **{option: _shared_meaning(declared, option) for option in declared.options},
        **doc.parameters,
    }
    doc.parameters = {argument: text for argument, text in entries.items() if text}
    doc.sections.setdefault("Returns", wrapped(_returns(declared)))
    doc.sections.setdefault("Examples", example(name, declared))
    return str(doc)


def span(declared: Declaration) -> str:
    """The metric's bounds as text, such as "0 to ∞"."""
    low, high = (
        f"{end:g}" if math.isfinite(end) else "−∞" if end < 0 else "∞" for end in declared.bounds
    )
    return f"{low} to {high}"


def _shared_meaning(declared: Declaration, option: str) -> str:
    """The shared help for an option, or "" if there is none. `average` lists its choices."""
    text = texts.OPTIONS.get(option, "")
    if option != "average":
        return text
    averages = get_args(declared.family.options["average"])
    choices = ", ".join(f'"{average}" ({texts.AVERAGES[average]})' for average in averages)
    return f"{text} {choices}."


def _returns(declared: Declaration) -> str:
    better = {"zero": "nearer to 0", "one": "nearer to 1"}.get(declared.better, declared.better)
    undefined = f", or if undefined ({declared.undefined})" if declared.undefined else ""
    return (
        f"An expression with one value per group, from {span(declared)}; {better} is better. "
        f"It is null without rows{undefined}."
    )
