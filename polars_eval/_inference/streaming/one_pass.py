"""What a plan must hold for intervals in one pass, and the intervals from its summary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Bools, Floats
from polars_eval._formulas.distributions import (
    heavy_tail_degrees,
    t_test,
)
from polars_eval._formulas.scales import Scale
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._formulas.weights import effective_size
from polars_eval._inference.methods.closed_forms import FOR_DIFFERENCES, FOR_INTERVALS
from polars_eval._inference.methods.estimate import (
    FEW_DEGREES,
    NO_SPREAD,
    NO_SPREAD_IN_FEW,
    as_frame,
    dominated,
)
from polars_eval._inference.methods.proportions import (
    hits_first,
    mcnemar_of_counts,
    splits_by_class,
    wilson_of_sums,
)
from polars_eval._inference.methods.support import FEW
from polars_eval._inference.sample import missing_cluster
from polars_eval._inference.streaming.buckets import PLACE
from polars_eval._inference.streaming.jackknife import Jackknife
from polars_eval._inputs.columns import Column
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.counts import class_weights
from polars_eval._jobs.notes import NO_NOTE, join_notes
from polars_eval._messages import (
    Message,
    arg,
    python,
)
from polars_eval._metrics.mechanism.binding import BoundMetric
from polars_eval._statistics.binned_ranking import binning_error
from polars_eval._statistics.cell_tables import BucketTable
from polars_eval._statistics.entries import WEIGHT
from polars_eval._statistics.names import StatisticName
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.tables import Table, Tally
from polars_eval._statistics.totals import Min, Sum, count

_ANY = (-np.inf, np.inf)
# Below these, the interval covered 87 to 92% of the time in benchmarks/streaming.py.
# The number of clusters is an estimate, with an error of about 18%.
_FEW_ROWS, _FEW_OF_A_CLASS, _FEW_CLUSTERS = 1000, 200, 300
_NARROW = "so the interval is likely too narrow"
_UNSUITED = "a streaming interval is not valid for a maximum or a fixed number of top rows"
_UPWARDS = "the metric is biased upwards, which a streaming interval does not allow for"
_CROWDED = "the scores crowd into a narrow range, so the interval is rough"


def method_from_sums(metrics: Sequence[BoundMetric]) -> str | None:
    """Names the closed form that needs only a few sums, if one serves this metric or pair."""
    name, forms = ("wilson", FOR_INTERVALS) if len(metrics) == 1 else ("mcnemar", FOR_DIFFERENCES)
    suits_weights = forms[name].takes_weights or metrics[0].rows.weight is None
    return name if suits_weights and all(map(forms[name].fits, metrics)) else None


def streams(metric: BoundMetric) -> bool:
    """Whether the jackknife over buckets can give this metric an interval."""
    is_unsuited = metric.declared.form == "maximum" or metric.declared.top_rows
    tables = (table.ranks_scores or table.compacts for table, _ in metric.tables.values())
    return all(tables) and not is_unsuited


@dataclass(frozen=True)
class Estimand:
    """One metric or the difference of two, and what the plan gathers for its interval.

    `sums` holds the inputs of a closed form. For the method "streaming" it holds the sample sizes
    that decide on a note.
    """

    metrics: Sequence[BoundMetric]
    method: str
    sums: dict[str, pl.Expr]
    weight_ranges: Mapping[str, pl.Expr] = field(default_factory=dict)


class OnePass:
    """Asks a plan for what intervals in one pass need, and works them out from its summary."""

    def __init__(self, plan: Plan, cluster: Column | None) -> None:
        self._plan, self._cluster = plan, cluster
        self._coarse: dict[str, str] = {}

    def expect(self, name: str, metrics: Sequence[BoundMetric]) -> Estimand:
        """Asks the plan for what the estimate needs, or refuses."""
        if not self._cluster and (method := method_from_sums(metrics)):
            first = metrics[0]
            if method == "wilson" and first.positives is not None and splits_by_class(first):
                return Estimand(
                    metrics, method, self._sums(metrics), class_weights(first.view, first.positives)
                )
            return Estimand(metrics, method, self._sums(metrics))
        for metric in metrics:
            for column, (table, _) in metric.tables.items():
                if table.ranks_scores:
                    self._keep_coarse(column, table)
                elif not table.compacts:
                    raise InputError(
                        f"{name!r} needs all of a group's rows at once, so it cannot be "
                        "summarised in one pass",
                        "leave it out",
                        python("use intervals() with method='auto'"),
                    )
        return Estimand(metrics, "streaming", self._sizes(metrics[0]))

    def jackknife(self, by_bucket: GroupSummary, pooled: GroupSummary) -> Jackknife:
        return Jackknife(by_bucket, pooled, self._coarse)

    def estimate(
        self, estimand: Estimand, pooled: GroupSummary, jackknife: Jackknife, level: float
    ) -> pl.DataFrame:
        """Gives `lower`, `upper`, `p_value`, `caveat` and `method`, for each group of `pooled`."""
        if estimand.method == "streaming":
            found = self._from_buckets(estimand, pooled, jackknife, level)
        else:
            sums = [c.to_numpy() for c in pooled.values.select(**estimand.sums).cast(pl.Float64)]
            form: Callable[..., pl.DataFrame] = mcnemar_of_counts
            if estimand.method == "wilson":
                ranges = pooled.values.select(**estimand.weight_ranges)
                known = hits_first(estimand.metrics[0], ranges) if ranges.width else None
                form = partial(wilson_of_sums, weight_ranges=known)
            with np.errstate(divide="ignore", invalid="ignore"):
                found = form(*sums, level=level)
        return pl.concat([as_frame([]), found], how="diagonal").with_columns(
            method=pl.lit(estimand.method)
        )

    def _keep_coarse(self, column: str, table: Table[Any]) -> None:
        """Has the plan keep a small copy of this ranking for each bucket."""
        plan = self._plan
        for name in [name for name, its in plan.columns.items() if its == column]:
            coarse = plan.add_table(BucketTable.beside(table), name._replace(by_bucket=True))
        self._coarse[column] = coarse

    def _sums(self, metrics: Sequence[BoundMetric]) -> dict[str, pl.Expr]:
        """Asks for the sums of Wilson's interval for one metric, or of McNemar's test for two."""
        view, (hit, *other) = metrics[0].view, map(self._of_one_row, metrics)
        if other:
            lead, against = hit - other[0], metrics[1].view.asker
            cases = {"wins": lead > 0, "losses": lead < 0, "pairs": lead.is_not_null()}
            return {
                what: pl.col(
                    self._plan.add_total(count(where), StatisticName(what, view.asker, against))
                )
                for what, where in cases.items()
            }
        sides = {"hits": hit == 1, "misses": hit == 0}
        sums = {"n": view.n(hit.is_not_null(), "denominator")}
        sums |= {name: view.count(side, name) for name, side in sides.items()}
        for name, side in sides.items():
            weight = view.rows.weight
            squares = None if weight is None else Sum(pl.when(side).then(weight**2))
            sums[f"{name}²"] = view.ask(squares, f"{name}²") if squares else sums[name]
        return sums

    def _of_one_row(self, metric: BoundMetric) -> pl.Expr:
        """A proportion's value for each row alone: 1, 0, or null outside its denominator.

        With each total's input staged under that total's name, a row is its own summary.
        """
        for name, total in metric.totals.items():
            self._plan.stages.setdefault(name, total.inputs[0])
        return self._plan.stage(metric.value)

    def _sizes(self, metric: BoundMetric) -> dict[str, pl.Expr]:
        """Asks for the sample sizes that tell whether the jackknife can be trusted."""
        view, rows = metric.view, metric.rows
        sizes = {"counted": view.n(rows.counted, "counted")}
        sizes["rows"] = sizes["counted"]
        if rows.weight is not None:
            sizes["rows"] = effective_size(view.total, view.ask(Sum(rows.weight**2), "weight²"))
        if metric.positives is not None:
            positives = view.n(rows.counted & metric.positives, "positives")
            sizes["class"] = pl.min_horizontal(positives, sizes["counted"] - positives)
        elif metric.class_weighting == "equal" and not rows.truth.is_nested:
            classes = Tally({"value": rows.truth.values}, None, pl.DataFrame.clone, ("value",))
            sizes["class"] = view.read(classes, "class sizes", pl.min(WEIGHT))
        if self._cluster:
            missing = rows.masked(self._cluster.values.is_null())
            rows.column(self._cluster).check(
                partial(_refuse_nulls, self._cluster), highest=[missing]
            )
            sizes["first place"] = view.ask(Min(rows.masked(pl.col(PLACE))), "first place")
        return sizes

    def _from_buckets(
        self, estimand: Estimand, pooled: GroupSummary, jackknife: Jackknife, level: float
    ) -> pl.DataFrame:
        """Makes a t interval from the jackknife, on a scale that respects the metric's range."""
        first, *second = estimand.metrics
        if first.declared.form == "maximum" or first.declared.top_rows:
            return pl.DataFrame({"caveat": [_UNSUITED] * len(pooled)}, {"caveat": pl.String})
        own = [
            pooled.values.select(m.value.cast(pl.Float64)).to_series().to_numpy()
            for m in estimand.metrics
        ]
        value, spread = (
            own[0] - sum(own[1:]),
            jackknife.spread(estimand.metrics, estimand.sums["counted"]),
        )
        noise = SUMMED_ROUNDING * np.abs(own).max(axis=0)
        is_flat, is_short = spread.error <= noise, np.isnan(spread.error) | (spread.n_buckets < 2)
        degrees = np.where(is_flat | is_short, np.nan, spread.n_buckets - 1)
        with np.errstate(all="ignore"):
            margin, p_value = t_test(value, spread.error, degrees, level)
            fourth_powers = (spread.influence**4).sum(axis=1)
            tail_degrees = heavy_tail_degrees(fourth_powers, spread.n_buckets, spread.n_buckets)
            lower, upper = Scale(*(_ANY if second else first.declared.bounds)).bounds(value, margin)
            is_crowded = abs(spread.value - value) > np.fmax(margin, 0.05 * np.abs(own).max(axis=0))
        p_value[is_flat & ~is_short & (abs(value) <= noise)] = 1.0

        def when(condition: Bools, text: str) -> pl.Expr:
            return pl.when(pl.Series(condition)).then(pl.lit(text))

        doubts = pl.coalesce(
            when(is_crowded, _CROWDED),
            self._shortage(estimand, pooled, jackknife),
            when(tail_degrees < FEW_DEGREES, dominated("rows")),
        )
        is_scarce = estimand.sums.get("class", estimand.sums["rows"]) < FEW
        caveat = pl.coalesce(
            when(is_short, f"too few {'clusters' if self._cluster else 'rows'} for an interval"),
            pl.when(is_scarce).then(when(is_flat, NO_SPREAD_IN_FEW)),
            when(is_flat, NO_SPREAD),
            join_notes(
                [
                    doubts,
                    pl.lit(_UPWARDS) if first.declared.biased_upwards else NO_NOTE,
                    self._binning(estimand, pooled, margin),
                ]
            ),
        )
        found = pl.DataFrame({"lower": lower, "upper": upper, "p_value": p_value}, nan_to_null=True)
        return found.hstack(pooled.values.with_columns(caveat=caveat).select("caveat"))

    def _shortage(self, estimand: Estimand, pooled: GroupSummary, jackknife: Jackknife) -> pl.Expr:
        """Notes a group that has too few rows, clusters or rows of its rarest class."""
        sizes = dict(estimand.sums)
        limits = {
            "rows": ("rows ({} in effect)", _FEW_ROWS),
            "class": ("rows of the rarest class ({})", _FEW_OF_A_CLASS),
        }
        if self._cluster:
            sizes["clusters"] = pl.lit(jackknife.count_clusters(sizes["first place"]))
            limits = {"clusters": ("clusters (about {})", _FEW_CLUSTERS), **limits}
        return pl.coalesce(
            pl.when(sizes[kind] < least - 0.5).then(
                pl.format(
                    f"few {noun} for streaming, {_NARROW}",
                    sizes[kind].round().cast(pl.Int64, strict=False),
                )
            )
            for kind, (noun, least) in limits.items()
            if kind in sizes
        )

    def _binning(self, estimand: Estimand, pooled: GroupSummary, margin: Floats) -> pl.Expr:
        """Notes a group whose value `approx_bins` may move by more than its margin."""
        if not (self._plan.approx_bins and estimand.metrics[0].declared.family.bins_scores):
            return NO_NOTE
        error = pl.sum_horizontal(binning_error(pooled.values, m.value) for m in estimand.metrics)
        text = Message(
            "binning may move the value by up to {}, more than its margin",
            "raise " + arg("approx_bins"),
        )
        shown = error.round_sig_figs(2)
        return pl.when(error > pl.Series(margin)).then(pl.format(str(text), shown))


def _refuse_nulls(cluster: Column, has_null: bool) -> None:
    if has_null:
        raise missing_cluster(cluster)
