"""How a metric is declared, and `Metric`, a declared metric with its options."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias, TypeVar

import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.arguments import FurtherColumn, checked
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._inputs.predictions import Inputs
from polars_eval._messages import (
    python,
)
from polars_eval._metrics.mechanism.families import Family

Better: TypeAlias = Literal["higher", "lower", "zero", "one"]
ClassWeighting: TypeAlias = Literal["equal", "by size"] | None
V = TypeVar("V", float, pl.Expr, Floats)

# By name or alias. A user's metric may hide a built-in one in the first, but not in the second.
DECLARED: dict[str, "Declaration"] = {}
BUILT_IN: dict[str, "Declaration"] = {}

_WEIGHT_IS_NO_OPTION = python("Pass it to the verb.", shell="Use --weight.")
_AVERAGES = {"macro": "equal", "hand_till": "equal", "weighted": "by size"}


def oriented(better: Better, value: V) -> V:
    """The value, or its distance from a target, signed so that more is better."""
    if better in ("higher", "lower"):
        return value if better == "higher" else -value
    return -abs(value - (1 if better == "one" else 0))


@dataclass(frozen=True, eq=False)
class Declaration:
    """All there is to know about a metric. Nothing else asks for its name, or guesses.

    Attributes
    ----------
    formula
        Takes the family's view and the metric's own options. Null, NaN or infinity is undefined.
    narrower_bounds
        The range of its values, if that is less than `bounds`. Intervals are cut off there, but
        `bounds` still set the scale on which they are worked out.
    undefined
        When that happens, in the words of a report's note.
    may_be_infinite
        Whether infinity is a value after all: one that is too large for a float.
    form
        How the value comes from the metric of each single row: as the weighted "mean", "sum" or
        "maximum". A "proportion" is a mean, and a "count" a sum, of 0 and 1.
    methods
        The interval methods that were made for it, beside those that its `form` allows.
    class_rate
        What each class adds, if its macro average is a mean of rates. The "recall of true classes"
        leaves out a class that is only predicted.
    biased_upwards
        Whether it adds up absolute gaps, or takes the largest, so that noise can only raise it.
    n_bins
        The number of bins whose absolute gaps it adds up, if it does that.
    is_symmetric
        Whether its value stays if the two classes change places, and the scores are reversed.
    class_weighting
        How much each class counts, where it combines many.
    top_rows
        The fixed number of highest scores that it looks at.
    grows_with_rows
        Whether it depends on the number of rows, for another reason than `form` or `top_rows`.
    fits_noise
        Whether it is the gain of a flexible fit to its own rows, which noise therefore inflates.
    for_many_classes
        The options that make no difference if there are just a positive and a negative class.
    best_constant
        Aggregates the truth's sorted `value` and `weight`. The "usual" one is the mean, the class
        shares or the majority class. If it is "unknown", a baseline takes that one, with a note.
    with_options
        From the metric's options, those of these facts that depend on them.
    with_inputs
        Likewise from the columns' types and the options. Only a bound metric knows these.
        Either may switch the family and the formula.
    definition
        For a user's metric, the arguments from which `declare_custom` makes it again.
    """

    name: str
    family: Family
    formula: Callable[..., pl.Expr]
    better: Better
    bounds: tuple[float, float] = (-math.inf, math.inf)
    narrower_bounds: tuple[float, float] | None = None
    undefined: str = ""
    may_be_infinite: bool = False
    form: Literal["proportion", "mean", "count", "sum", "maximum"] | None = None
    methods: tuple[str, ...] = ()
    class_rate: Literal["recall", "recall of true classes", "f1"] | None = None
    biased_upwards: bool = False
    n_bins: int = 0
    is_symmetric: bool = False
    class_weighting: ClassWeighting = None
    top_rows: int | None = None
    grows_with_rows: bool = False
    fits_noise: bool = False
    for_many_classes: tuple[str, ...] = ()
    best_constant: pl.Expr | Literal["usual", "unknown"] = "usual"
    with_options: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda _: {}
    with_inputs: Callable[[Inputs, Mapping[str, Any]], Mapping[str, Any]] = lambda *_: {}
    doc: str = field(default="", repr=False)
    definition: tuple[Any, ...] | None = None

    @property
    def is_custom(self) -> bool:
        return self.definition is not None

    @property
    def value_range(self) -> tuple[float, float]:
        return self.narrower_bounds or self.bounds

    @property
    def depends_on_size(self) -> bool:
        is_total = self.form in ("count", "sum", "maximum")
        return is_total or self.grows_with_rows or self.top_rows is not None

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
            where = python("pe.catalog()", shell="--help") + " lists them all."
            raise InputError(
                f"There is no metric {name!r}.", hints=[did_you_mean(str(name), DECLARED), where]
            )
        self._set_up(name, DECLARED[name], options)

    def _set_up(self, name: str, declared: Declaration, options: Mapping[str, Any]) -> None:
        self.name, self._as_declared, known = name, declared, declared.options
        for option in options.keys() - known.keys():
            takes = f"It takes {listing(known)}." if known else "It takes none."
            hint = _WEIGHT_IS_NO_OPTION if option == "weight" else did_you_mean(option, known)
            raise InputError(f"{name} has no option {option!r}.", hints=[hint, takes])
        for option, parameter in known.items():
            if parameter.default is parameter.empty and option not in options:
                raise InputError(
                    f"{name} needs {option}=",
                    python(
                        f"in a verb, pass pe.Metric({name!r}, {option}=…)",
                        shell=f'write "{name}({option}=…)"',
                    ),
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
        ours, theirs = ((m.name, m._is_custom, _comparable(m._settings)) for m in (self, other))
        return ours == theirs

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Metric if self._is_custom else built_in, **self.options), (self.name,)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def _is_custom(self) -> bool:
        return self._as_declared.is_custom

    @property
    def _settings(self) -> dict[str, Any]:
        """Every option, with the defaults filled in."""
        defaults = {name: option.default for name, option in self._as_declared.options.items()}
        return {**defaults, **self.options}

    @cached_property
    def _declared(self) -> Declaration:
        """The declaration, with the facts as they stand under these options."""
        facts = dict(self._as_declared.with_options(self._settings))
        if average := self.options.get("average"):  # an average of proportions is no proportion
            facts |= {"form": None, "class_weighting": _AVERAGES.get(average)}
        return replace(self._as_declared, **facts) if facts else self._as_declared

    def _declared_for(self, inputs: Inputs) -> Declaration:
        facts = self._declared.with_inputs(inputs, self._settings)
        return replace(self._declared, **facts) if facts else self._declared

    @property
    def _columns(self) -> dict[str, IntoColumn]:
        """The options that name further columns. A user's metric takes them as expressions."""
        known = self._as_declared.options
        return {
            name: value
            for name, value in self._settings.items()
            if known[name].annotation is FurtherColumn
            or (isinstance(value, pl.Expr) and value.meta.root_names())
        }

    def _without(self, *options: str) -> "Metric":
        kept = {name: value for name, value in self.options.items() if name not in options}
        return (Metric if self._is_custom else built_in)(self.name, **kept)

    @property
    def _call(self) -> str:
        """Such as "f1(threshold=0.3)": the same for equal metrics, whatever options come later."""
        known, given = self._as_declared.options, dict(sorted(self.options.items()))
        for name, value in given.items():  # how Polars prints an expression may change
            if isinstance(value, pl.Expr):
                given[name] = "+".join(value.meta.root_names()) or str(value)
        defaults = {n: o.default for n, o in known.items() if not isinstance(o.default, pl.Expr)}
        own = [f"{name}={value}" for name, value in given.items() if value != defaults.get(name)]
        return f"{self.name}({', '.join(own)})" if own else self.name


def built_in(name: str, /, **options: Any) -> Metric:
    """The built-in metric, even if a user's has taken its name."""
    metric = object.__new__(Metric)
    metric._set_up(name, BUILT_IN[name], options)
    return metric


def _comparable(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: v.meta if isinstance(v, pl.Expr) else v for name, v in options.items()}
