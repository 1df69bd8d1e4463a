"""Metrics per group and model."""

from typing import Any, Unpack

import polars as pl

from polars_eval._inputs.arguments import flag
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.baseline import BASELINE, Baseline
from polars_eval._jobs.evaluation import Evaluation, Outcome
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import note
from polars_eval._jobs.request import ForMetrics, Request
from polars_eval._metrics.mechanism.binding import result_type
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.binned_ranking import BEST, WORST
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import Summary


@verb
def report(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    baseline: bool = False,
    approx_bins: int | None = None,
    **shared: Unpack[ForMetrics],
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
    request = Request(frame, **shared, approx_bins=approx_bins)
    evaluation = Evaluation(request, metrics, taken=("n", "n_missing", "n_positive", "note"))
    cards = evaluation.scorecards()
    bound = [each for card in cards.values() for each in card.bound.values()]
    positives = next((each.positives for each in bound if each.positives is not None), None)
    sizes = {name: _sizes(card.view, positives) for name, card in cards.items()}

    constant = None
    if flag("baseline", baseline, "; to compare with a column, add that column to `pred`"):
        if BASELINE in cards:
            raise InputError(f"A model is named {BASELINE!r}; rename it, pred={{name: column, …}}.")
        constant = Baseline(evaluation, list(cards.values()))
        sizes[BASELINE] = _sizes(constant.view, positives)

    columns: dict[str, Any] = dict.fromkeys(next(iter(sizes.values())), pl.Int64)
    binned = []
    for name, member in evaluation.members.items():
        columns[name] = result_type(member.metric, weighted=request.weighted)
        if approx_bins and member.metric._declared.family.bins_scores:
            columns[f"{name}_error"] = pl.Float64
            binned.append(name)

    def rows_of(model: str | None, summary: Summary, outcomes: dict[str, Outcome]) -> pl.DataFrame:
        notes = note({name: pl.coalesce(o.reason, o.caveat) for name, o in outcomes.items()})
        rows = summary.values.with_columns(
            **sizes[model],
            **{name: outcome.value for name, outcome in outcomes.items()},
            **{f"{name}_error": _error(summary.values, outcomes[name].value) for name in binned},
            note=pl.when(sizes[model]["n"] == 0).then(pl.lit("no rows")).otherwise(notes),
        )
        return pl.DataFrame([rows[name] for name in (GROUP, *columns, "note")])

    def finish(summary: Summary) -> pl.DataFrame:
        parts = [(m, rows_of(m, summary, card.outcomes(summary))) for m, card in cards.items()]
        if constant:
            rows = rows_of(BASELINE, summary, constant.outcomes(summary))
            parts.append((BASELINE, constant.once_per_group(rows, summary.frame)))
        return request.assemble(summary.frame, parts)

    return Job(request, {**columns, "note": pl.String}, finish)


def _sizes(view: Totals, positives: pl.Expr | None) -> dict[str, pl.Expr]:
    used = view.rows.used
    counted = {"n": used, "n_missing": ~used}
    if positives is not None:
        counted["n_positive"] = used & positives
    return {name: view.n(where, name) for name, where in counted.items()}


def _error(values: pl.DataFrame, value: pl.Expr) -> pl.Expr:
    """Whatever the order inside bins, the value lies between those of the best and worst order."""

    def in_order(suffix: str) -> pl.Expr:
        readings = [values[n + suffix].alias(n) for n in values.columns if n + suffix in values]
        return pl.lit(values.with_columns(readings).with_columns(_value=value)["_value"])

    return pl.max_horizontal((in_order(suffix) - value).abs() for suffix in (BEST, WORST))
