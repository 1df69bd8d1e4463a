"""A metric that has been chosen, while its options are still being gathered."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.metric_set import IntoMetric, as_metric, is_preset
from polars_eval._metrics.mechanism import custom, families
from polars_eval._metrics.mechanism.declaration import BUILT_IN, DECLARED, Declaration, Metric


@dataclass(frozen=True)
class Choice:
    """It pickles a user's metric whole, since a worker process has not run `define_metric`."""

    name: str
    declared: Declaration
    options: Mapping[str, Any]

    @classmethod
    def of(cls, given: IntoMetric, options: Mapping[str, Any]) -> Self:
        if isinstance(given, str) and given in DECLARED:
            return cls(given, DECLARED[given], options)
        if callable(given) and hasattr(given, "_declaration"):
            return cls(given.__name__, given._declaration, options)
        if is_preset(given):
            raise InputError(f"{given!r} is a preset of metrics; name one, or use pe.report.")
        metric = as_metric(given)
        return cls(metric.name, metric._as_declared, {**metric.options, **options})

    def with_options(self, **options: Any) -> Self:
        return replace(self, options={**self.options, **options})

    def takes(self, option: str) -> bool:
        return option in self.declared.options

    def metric(self) -> Metric:
        for name in (self.options.keys() - self.declared.options.keys()) & {
            "weight",
            "sample_weight",
        }:
            raise InputError(
                f"{self.name} has no option {name!r}. `score` takes weights as weight=, and a "
                "scorer from scikit-learn, as in fit(X, y, sample_weight=…)."
            )
        for name, option in self.declared.options.items():
            if option.default is option.empty and name not in self.options:
                raise InputError(f"{self.name} needs {name}=; pass it after the metric's name.")
        metric = object.__new__(Metric)
        metric._set_up(self.name, self.declared, self.options)
        return metric

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.declared.is_custom:
            return _built_in, (self.name, self.options)
        import cloudpickle

        # Families and their kinds are told apart by identity, so they go by name.
        family = next(name for name, f in _families().items() if f is self.declared.family)
        rest = replace(self.declared, family=None)  # type: ignore[arg-type]
        return _custom, (self.name, family, cloudpickle.dumps(rest), self.options)


def _families() -> dict[str, Any]:
    return {**vars(families), **custom._FAMILIES}


def _built_in(name: str, options: Mapping[str, Any]) -> Choice:
    return Choice(name, BUILT_IN[name], options)


def _custom(name: str, family: str, rest: bytes, options: Mapping[str, Any]) -> Choice:
    import cloudpickle

    return Choice(name, replace(cloudpickle.loads(rest), family=_families()[family]), options)
