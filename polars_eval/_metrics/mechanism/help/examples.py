"""Writes a runnable example for a metric whose docstring has none."""

from typing import Any

from polars_eval._inputs.arguments import FurtherColumn
from polars_eval._metrics.mechanism.declaration import Declaration

_NUMBERS = {"y": [1.0, 2.0, 3.0, 5.0], "p": [1.5, 2.0, 4.0, 3.5]}
_SCORES = {"y": [0, 1, 0, 1, 0, 1], "p": [0.1, 0.4, 0.6, 0.8, 0.3, 0.7]}


def example(name: str, declared: Declaration) -> str:
    """Doctest lines that call the metric on a few rows that suit its family.

    A metric that has a required option, or that cannot read plain numbers or scores, must give an
    example in its own docstring.
    """
    columns = _usual_columns(declared)
    further = [o.name for o in declared.options.values() if o.annotation is FurtherColumn]
    columns = columns | {option: [2.0] * len(columns["p"]) for option in further}
    truth = ", truth='y'" if declared.family.has_truth else ""
    arguments = truth + "".join(f", {option}={option!r}" for option in further)
    return (
        ">>> import polars as pl, polars_eval as pe\n"
        f">>> df = pl.DataFrame({columns})\n"
        f">>> value = df.select(pe.{name}('p'{arguments})).item()"
    ).replace("'", '"')


def _usual_columns(declared: Declaration) -> dict[str, Any]:
    if not declared.family.has_truth:
        return {"p": [True, False, False, True]}
    return _NUMBERS if declared.family.task == "regression" else _SCORES
