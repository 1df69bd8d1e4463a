"""The `report` verb: a row of metrics per group and model."""

from collections.abc import Iterable
from typing import Any, Unpack

import polars as pl

from polars_eval._inputs.arguments import flag
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.baseline import BASELINE, Baseline
from polars_eval._jobs.evaluation import Evaluation, Outcome, Scorecard
from polars_eval._jobs.job import Job, verb
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.notes import join_notes, note
from polars_eval._jobs.per_unit import PerUnit
from polars_eval._jobs.request import Columns, ForMetrics, Request
from polars_eval._messages import arg, python
from polars_eval._metrics.mechanism.binding import result_type
from polars_eval._metrics.mechanism.views import Totals
from polars_eval._statistics.binned_ranking import binning_error
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.summary import GroupSummary


@verb
def report(
    frame: pl.LazyFrame,
    *,
    metrics: Metrics,
    baseline: bool = False,
    approx_bins: int | None = None,
    per: Columns | None = None,
    if_undefined: float | None = None,
    **shared: Unpack[ForMetrics],
) -> Job:
    """A row of metrics per group and model, from one scan of the frame.

    Parameters
    ----------
    truth
        A column or expression. `mean`, `pass_at_k` and `token_perplexity` need none.
    pred
        A column or expression per model: one, a list, a selector, or {model name: column}.
    metrics
        A name or `Metric`, a list of them, {column name: metric}, or a preset: "regression",
        "binary", "multiclass", "retrieval" or "quantile".
    by
        What `group_by` takes. A column named `model`, with a single `pred`, is the model key.
    weight, positive, threshold, classes
        These go to the metrics that take them. `threshold` may be {model name: value}.
    baseline
        Add the model "baseline": each group's best constant prediction.
    approx_bins
        Rank scores in this many bins, in bounded memory. Each ranking metric gains a column
        `{name}_error`, an upper bound on its distance from the exact value.
    per
        The unit, such as a query, a series or a question. Each metric is then the plain mean of its
        value in each unit, and `n_units` counts those. Weights act within a unit.
    if_undefined
        What a unit counts as if its metric is undefined. By default it is left out, with a note.

    Returns
    -------
    The keys, `n`, `n_missing`, `n_positive` (if a metric needs a positive class), a column per
    metric, and `note`, which says why a value is null.

    Notes
    -----
    A list may mix presets and metrics. A metric's column has its name, unless the list has that
    metric more than once: then each column is named as you wrote it. The presets are:

    - "regression": mae, rmse and r2.
    - "binary": roc_auc, average_precision, log_loss, brier, accuracy, precision, recall,
      specificity and f1.
    - "multiclass": accuracy, balanced_accuracy, macro f1 and mcc.
    - "retrieval": ndcg at 10, average_precision, reciprocal_rank and recall_at_k at 100, all by the
      rules of `retrieval=True`.
    - "quantile": crps, coverage, interval_width, interval_score and mae.

    The baseline is fitted on all of a group's rows that have a truth and a weight. It predicts:

    - for decisions, the majority class whatever the threshold, or in a tie the negative or lowest;
    - for probabilities and ranking, the class shares;
    - for mae, wape, mape and pinball, the matching quantile, for mape weighted by 1 / |truth|;
    - for forecasts of quantiles, the truth's own quantiles;
    - for max_error the middle of the range, and for rmsle the mean on the log scale;
    - for other regression metrics, the mean.

    Another constant may beat that for median_ae, smape, huber, f1, fbeta, jaccard and your own
    metrics, and the note says so where you name them. A constant that a metric cannot take, such as
    0 for poisson_deviance, gives null in that group alone.

    A group with no usable rows has a row of nulls here, and no rows in a curve.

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
    units = PerUnit.of(request, per, if_undefined)
    taken = ["n", "n_missing", "n_positive", "note", *(["n_units"] if units else [])]
    evaluation = Evaluation(request, metrics, taken)
    if units:
        units.expect(evaluation)
    cards = evaluation.scorecards()
    positives = positive_rows(cards.values())
    sizes = {name: row_counts(card.view, positives) for name, card in cards.items()}

    constant = None
    if flag("baseline", baseline, "to compare with a column, add that column to " + arg("pred")):
        if BASELINE in cards:
            raise InputError(
                f"A model is named {BASELINE!r}",
                "rename it" + python(", pred={name: column, …}", shell=""),
            )
        constant = Baseline(evaluation, list(cards.values()))
        sizes[BASELINE] = row_counts(constant.view, positives)

    columns: dict[str, Any] = dict.fromkeys(next(iter(sizes.values())), pl.Int64)
    columns |= {"n_units": pl.Int64} if units else {}
    binned = []
    for name, member in evaluation.members.items():
        columns[name] = result_type(member.metric, weighted=request.weighted or bool(units))
        if approx_bins and member.metric._declared.family.bins_scores:
            columns[f"{name}_error"] = pl.Float64
            binned.append(name)

    def rows_of(
        model: str | None, summary: GroupSummary, outcomes: dict[str, Outcome]
    ) -> pl.DataFrame:
        errors = {f"{n}_error": binning_error(summary.values, outcomes[n].value) for n in binned}
        if units:
            rows, outcomes = _mean_over_units(
                units, summary, request.keys, sizes[model], outcomes, errors
            )
            counts = {name: pl.col(name) for name in sizes[model]}
            errors = {name: pl.col(f"_{name}") for name in errors}
        else:
            rows, counts = summary.values, sizes[model]
        notes = note({name: pl.coalesce(o.reason, o.caveat) for name, o in outcomes.items()})
        if units:
            notes = join_notes([notes, units.note(summary)])
        rows = rows.with_columns(
            **counts,
            **{name: outcome.value for name, outcome in outcomes.items()},
            **errors,
            note=pl.when(counts["n"] == 0).then(pl.lit("no rows")).otherwise(notes),
        )
        return pl.DataFrame([rows[name] for name in (GROUP, *columns, "note")])

    def finish(summary: GroupSummary) -> pl.DataFrame:
        groups = summary.frame
        if units:
            units.check(summary)
            groups = summary.roll_up_values(request.keys, {}, _units=pl.len())
        parts = [(m, rows_of(m, summary, card.outcomes(summary))) for m, card in cards.items()]
        if constant:
            rows = rows_of(BASELINE, summary, constant.outcomes(summary))
            parts.append((BASELINE, constant.once_per_group(rows, groups)))
        return request.assemble(groups, parts)

    return Job(request, {**columns, "note": pl.String}, finish, units.keys if units else ())


def _mean_over_units(
    units: PerUnit,
    summary: GroupSummary,
    keys: list[str],
    sizes: dict[str, pl.Expr],
    outcomes: dict[str, Outcome],
    errors: dict[str, pl.Expr],
) -> tuple[pl.DataFrame, dict[str, Outcome]]:
    """Averages each metric over the units of a group, and sums their row counts.

    It returns a frame with a row per group, and each metric's outcome as expressions over it.
    """
    own, means, aggregates = dict(sizes), {}, {name: pl.col(name).sum() for name in sizes}
    for at, (name, outcome) in enumerate(outcomes.items()):
        value, reason, caveat = (f"_{part}{at}" for part in ("value", "reason", "caveat"))
        own |= {value: units.value(outcome), reason: outcome.reason, caveat: outcome.caveat}
        why, gaps = units.reason_and_caveat(pl.col(value), pl.col(reason))
        warning = join_notes([gaps, pl.col(caveat).filter(pl.col(reason).is_null()).max()])
        aggregates |= {value: pl.col(value).mean(), reason: why, caveat: warning}
        means[name] = Outcome(pl.col(value), pl.col(reason), pl.col(caveat))
        if (error := errors.get(f"{name}_error")) is not None:
            own[f"_{name}_error"] = pl.when(own[value].is_not_null()).then(error.fill_null(0.0))
            aggregates[f"_{name}_error"] = pl.col(f"_{name}_error").mean()
    has_value = pl.any_horizontal(outcome.value.is_not_null() for outcome in means.values())
    return summary.roll_up_values(keys, own, **aggregates, n_units=has_value.sum()), means


def positive_rows(cards: Iterable[Scorecard]) -> pl.Expr | None:
    """Returns the mask of positive rows, taken from the first metric that has a positive class."""
    return next((card.positives for card in cards if card.positives is not None), None)


def row_counts(view: Totals, positives: pl.Expr | None) -> dict[str, pl.Expr]:
    """Asks the plan for `n`, `n_missing` and, if there is a positive class, `n_positive`."""
    used = view.rows.used
    counted = {"n": used, "n_missing": ~used}
    if positives is not None:
        counted["n_positive"] = used & positives
    return {name: view.n(where, name) for name, where in counted.items()}
