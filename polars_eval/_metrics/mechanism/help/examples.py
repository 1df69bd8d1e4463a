"""An example that runs, for a metric whose docstring has none."""

from typing import Any

from polars_eval._inputs.arguments import FurtherColumn
from polars_eval._metrics.mechanism.declaration import Declaration
from polars_eval._metrics.mechanism.help.texts import NEEDS_QUANTILES

_NUMBERS = {"y": [1.0, 2.0, 3.0, 5.0], "p": [1.5, 2.0, 4.0, 3.5]}
_SCORES = {"y": [0, 1, 0, 1, 0, 1], "p": [0.1, 0.4, 0.6, 0.8, 0.3, 0.7]}
_QUANTILES = {"y": [2.0, 7.0], "p": [[1.0, 2.5, 4.0], [3.0, 4.5, 6.0]]}

# The columns and the options, for a metric that cannot read plain numbers or scores.
_SPECIAL: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "top_k_accuracy": (
        {"y": [0, 2], "p": [[0.3, 0.6, 0.1], [0.5, 0.3, 0.2]]},
        {"classes": [0, 1, 2]},
    ),
    "hamming_loss": ({"y": [["a", "b"], ["c"]], "p": [["a"], ["c"]]}, {"classes": ["a", "b", "c"]}),
    "token_perplexity": ({"p": [[-0.1, -2.3], [-0.7]]}, {}),
    **dict.fromkeys(NEEDS_QUANTILES, (_QUANTILES, {"quantiles": [0.1, 0.5, 0.9]})),
}
_REQUIRED = {"beta": 2, "k": 2, "min_precision": 0.7, "min_recall": 0.7}


def example(name: str, declared: Declaration) -> str:
    columns, options = _SPECIAL.get(declared.name) or (_usual_columns(declared), {})
    options = {option: value for option, value in options.items() if option in declared.options}
    for option in declared.options.values():
        if option.annotation is FurtherColumn:
            columns = {**columns, option.name: [2.0] * len(columns["p"])}
            options[option.name] = option.name
        elif option.default is option.empty and option.name not in options:
            options[option.name] = _REQUIRED.get(option.name, 0.5)
    given = {"truth": "y", **options} if declared.family.has_truth else options
    arguments = "".join(f", {argument}={value!r}" for argument, value in given.items())
    return (
        ">>> import polars as pl, polars_eval as pe\n"
        f">>> df = pl.DataFrame({columns})\n"
        f">>> value = df.select(pe.{name}('p'{arguments})).item()"
    ).replace("'", '"')


def _usual_columns(declared: Declaration) -> dict[str, Any]:
    if not declared.family.has_truth:
        return {"p": [True, False, False, True]}
    return _NUMBERS if declared.family.task == "regression" else _SCORES
