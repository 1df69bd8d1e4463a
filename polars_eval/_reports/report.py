"""Metrics per group and model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._inputs.rows import Rows
from polars_eval._metrics import options
from polars_eval._metrics.binding import result_type
from polars_eval._metrics.declaration import Metric
from polars_eval._metrics.families import GRADED_RANKING
from polars_eval._reports.baseline import BASELINE, Baseline
from polars_eval._reports.chosen import Metrics, Outcome, Scorecard, choose, note
from polars_eval._reports.job import Job, verb
from polars_eval._reports.request import Columns, Request, Threshold
from polars_eval._statistics.binned_ranking import BEST, WORST
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.plan import Plan
from polars_eval._statistics.totals import count


@verb
def report(
    frame: pl.LazyFrame,
    *,
    truth: IntoColumn | None = None,
    pred: Columns,
    metrics: Metrics,
    by: Columns | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    threshold: Threshold | None = None,
    classes: Sequence[Label] | None = None,
    baseline: bool = False,
    approx_bins: int | None = None,
) -> Job:
    """A row of metrics per group and model, from one scan of the frame.

    Parameters
    ----------
    truth
        A column or expression. Only `token_perplexity` does without.
    pred
        A column or expression per model: one, a list, a selector, or {model name: column}.
    metrics
        A name or `Metric`, a list of them, {column name: metric}, or a preset: "regression",
        "binary" or "multiclass".
    by
        What `group_by` takes. A column named `model`, with a single `pred`, is the model key.
    weight, positive, threshold, classes
        For the metrics that take them. `threshold` may be {model name: value}.
    baseline
        Add the model "baseline": each group's best constant prediction.
    approx_bins
        Rank scores in this many bins, in bounded memory. Each ranking metric gains a column
        `{name}_error`, which its distance from the exact value cannot exceed.

    Returns
    -------
    The keys, `n`, `n_missing`, `n_positive` (if a metric needs a positive class), a column per
    metric, and `note`, which says why a value is null.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"g": list("aabb"), "y": [0, 1, 1, 1], "p": [0.1, 0.4, 0.3, 0.6]})
    >>> df.eval.report(truth="y", pred="p", metrics="roc_auc", by="g").drop("n_missing")
    shape: (2, 6)
    ┌─────┬───────┬─────┬────────────┬─────────┬─────────────────────────┐
    │ g   ┆ model ┆ n   ┆ n_positive ┆ roc_auc ┆ note                    │
    │ --- ┆ ---   ┆ --- ┆ ---        ┆ ---     ┆ ---                     │
    │ str ┆ str   ┆ i64 ┆ i64        ┆ f64     ┆ str                     │
    ╞═════╪═══════╪═════╪════════════╪═════════╪═════════════════════════╡
    │ a   ┆ p     ┆ 2   ┆ 1          ┆ 1.0     ┆ null                    │
    │ b   ┆ p     ┆ 2   ┆ 2          ┆ null    ┆ roc_auc: only one class │
    └─────┴───────┴─────┴────────────┴─────────┴─────────────────────────┘
    """
    request = Request(
        frame,
        truth=truth,
        pred=pred,
        by=by,
        weight=weight,
        positive=positive,
        threshold=threshold,
        classes=classes,
    )
    plan = Plan(options.checked("approx_bins", approx_bins, options.Count | None))
    chosen = choose(metrics, taken=("n", "n_missing", "n_positive", "note"))
    cards = {
        name: Scorecard(chosen, model, request, plan) for name, model in request.models.items()
    }
    readings = {name: [bound.rows for bound in card.bound.values()] for name, card in cards.items()}
    positives = next(
        (r.positives for rows in readings.values() for r in rows if r.positives is not None), None
    )
    sizes = {name: _sizes(rows, positives, plan) for name, rows in readings.items()}

    constant = None
    if baseline:
        if BASELINE in cards:
            raise InputError(f"A model is named {BASELINE!r}; rename it, pred={{name: column, …}}.")
        constant = Baseline(list(cards.values()), request, plan)
        sizes[BASELINE] = _sizes([constant.rows], positives, plan)

    bounded = [name for name, c in chosen.items() if approx_bins and _is_binned(c.metric)]
    columns: dict[str, Any] = dict.fromkeys(next(iter(sizes.values())), pl.Int64)
    for name, choice in chosen.items():
        columns[name] = result_type(choice.metric, weighted=request.weighted)
        if name in bounded:
            columns[f"{name}_error"] = pl.Float64

    def rows_of(
        model: str | None, summary: pl.DataFrame, outcomes: Mapping[str, Outcome]
    ) -> pl.DataFrame:
        notes = note({name: outcome.reason for name, outcome in outcomes.items()})
        rows = summary.with_columns(
            **sizes[model],
            **{name: outcome.value for name, outcome in outcomes.items()},
            **{f"{name}_error": _error(summary, outcomes[name].value) for name in bounded},
            note=pl.when(sizes[model]["n"] == 0).then(pl.lit("no rows")).otherwise(notes),
        )
        return pl.DataFrame([rows[name] for name in (*columns, "note")]).with_row_index(GROUP)

    def finish(summary: pl.DataFrame) -> pl.DataFrame:
        extremes = plan.extremes(summary)
        outcomes = {name: card.outcomes(extremes) for name, card in cards.items()}
        summary = plan.read(summary)
        parts = [(name, rows_of(name, summary, outcomes[name])) for name in cards]
        if constant:
            rows = rows_of(BASELINE, summary, constant.outcomes(summary, extremes))
            parts.append((BASELINE, constant.once_per_group(rows, summary)))
        return request.assemble(summary, parts)

    return Job(request, plan, {**columns, "note": pl.String}, finish)


def _sizes(readings: Iterable[Rows], positives: pl.Expr | None, plan: Plan) -> dict[str, pl.Expr]:
    used = next(iter(readings)).used
    counted = {"n": used, "n_missing": ~used}
    if positives is not None:
        counted["n_positive"] = used & positives
    return {name: plan.total(count(where)).cast(pl.Int64) for name, where in counted.items()}


def _is_binned(metric: Metric) -> bool:
    family = metric._declared.family
    return family.task == "ranking" and family is not GRADED_RANKING


def _error(summary: pl.DataFrame, value: pl.Expr) -> pl.Expr:
    """Whatever the order inside bins, the value lies between those of the best and worst order."""

    def in_order(suffix: str) -> pl.Expr:
        readings = summary.select(
            pl.selectors.ends_with(suffix).name.map(lambda n: n.removesuffix(suffix))
        )
        return pl.lit(summary.with_columns(readings).with_columns(_value=value)["_value"])

    return pl.max_horizontal((in_order(suffix) - value).abs() for suffix in (BEST, WORST))
