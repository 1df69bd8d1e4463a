"""The arguments of a summary as plain data, from which any verb's plan can be built again."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._jobs.metric_set import Metrics, metric_set, names_metrics
from polars_eval._jobs.request import MODEL, Columns, ForMetrics, Request
from polars_eval._messages import arg, python
from polars_eval._metrics.mechanism.declaration import BUILT_IN, DECLARED, Metric, built_in
from polars_eval._stored.dtypes import read_type, write_type
from polars_eval._stored.fingerprint import change_since, fingerprint

MOST_MODELS = 32
_COLUMNS = ("truth", "pred", "by", "weight")


@dataclass(frozen=True)
class Recipe:
    """The arguments of a call of `summarize`.

    `data` is what the file holds as JSON; docs/summary-format.md describes it. Each input column is
    known by its role, such as "truth", "weight" or "pred new".
    """

    data: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        frame: pl.LazyFrame,
        shared: ForMetrics,
        metrics: Metrics,
        cluster: Columns | None,
        approx_bins: int,
    ) -> tuple[Self, Callable[[pl.LazyFrame], pl.LazyFrame]]:
        """Returns the recipe of a call, and a function that selects its columns from the rows.

        That function names each key "_key {name}", and each other input "_{role}".
        """
        request, members = Request(frame, **shared), metric_set(metrics)
        inputs = next(iter(request.models.values()))
        if len(request.models) > MOST_MODELS:
            raise InputError(
                arg("pred")
                + f" names {len(request.models)} models, and a summary holds {MOST_MODELS}",
                "make several",
            )
        keys = request.key_columns
        for name in keys:
            if name.startswith("_"):
                raise InputError(
                    "The " + arg("by") + f" column {name!r} starts with _, as a summary's own do",
                    "rename it",
                )
        columns = {
            f"pred {model or inputs.pred.name}": own.pred for model, own in request.models.items()
        }
        further = {"truth": inputs.truth, "weight": inputs.weight}
        further["cluster"] = request.cluster(cluster)
        columns |= {role: column for role, column in further.items() if column}

        described: dict[str, dict[str, Any]] = {}
        for name, member in members.items():
            metric = member.metric
            for option, given in metric._columns.items():
                columns[f"{option} of {name}"] = request.column(given, option)
            own = {k: v for k, v in metric.options.items() if k not in metric._columns}
            described[name] = {
                "metric": metric.name,
                "options": own,
                "columns": list(metric._columns),
            }
            described[name] |= {"preset": member.preset, "custom": metric._is_custom}
            described[name] |= fingerprint(metric)
        data = {
            "keys": {name: write_type(column.dtype, name) for name, column in keys.items()},
            "inputs": {
                r: {"name": c.name, "type": write_type(_plain_type(c), c.name)}
                for r, c in columns.items()
            },
            "metrics": described,
            "options": {k: v for k, v in shared.items() if k not in _COLUMNS and v is not None},
            "approx_bins": approx_bins,
        }
        selected = request.selected
        named = [column.values.alias(f"_key {name}") for name, column in keys.items()]
        named += [
            column.values.cast(_plain_type(column)).alias(f"_{role}")
            for role, column in columns.items()
        ]
        recipe = cls(json.loads(json.dumps(data, default=_as_json)))
        return recipe, lambda rows: rows.select(selected).select(named)

    @property
    def keys(self) -> pl.Schema:
        return pl.Schema({name: read_type(kind) for name, kind in self.data["keys"].items()})

    @property
    def models(self) -> list[str]:
        return [
            role.removeprefix("pred ") for role in self.data["inputs"] if role.startswith("pred ")
        ]

    @property
    def is_long_form(self) -> bool:
        """Whether the models are told apart by a key, and share one column of predictions."""
        return MODEL in self.data["keys"] and len(self.models) == 1

    def input_types(self, picked: Metrics | None = None) -> dict[str, pl.DataType]:
        """Returns the name and type of each input column, for planning a verb on no rows.

        `picked` is the verb's `metrics` argument, if it was given.
        """
        types = {f"_{role}": dtype for role, dtype in self.types.items()}
        if picked is not None and {m["preset"] for m in self.data["metrics"].values()} == {
            "multiclass"
        }:
            # That preset took floats for labels, and its members must do so when named alone.
            floats = [
                name for name, t in types.items() if name.startswith("_pred ") and t.is_float()
            ]
            types |= dict.fromkeys(floats, pl.Int64())
        return types

    def column(self, role: str) -> pl.Expr | None:
        """Selects the input with this role, if any, under the user's name for it, as errors use."""
        found = self.data["inputs"].get(role)
        return pl.col(f"_{role}").alias(found["name"]) if found else None

    def arguments(self) -> dict[str, Any]:
        """Returns the keyword arguments that all verbs of metrics share, except `by`."""
        return {
            "truth": self.column("truth"),
            "pred": {model: self.column(f"pred {model}") for model in self.models},
            "weight": self.column("weight"),
            "approx_bins": self.data["approx_bins"],
            **self.data["options"],
        }

    def metrics(self, picked: Metrics | None = None) -> Metrics:
        """Returns a verb's `metrics` argument: all the stored metrics, or those that are `picked`.

        A metric is picked by its name in a result, through a preset, or as a `Metric`.
        """
        stored = {name: self._metric(name) for name in self.data["metrics"]}
        presets = {name: each["preset"] for name, each in self.data["metrics"].items()}
        if picked is None and any(presets.values()):
            return list(dict.fromkeys(presets[name] or metric for name, metric in stored.items()))
        if picked is None:
            return stored
        if isinstance(picked, str) and picked in presets.values():
            return picked
        items = picked if isinstance(picked, list | tuple) else [picked]
        found: dict[str, Metric] = {}
        for item in items:
            if isinstance(item, str) and item in stored:
                found[item] = stored[item]
                continue
            if isinstance(item, str) and not names_metrics(item):
                raise InputError(
                    f"The summary has no metric {item!r}.",
                    hints=[did_you_mean(item, stored), f"It holds {listing(stored)}."],
                )
            for name, member in metric_set(item).items():
                if not (same := [metric for metric in stored.values() if metric == member.metric]):
                    raise InputError(
                        f"The summary has no {member.metric!r}, only {listing(stored)}",
                        "summarise the rows again with that metric",
                    )
                found[name] = same[0]
        return found

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        """The type of each input column, by its role."""
        return {role: read_type(each["type"]) for role, each in self.data["inputs"].items()}

    @property
    def blank_models(self) -> list[str]:
        """The models whose column has no value, and so no type."""
        return [model for model in self.models if self.types[f"pred {model}"] == pl.Null]

    @property
    def has_no_usable_row(self) -> bool:
        """Whether the truth is blank, or all models are, so that no metric has counted a row."""
        return self.types.get("truth") == pl.Null or self.blank_models == self.models

    @property
    def vagueness(self) -> tuple[bool, int]:
        """Sorts recipes by how little their types tell: blanks tell least, and then integers."""
        preds = [self.types[f"pred {model}"] for model in self.models]
        return self.has_no_usable_row, sum(dtype.is_integer() for dtype in preds)

    def completed_by(self, others: Iterable[Self]) -> Self:
        """Takes the others' types for blank columns, and their floats for integer predictions."""
        keys, inputs = dict(self.data["keys"]), dict(self.data["inputs"])
        for other in others:
            keys |= {n: t for n, t in other.data["keys"].items() if keys.get(n) == "Null"}
            for role in inputs.keys() & other.types.keys():
                ours, theirs = read_type(inputs[role]["type"]), other.types[role]
                widens = role.startswith("pred ") and ours.is_integer() and theirs.is_float()
                if ours == pl.Null or widens:
                    inputs[role] = {**inputs[role], "type": other.data["inputs"][role]["type"]}
        return type(self)({**self.data, "keys": keys, "inputs": inputs})

    def difference(self, other: Self) -> str | None:
        """Says why the summaries of `other` cannot be merged into ours, or None if they can."""
        others = self._as_applied_to(other)._compared_properties()
        for what, ours in self._compared_properties().items():
            theirs = others[what]
            for name in {**ours, **theirs}:
                a, b = ours.get(name, "absent"), theirs.get(name, "absent")
                if a != b:
                    return f"{what} {name!r} is {a} in the first and {b} in the second"
        return None

    def _as_applied_to(self, other: Self) -> Self:
        """Returns `other` with our choices where its blank columns left something open.

        Without a usable row, neither a preset nor the type of `positive` could be inferred.
        """
        data = dict(other.completed_by([self]).data)
        if other.has_no_usable_row:
            if all(m["preset"] for each in (self, other) for m in each.data["metrics"].values()):
                data["metrics"] = self.data["metrics"]
            if "positive" in data["options"].keys() & self.data["options"].keys():
                data["options"] = {**data["options"], "positive": self.data["options"]["positive"]}
        return type(self)(data)

    def _compared_properties(self) -> dict[str, dict[str, Any]]:
        """Returns all that must agree in a merge, under the words that an error uses for each."""

        def described(each: Mapping[str, Any]) -> str:
            dtype = read_type(each["type"])  # a Struct's fields say which class is which
            return repr(each["name"]) + (f" ({dtype})" if dtype.is_nested() else "")

        inputs = self.data["inputs"]
        return {
            "the key": dict(self.keys),
            "the model": dict.fromkeys(self.models, "present"),
            "the metric": {name: self._metric(name)._call for name in self.data["metrics"]},
            "the definition of": {
                n: "yours" if m["custom"] else "built in" for n, m in self.data["metrics"].items()
            },
            "the argument": {**self.data["options"], "approx_bins": self.data["approx_bins"]},
            "the column for": {role: described(each) for role, each in inputs.items()},
            "the type of": {"cluster": inputs["cluster"]["type"]} if "cluster" in inputs else {},
        }

    def _metric(self, name: str) -> Metric:
        """Rebuilds a stored metric. A custom one must be defined, and must not have changed."""
        stored = self.data["metrics"][name]
        own, options = stored["metric"], dict(stored["options"])
        if not stored["custom"]:
            if own not in BUILT_IN:
                raise InputError(f"The metric {own!r} is unknown here", "upgrade polars_eval")
            return built_in(own, **options, **{o: f"_{o} of {name}" for o in stored["columns"]})
        if own not in DECLARED or not DECLARED[own].is_custom:
            raise InputError(
                f"The custom metric {own!r} is not defined",
                python("call pe.define_metric for it first"),
            )
        metric = Metric(own, **options, **{o: pl.col(f"_{o} of {name}") for o in stored["columns"]})
        if change := change_since(stored, metric):
            raise InputError(
                f"The custom metric {own!r} was defined differently when the summary was made: "
                f"{change}",
                "define it as it was",
                "summarise the rows again",
            )
        return metric


def _plain_type(column: Column) -> pl.DataType:
    """Returns the type in which an input is stored: Int64 for integers, and String for categories.

    Days then merge even if their labels were read with other widths, or as categories. Integer
    types that do not fit in Int64, and all other types, stay as they are.
    """
    if column.dtype.is_integer() and column.dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return pl.Int64()
    return pl.String() if isinstance(column.dtype, pl.Categorical) else column.dtype


def _as_json(value: Any) -> Any:
    """Converts an option that `json.dumps` cannot write, such as an array, or refuses it."""
    if isinstance(value, Mapping):
        return dict(value)
    for convert in ("tolist", "to_list"):
        if hasattr(value, convert):
            return getattr(value, convert)()
    if isinstance(value, range):
        return list(value)
    raise InputError(
        f"A summary cannot store the option {value!r}", "pass numbers, text or lists of them"
    )
