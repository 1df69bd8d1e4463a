"""Which choice is the cheapest, and by how much."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from polars_eval._dashboard.choice import Choice
from polars_eval._dashboard.comparison import dominated
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import quoted
from polars_eval._formulas.tolerances import ROUNDING
from polars_eval._inference.compare import compare
from polars_eval._inputs.columns import Column
from polars_eval._inputs.rows import Rows

HELD_OUT = "on held-out rows"


@dataclass(frozen=True)
class Option:
    """A model at its cheapest threshold; or with no `choice`, a rule that needs no model."""

    name: str
    choice: Choice | None
    of_row: pl.Expr
    cost: float


@dataclass(frozen=True)
class Saving:
    """The options, cheapest first, and the interval of the first's saving over the second.

    Attributes
    ----------
    basis
        What the costs are of, if that is not all rows at the thresholds chosen on them.
    is_fragile
        Whether a few rows decide the saving.
    """

    options: list[Option]
    basis: str = ""
    lower: float | None = None
    upper: float | None = None
    is_fragile: bool = False

    @classmethod
    def of(cls, choices: list[Choice], study: Study, effort: Effort) -> Self:
        models = [choice.model for choice in choices]
        options = [
            Option(quoted(c.model.name), c, _cost(c.model, study, _flags(c)), c.cheapest["cost"])
            for c in choices
        ]
        options += [
            Option(name, None, _cost(models[0], study, pl.lit(flag)), row["cost"])
            for name, flag, row in zip(
                ("flagging nothing", "flagging everything"),
                (False, True),
                choices[0].ends,
                strict=True,
            )
        ]
        shared = pl.all_horizontal(model.is_used for model in models)
        n, total = study.rows.select(
            n=shared.sum(), total=pl.when(shared).then(models[0].share).sum()
        ).row(0)
        if len(models) > 1 and not (study.paired and total):
            return cls(
                _cheapest_first(list(map(_per_case, options, models + models[:1] * 2))), "per case"
            )

        basis = ""
        if study.paired and any(model.rows.height != n for model in models):
            # A model that skips the dear rows must not be cheaper by that.
            weight = pl.when(shared).then(models[0].share)
            sums = (
                (weight * option.of_row).sum().alias(str(i)) for i, option in enumerate(options)
            )
            costs = study.rows.select(sums).row(0)
            options = [replace(o, cost=cost) for o, cost in zip(options, costs, strict=True)]
            basis = "on the rows that all models have"
        elif any(c.best for c in choices) and all(
            c.held_out is not None for c in choices if c.best
        ):
            options, basis = list(map(_held_out, options)), HELD_OUT

        first, second, *_ = options = _cheapest_first(options)
        pair = {"second": second, "first": first}
        found = models[0].run(
            compare,
            frame=study.rows,
            pred={name: pl.when(shared).then(option.of_row) for name, option in pair.items()},
            reference="first",
            metrics="mean",
            **dict.fromkeys(("truth", "positive", "threshold", "classes")),
            **effort.options(),
        )
        diff, *bounds = found["diff", "lower", "upper"].row(0)
        if None in bounds:
            return cls(options, basis)
        # Held-out costs lie off those at one threshold, and take the interval along.
        lower, upper = (second.cost - first.cost + (b - diff) * total for b in bounds)
        return cls(options, basis, lower, upper, not dominated(found).is_empty())

    @property
    def amount(self) -> float:
        return self.options[1].cost - self.options[0].cost

    @property
    def is_clear(self) -> bool:
        return self.lower is not None and self.lower > 0

    @property
    def without_model(self) -> Option:
        return next(option for option in self.options if option.choice is None)


def _cheapest_first(options: list[Option]) -> list[Option]:
    """Among equals, no model, and then the first."""
    lowest = min(option.cost for option in options)
    tied = lowest + 1000 * ROUNDING * abs(lowest)
    return sorted(options, key=lambda option: (max(option.cost, tied), option.choice is not None))


def _flags(choice: Choice) -> pl.Expr:
    inputs = choice.model.inputs
    return Rows(replace(inputs, threshold=choice.threshold) if choice.best else inputs).is_flagged()


def _cost(model: Model, study: Study, flagged: pl.Expr) -> pl.Expr:
    """Of each row, per unit of its weight."""

    def price(cell: str) -> pl.Expr:
        given = (study.cost or {}).get(cell, 0.0)
        return (given.values if isinstance(given, Column) else pl.lit(given)).cast(pl.Float64)

    positive = Rows(model.inputs).is_positive()
    if_positive = pl.when(flagged).then(price("tp")).otherwise(price("fn"))
    if_negative = pl.when(flagged).then(price("fp")).otherwise(price("tn"))
    return pl.when(positive).then(if_positive).when(~positive).then(if_negative)


def _per_case(option: Option, model: Model) -> Option:
    return replace(option, cost=option.cost / model.rows.select(model.share.sum()).item())


def _held_out(option: Option) -> Option:
    cost = option.choice.held_out if option.choice else None
    return option if cost is None else replace(option, cost=cost)
