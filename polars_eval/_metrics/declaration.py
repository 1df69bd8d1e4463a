"""How a metric is declared, and `Metric`, a declared metric with its options."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import polars as pl

from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._metrics.families import Family
from polars_eval._metrics.options import checked

Better: TypeAlias = Literal["higher", "lower", "zero"]

DECLARED: dict[str, "Declaration"] = {}  # by name or alias


@dataclass(frozen=True)
class Declaration:
    """All there is to know about a metric. Everything else is derived from this.

    Attributes
    ----------
    formula
        Takes the family's view and the metric's own options. Null, NaN or infinity is undefined.
    undefined
        When that happens, in the words of a report's note.
    form
        "proportion" or "mean" if the value is the weighted mean of the metric of each single row
        (for a proportion: 0, 1 or undefined); "count" or "sum" if it is their weighted sum.
    best_quantile
        From the options, the quantile of the truth that is the best constant; else it is the mean.
    """

    name: str
    family: Family
    formula: Callable[..., pl.Expr]
    better: Better
    bounds: tuple[float, float] = (-math.inf, math.inf)
    undefined: str = ""
    form: Literal["proportion", "mean", "count", "sum"] | None = None
    best_quantile: Callable[[Mapping[str, Any]], float] | None = None
    doc: str = field(default="", repr=False)
    is_custom: bool = False

    @cached_property
    def options(self) -> dict[str, inspect.Parameter]:
        """The formula's own options, then the family's."""
        own = list(inspect.signature(self.formula).parameters.values())[1:]
        shared = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind | None
            )
            for name, kind in self.family.options.items()
        ]
        return {option.name: option for option in own + shared}

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


class Metric:
    """A metric with its options, for the `metrics` of a frame verb.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.Metric("f1", threshold=0.3)
    Metric('f1', threshold=0.3)
    """

    __module__ = "polars_eval"

    def __init__(self, name: str, /, **options: Any) -> None:
        if not isinstance(name, str) or name not in DECLARED:
            raise InputError(
                f"There is no metric {name!r}.{did_you_mean(str(name), DECLARED)} "
                "pe.catalog() lists them all."
            )
        self.name = name
        self._declared = DECLARED[name]
        known = self._declared.options
        for option in options.keys() - known.keys():
            takes = f"It takes {listing(known)}." if known else "It takes none."
            hint = " Pass it to the verb." if option == "weight" else did_you_mean(option, known)
            raise InputError(f"{name} has no option {option!r}.{hint} {takes}")
        for option, parameter in known.items():
            if parameter.default is parameter.empty and option not in options:
                raise InputError(
                    f"{name} needs {option}=; in a verb, pass pe.Metric({name!r}, {option}=…)."
                )
        self.options: Mapping[str, Any] = {
            option: checked(option, value, known[option].annotation)
            for option, value in options.items()
        }

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Metric({self.name!r}{options})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Metric):
            return NotImplemented
        return (self.name, self._settings) == (other.name, other._settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Metric, **self.options), (self.name,)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def _settings(self) -> dict[str, Any]:
        """Every option, with the defaults filled in."""
        defaults = {name: option.default for name, option in self._declared.options.items()}
        return {**defaults, **self.options}
