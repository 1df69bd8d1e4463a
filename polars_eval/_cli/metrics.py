"""Metrics as they are typed, such as `fbeta(beta=2)`, and the columns that they become."""

import re
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from polars_eval._inputs.arguments import FurtherColumn
from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.predictions import RETRIEVED
from polars_eval._jobs.metric_set import PRESETS, Metrics, as_metric, is_preset, metric_set
from polars_eval._metrics.mechanism.declaration import DECLARED, Metric
from polars_eval._metrics.mechanism.families import Family
from polars_eval._metrics.mechanism.spelling import RULE, parse_metric

# Matches a name, with or without options in parentheses.
METRIC = r"""[\w@.-]+(?:\s*\((?:'[^']*'|"[^"]*"|[^()'"])*\))?"""

_EXAMPLE = 'as in "roc_auc,fbeta(beta=2)"'


@dataclass(frozen=True)
class Asked:
    """A metric or a preset as the user typed it: a name, and perhaps options."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Asked":
        """Parses text such as `fbeta(beta=2)`, with an error that argparse can show."""
        try:
            return cls(*parse_metric(text))
        except InputError:
            raise ArgumentTypeError(f"in {text!r}, {RULE}, {_EXAMPLE}") from None

    def __str__(self) -> str:
        options = ",".join(f"{name}={value}" for name, value in self.options.items())
        return f"{self.name}({options})" if options else self.name

    @property
    def further_columns(self) -> list[str]:
        """The columns that the metric reads besides the truth and the prediction."""
        known = DECLARED[self.name].options if self.name in DECLARED else {}
        return [
            str(self.options.get(name, option.default))
            for name, option in known.items()
            if option.annotation is FurtherColumn
        ]


def parse_metrics(text: str) -> list[Asked]:
    """Parses the value of `--metrics`, a list with commas between its members."""
    found = re.findall(METRIC, text)
    if not found or re.sub(METRIC, "", text).replace(",", "").strip():
        raise ArgumentTypeError(f"expected names, {_EXAMPLE}, got {text!r}")
    return [Asked.parse(each) for each in found]


class MetricColumns:
    """The metrics that a command computes, and the names of their columns in its result.

    Those in `asked` come first, and then any others that a gate needs, from `tested`. A column has
    its metric's name, as in Python. Only if a metric comes with several sets of options do the
    columns spell them out.
    """

    def __init__(
        self, asked: Sequence[Asked], tested: Iterable[Asked] = (), average: str | None = None
    ) -> None:
        self._presets = [each.name for each in asked if is_preset(each.name)]
        for each in asked:
            if each.options and is_preset(each.name):
                raise InputError(f"The preset {each.name!r} takes no options", "name each metric")
        if self._presets and average is not None:
            raise InputError(
                "--average does not change a preset", "name each metric, as in --metrics f1"
            )
        self._average = average
        self._members = {member for name in self._presets for member in PRESETS[name]}
        self._chosen: list[Asked] = []
        for each in asked:
            self._add(each)
        named = {*self._members, *(each.name for each in asked)}
        for each in tested:
            if each.options or each.name not in named:
                self._add(each)
        # A preset's member keeps the preset's meaning, unless --metrics gives it another.
        self._replaced = {each.name for each in asked if each.options}

    @property
    def metrics(self) -> Metrics:
        """The value to pass as a verb's `metrics`."""
        if not self._presets:
            return {self.column(each): self._metric(each) for each in self._chosen}
        for each in self._chosen:
            is_shadowing = each.name in self._members - self._replaced
            if is_shadowing or len(self._variants(each.name)) > 1:
                raise InputError(
                    f"With a preset, {each.name} can have only one set of options",
                    "name each metric in --metrics, in place of the preset",
                )
        return [each.name if is_preset(each.name) else self._metric(each) for each in self._chosen]

    @property
    def ignores_average(self) -> bool:
        """Whether `--average` was given, but no metric is left to take it."""
        return self._average is not None and not any(map(_takes_average, self._chosen))

    @property
    def is_retrieval(self) -> bool:
        """Whether a null score means that a row was not retrieved, and not that it is missing."""
        return any(RETRIEVED in family.kinds for family in self.families)

    @property
    def families(self) -> list[Family]:
        """The family of each metric, which says what it reads."""
        return [each.metric._declared.family for each in metric_set(self.metrics).values()]

    def column(self, wanted: Asked) -> str:
        """Returns the name of a metric's column. A bare name will do if it has only one variant."""
        variants = self._variants(wanted.name)
        if wanted in variants:
            return wanted.name if len(variants) == 1 else str(variants[variants.index(wanted)])
        if not wanted.options and len(variants) > 1:
            raise InputError(f"{wanted.name!r} could be {listing(map(str, variants))}", "write one")
        return str(wanted)

    def _add(self, asked: Asked) -> None:
        """Adds a metric, unless it is already chosen, or a preset covers it."""
        if asked not in self._chosen and (asked.options or asked.name not in self._members):
            self._chosen.append(asked)

    def _variants(self, name: str) -> list[Asked]:
        """Lists the chosen metrics of this name, which differ in their options."""
        return [each for each in self._chosen if each.name == name]

    def _metric(self, asked: Asked) -> Metric:
        """Builds the metric, with `--average` applied if it takes that."""
        if asked.name not in DECLARED:
            return as_metric(asked.name)  # whose error suggests a known name
        if self._average is not None and _takes_average(asked):
            asked = replace(asked, options={"average": self._average} | asked.options)
        return Metric(asked.name, **asked.options)


def _takes_average(asked: Asked) -> bool:
    """Whether the metric has the option `average`, and the user did not type a value for it."""
    return "average" in DECLARED[asked.name].options and "average" not in asked.options
