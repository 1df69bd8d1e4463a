"""`Declaration`, the facts about a metric, and `Metric`, a metric with its options chosen."""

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
from polars_eval._messages import python
from polars_eval._metrics.mechanism.families import Family
from polars_eval._metrics.mechanism.spelling import parse_metric

Better: TypeAlias = Literal["higher", "lower", "zero", "one"]
ClassWeighting: TypeAlias = Literal["equal", "by size"] | None
V = TypeVar("V", float, pl.Expr, Floats)

# Both are keyed by name or alias. A user's metric may replace a built-in one in DECLARED only.
DECLARED: dict[str, "Declaration"] = {}
BUILT_IN: dict[str, "Declaration"] = {}

_WEIGHT_IS_NO_OPTION = python("Pass it to the verb.", shell="Use --weight.")
_CLASS_WEIGHTING_BY_AVERAGE = {"macro": "equal", "hand_till": "equal", "weighted": "by size"}


def oriented(better: Better, value: V) -> V:
    """The value, or its distance from a target, signed so that more is better."""
    if better in ("higher", "lower"):
        return value if better == "higher" else -value
    return -abs(value - (1 if better == "one" else 0))


@dataclass(frozen=True, eq=False)
class Declaration:
    """A metric's formula, and the facts that other code needs to know about it.

    Intervals, baselines and reports go by these facts, and never by the metric's name.

    Attributes
    ----------
    formula
        A function of the family's view and the metric's own options. A result of null, NaN or
        infinity means that the metric is undefined.
    narrower_bounds
        The range of the metric's values, if it is narrower than `bounds`. Intervals are clipped to
        it, but `bounds` still set the scale on which they are computed.
    undefined
        The case in which the metric is undefined, in the words of a report's note.
    may_be_infinite
        Whether infinity counts as a value that is too large for a float, and not as undefined.
    form
        How the value follows from the metric of each single row: as their weighted "mean", "sum"
        or "maximum". A "proportion" is a mean, and a "count" a sum, of zeros and ones.
    methods
        The interval methods that are specific to the metric, besides those that its `form` allows.
    class_rate
        The rate that each class contributes, if the macro average is a mean of rates. The "recall
        of true classes" leaves out a class that is predicted but never true.
    biased_upwards
        Whether the metric is a sum or maximum of absolute gaps, which noise biases upwards.
    n_bins
        The number of bins, if the metric adds up an absolute gap for each bin.
    is_symmetric
        Whether the value is unchanged when the two classes swap and the scores are reversed.
    predicted_class
        The class whose predictions it checks, if it is a precision or a mean of precisions. Such a
        metric weighs rows of one class against rows of the other.
    class_weighting
        How much each class counts, if the metric combines many classes.
    top_rows
        The number of highest scores that the metric looks at, if that number is fixed.
    grows_with_rows
        Whether the value depends on the number of rows, other than through `form` or `top_rows`.
    fits_noise
        Whether the value is the in-sample gain of a flexible fit, which overfitting inflates.
    should_stay
        Whether a change over time is a fault in either direction, whichever values are `better`.
    for_many_classes
        The options that make no difference if there are just a positive and a negative class.
    best_constant
        The constant prediction with the best value, which a baseline predicts. An expression
        aggregates the truth's sorted `value` and `weight`. "usual" means the mean, the class shares
        or the majority class. With "unknown", a baseline takes the usual one and adds a note.
    with_options
        A function of the metric's options that returns the facts that depend on them.
    with_inputs
        A function of the columns' types and the options that returns the facts that depend on
        them. Only a bound metric has these facts. Both functions may replace the family and the
        formula too.
    definition
        The arguments from which `declare_custom` rebuilds a user's metric. A built-in one has None.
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
    predicted_class: Literal["positive", "negative"] | None = None
    class_weighting: ClassWeighting = None
    top_rows: int | None = None
    grows_with_rows: bool = False
    fits_noise: bool = False
    should_stay: bool = False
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
        """Whether the value depends on the number of rows, for any reason."""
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
        """The first paragraph of the docstring, on one line."""
        return " ".join(self.doc.partition("\n\n")[0].split())


class Metric:
    """A metric with its options, for the `metrics` of a frame verb.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.Metric("f1", threshold=0.3)
    Metric('f1', threshold=0.3)
    >>> pe.Metric("ndcg(k=10)")
    Metric('ndcg', k=10)
    """

    __module__ = "polars_eval"

    def __init__(self, name: str, /, **options: Any) -> None:
        if isinstance(name, str) and name not in DECLARED:
            name, spelt = parse_metric(name)
            options = spelt | options
        if not isinstance(name, str) or name not in DECLARED:
            where = python("pe.catalog()", shell="--help") + " lists them all."
            raise InputError(
                f"There is no metric {name!r}.", hints=[did_you_mean(str(name), DECLARED), where]
            )
        self._set_up(name, DECLARED[name], options)

    def _set_up(self, name: str, declared: Declaration, options: Mapping[str, Any]) -> None:
        """Checks the options against the declaration, and stores both."""
        self.name, self._as_declared, known = name, declared, declared.options
        for option in options.keys() - known.keys():
            takes = f"It takes {listing(known)}." if known else "It takes none."
            hint = _WEIGHT_IS_NO_OPTION if option == "weight" else did_you_mean(option, known)
            raise InputError(f"{name} has no option {option!r}.", hints=[hint, takes])
        for option, parameter in known.items():
            if parameter.default is parameter.empty and option not in options:
                raise InputError(
                    f"{name} needs " + python(f"{option}=", shell="an option"),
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
            facts |= {"form": None, "class_weighting": _CLASS_WEIGHTING_BY_AVERAGE.get(average)}
        return replace(self._as_declared, **facts) if facts else self._as_declared

    def _declared_for(self, inputs: Inputs) -> Declaration:
        """The declaration, with the facts as they stand under these options and columns."""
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
        """A copy of the metric without these options."""
        kept = {name: value for name, value in self.options.items() if name not in options}
        return (Metric if self._is_custom else built_in)(self.name, **kept)

    @property
    def _call(self) -> str:
        """The metric written as a call, such as "f1(threshold=0.3)".

        Options are sorted and defaults are left out. So equal metrics give the same text, even
        after a later version adds an option.
        """
        known, given = self._as_declared.options, dict(sorted(self.options.items()))
        for name, value in given.items():  # how Polars prints an expression may change
            if isinstance(value, pl.Expr):
                given[name] = "+".join(value.meta.root_names()) or str(value)
        defaults = {n: o.default for n, o in known.items() if not isinstance(o.default, pl.Expr)}
        own = [f"{name}={value}" for name, value in given.items() if value != defaults.get(name)]
        return f"{self.name}({', '.join(own)})" if own else self.name


def built_in(name: str, /, **options: Any) -> Metric:
    """Returns the built-in metric of this name, even if a user's metric has taken the name."""
    metric = object.__new__(Metric)
    metric._set_up(name, BUILT_IN[name], options)
    return metric


def _comparable(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options in a form that `==` can compare, which bare expressions are not."""
    return {name: v.meta if isinstance(v, pl.Expr) else v for name, v in options.items()}
