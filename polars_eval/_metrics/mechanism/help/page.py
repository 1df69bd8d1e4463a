"""Puts a metric's help together."""

import math
from inspect import Parameter

from polars_eval._metrics.mechanism.declaration import Declaration
from polars_eval._metrics.mechanism.help import texts
from polars_eval._metrics.mechanism.help.docstring import Docstring, wrapped
from polars_eval._metrics.mechanism.help.examples import example
from polars_eval._metrics.mechanism.help.signature import written


def help_of(name: str, declared: Declaration) -> str:
    """A user's metric keeps its docstring as it is, since its options mean what the user likes."""
    if declared.is_custom:
        return declared.doc
    doc, family = Docstring.parse(declared.doc), declared.family
    if formula := texts.FORMULAS.get(declared.name):
        doc.description += "\n\n" + wrapped(formula, 4)
    doc.parameters = {
        "pred": f"{_prediction(declared)}: a column or expression.",
        **({"truth": texts.TRUTH} if family.has_truth else {}),
        "weight": texts.WEIGHT,
        **{o.name: text for o in declared.options.values() if (text := _meaning(declared, o))},
        **doc.parameters,
    }
    doc.sections.setdefault("Returns", wrapped(_returns(declared)))
    doc.sections.setdefault("Examples", example(name, declared))
    return str(doc)


def span(declared: Declaration) -> str:
    low, high = (
        f"{end:g}" if math.isfinite(end) else "−∞" if end < 0 else "∞" for end in declared.bounds
    )
    return f"{low} to {high}"


def _prediction(declared: Declaration) -> str:
    if declared.name in texts.NEEDS_QUANTILES:
        return "A Struct, List or Array of the predicted `quantiles`"
    family = declared.family
    return texts.PREDICTIONS.get(family.task, "The values") if family.has_truth else "The values"


def _meaning(declared: Declaration, option: Parameter) -> str | None:
    text = texts.OPTIONS_OF.get((declared.name, option.name)) or texts.OPTIONS.get(option.name)
    if option.name != "average":
        return text
    kind = written(option.annotation)
    choices = [f'"{name}" ({how})' for name, how in texts.AVERAGES.items() if f'"{name}"' in kind]
    return f"{text} {', '.join(choices)}."


def _returns(declared: Declaration) -> str:
    better = {"zero": "nearer to 0", "one": "nearer to 1"}.get(declared.better, declared.better)
    undefined = f", or if undefined ({declared.undefined})" if declared.undefined else ""
    return (
        f"An expression with one value per group, from {span(declared)}; {better} is better. "
        f"It is null without rows{undefined}."
    )
