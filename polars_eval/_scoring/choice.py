"""A metric that has been chosen, while its options are still being gathered."""

import inspect
import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Self

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.metric_set import IntoMetric, as_metric, is_preset
from polars_eval._messages import Audience
from polars_eval._metrics.mechanism.custom import declare_custom
from polars_eval._metrics.mechanism.declaration import BUILT_IN, DECLARED, Declaration, Metric
from polars_eval._metrics.mechanism.spelling import bare_name, parse_metric


@dataclass(frozen=True)
class MetricChoice:
    """A metric's declaration, and the options that are known so far.

    A user's metric is pickled with its definition, since a worker has not run `define_metric`.
    """

    name: str
    declared: Declaration
    options: Mapping[str, Any]

    @classmethod
    def of(cls, given: IntoMetric, options: Mapping[str, Any]) -> Self:
        """Resolves a name, a metric's function or a `Metric`. The `options` override its own."""
        if isinstance(given, str) and given in DECLARED:
            return cls(given, DECLARED[given], options)
        if isinstance(given, str) and bare_name(given) in DECLARED:
            name, spelt = parse_metric(given)
            return cls(name, DECLARED[name], {**spelt, **options})
        if callable(given) and hasattr(given, "_declaration"):
            return cls(given.__name__, given._declaration, options)
        if is_preset(given):
            raise InputError(f"{given!r} is a preset of metrics", "name one", "use pe.report")
        metric = as_metric(given)
        return cls(metric.name, metric._as_declared, {**metric.options, **options})

    def with_options(self, **options: Any) -> Self:
        return replace(self, options={**self.options, **options})

    def takes(self, option: str) -> bool:
        return option in self.declared.options

    @property
    def audience(self) -> Audience:
        """The reader of messages: someone who passes arrays, and only this metric's options."""
        return Audience("arrays", frozenset({"truth", "pred", "weight", *self.declared.options}))

    def metric(self) -> Metric:
        """Checks the options, and builds the `Metric`."""
        unknown = self.options.keys() - self.declared.options.keys()
        for name in unknown & {"weight", "sample_weight"}:
            raise InputError(
                f"{self.name} has no option {name!r}. `score` takes weights as weight=, and a "
                "scorer from scikit-learn, as in fit(X, y, sample_weight=…)."
            )
        for name, option in self.declared.options.items():
            if option.default is option.empty and name not in self.options:
                raise InputError(f"{self.name} needs {name}=", "pass it after the metric's name")
        metric = object.__new__(Metric)
        metric._set_up(self.name, self.declared, self.options)
        return metric

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.declared.is_custom:
            return _built_in, (self.name, self.options)
        import cloudpickle

        return _defined, (cloudpickle.dumps(self.declared.definition), self.options)


# Saved searches name the functions below and this module, so none of them may move or be renamed.


def _built_in(name: str, options: Mapping[str, Any]) -> MetricChoice:
    """Unpickles a built-in metric."""
    return MetricChoice(name, BUILT_IN[name], options)


def _defined(definition: bytes, options: Mapping[str, Any]) -> MetricChoice:
    """Unpickles a user's metric, by declaring it again from its definition."""
    declared = declare_custom(*pickle.loads(definition))
    return MetricChoice(declared.name, declared, options)


def _custom(name: str, family: str, declaration: bytes, options: Mapping[str, Any]) -> MetricChoice:
    """Unpickles a user's metric that version 0.1 saved, together with that version's own code.

    Only the user's function and the facts about it are taken from the pickle, and declared anew.
    """
    old = _ForgivingUnpickler(io.BytesIO(declaration)).load()
    function = inspect.getclosurevars(old.formula).nonlocals["function"]
    task: Any = {"PROBABILITIES": "probability", "text": "text"}.get(family)
    return MetricChoice(name, declare_custom(function, name, old.better, task, old.bounds), options)


class _ForgivingUnpickler(pickle.Unpickler):
    """Loads a placeholder for each private name of this package, which may have moved since."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("polars_eval._"):
            return SimpleNamespace
        return super().find_class(module, name)
