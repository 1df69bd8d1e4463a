"""`pe.Summary`: a day's rows in a few hundred kilobytes, and the verbs over any roll-up of days."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from polars_eval._dashboard.monitoring.facts import Facts
from polars_eval._inference.compare import compare
from polars_eval._inference.intervals import intervals
from polars_eval._inference.verdict import Margin
from polars_eval._inputs.arguments import flag
from polars_eval._inputs.columns import IntoColumn
from polars_eval._inputs.errors import InputError, UnfitPrediction, listing
from polars_eval._jobs.evaluation import is_named_like_unit
from polars_eval._jobs.job import Verb
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.request import MODEL, Columns, Request
from polars_eval._messages import Message, arg, kwarg, python
from polars_eval._monitoring.drift import CAVEAT, DEFAULT_BINS
from polars_eval._monitoring.history import AlertHistory
from polars_eval._monitoring.monitor import level_of_one_test, monitor
from polars_eval._page import Page
from polars_eval._periods import in_order
from polars_eval._reports.report import report
from polars_eval._statistics.entries import BUCKET
from polars_eval._statistics.summary import GroupSummary
from polars_eval._stored.contents import HAS_UNFIT, PRESENT, hide_scores
from polars_eval._stored.drift import drift_of_stored
from polars_eval._stored.file import Stored
from polars_eval._stored.format_1 import stored_asker
from polars_eval._stored.merging import merged, rolled_up
from polars_eval._stored.traffic import traffic_of


class Summary:
    """The statistics that `summarize` keeps of some rows, to save, merge and evaluate later.

    Its methods return DataFrames with the same columns as the verbs of their names. `by`, `period`
    and `reference_rows` are expressions over the summary's keys, and without `by` everything is
    rolled up. `metrics` picks among the metrics that are stored.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"day": [1, 1, 1, 2], "y": [1, 2, 3, 4], "p": [1, 2, 5, 8]})
    >>> days = [rows.eval.summarize(truth="y", pred="p", metrics="mae", by="day")
    ...         for rows in df.partition_by("day")]
    >>> pe.Summary.merge(days).report().row(0)
    ('p', 4, 0, 1.5, None)
    """

    __module__ = "polars_eval"

    def __init__(self, stored: Stored) -> None:
        self._stored = stored

    def __repr__(self) -> str:
        recipe, groups = self._stored.recipe, max(self._keys().unique().height, 1)
        keys = f"{groups:,} groups by {listing(recipe.keys)}" if recipe.keys else "one group"
        return f"<Summary of {listing(recipe.models)}: {listing(recipe.data['metrics'])}; {keys}>"

    @staticmethod
    def merge(summaries: Iterable["Summary"], *, overlap: bool = False) -> "Summary":
        """Merges summaries into the summary of all their rows.

        Equal keys in two of them are an error, since a day may have been summarised twice. Pass
        `overlap=True` if they are shards, which hold different rows.
        """
        given = list(summaries) if isinstance(summaries, Iterable) else [summaries]
        if isinstance(summaries, str) or not all(isinstance(each, Summary) for each in given):
            raise InputError(
                "Pass a list of summaries", python("for files, use pe.read_summary(paths)")
            )
        named = (
            replace(each._stored, origin=each._stored.origin or f"summary {at + 1}")
            for at, each in enumerate(given)
        )
        return Summary(merged(named, flag("overlap", overlap)))

    def write_parquet(self, path: str | os.PathLike[str]) -> None:
        """Saves the summary for `read_summary`. If that fails, an existing file is left intact."""
        self._stored.write(path)

    def filter(self, expr: pl.Expr) -> "Summary":
        """Returns the summary of the groups whose keys meet a condition."""
        [keep] = self._evaluated(expr, "expr").values()
        if keep.dtype != pl.Boolean:
            raise InputError(
                arg("expr") + " must be a condition on the keys, such as pl.col('day') > start."
            )
        return Summary(replace(self._stored, frame=self._stored.frame.filter(keep)))

    def report(self, *, metrics: Metrics | None = None, by: Columns | None = None) -> pl.DataFrame:
        """Computes metrics as `pe.report` does, a ranking metric to within its `_error`."""
        return self._run(report, metrics, by, {})

    def intervals(
        self, *, metrics: Metrics | None = None, by: Columns | None = None, level: float = 0.95
    ) -> pl.DataFrame:
        """Computes confidence intervals as `pe.intervals` does with `method="streaming"`."""
        return self._run(
            intervals, metrics, by, {}, **self._cluster(), level=level, method="streaming"
        )

    def compare(
        self,
        *,
        reference: str,
        metrics: Metrics | None = None,
        by: Columns | None = None,
        level: float = 0.95,
        margin: Margin | None = None,
    ) -> pl.DataFrame:
        """Compares models as `pe.compare` does with `method="streaming"`, on the rows both have."""
        own = {"reference": reference, "level": level, "margin": margin, "method": "streaming"}
        return self._run(compare, metrics, by, {}, **self._cluster(), **own)

    def monitor(
        self,
        *,
        period: IntoColumn,
        reference_rows: IntoColumn,
        metrics: Metrics | None = None,
        by: Columns | None = None,
        margin: Margin = 0,
        horizon: int = 52,
        level: float = 0.95,
    ) -> pl.DataFrame:
        """Tests each period against a reference, as `pe.monitor` does."""
        keys = {"period": period, "reference_rows": reference_rows}
        own = {"margin": margin, "horizon": horizon, "level": level}
        return self._run(monitor, metrics, by, keys, **self._cluster(), **own)

    def drift(
        self,
        *,
        period: IntoColumn,
        reference_rows: IntoColumn,
        by: Columns | None = None,
        bins: int = DEFAULT_BINS,
        max_psi: float | None = None,
    ) -> pl.DataFrame:
        """Measures the drift of predictions as `pe.drift` does, including rows with no truth.

        It tells predictions apart as finely as the score grid does. A note says that this may be
        too coarse when, apart from 0 and 1, most values lie within four neighbouring cells: 80% of
        amounts, or 99% of probabilities. The command and the page then count drift as not checked.
        """
        keys = self._watched(by, period, reference_rows)
        return drift_of_stored(self._stored, *keys, bins, max_psi).drop(CAVEAT)

    def dashboard(
        self,
        *,
        period: IntoColumn,
        reference_rows: IntoColumn,
        metrics: Metrics | None = None,
        by: Columns | None = None,
        margin: Margin = 0,
        horizon: int = 52,
        level: float = 0.95,
        max_psi: float | None = None,
        title: str | None = None,
    ) -> Page:
        """Makes the page of `polars-eval monitor --html`, with `.save(path)` and `.to_html()`.

        It shows the alerts of `monitor`, which takes the same arguments, and with `max_psi` those
        of `drift`. It also alerts if the last period's predictions are missing or all the same,
        and names the segments that have stopped sending rows or labels.

        Notes
        -----
        The page opens with a sentence that agrees with the command's exit code. The alerts follow,
        then the segments that could not be checked, and then each metric and drift, for the ten
        segments that most need a look. An alert lasts since the start of its run. Up to three
        periods without an alert do not break a run, nor do more if the metric stayed over a third
        as far from the reference as in the run.

        The two rules for outages are tested for all rows and for each segment, each at the level of
        one alert. If days are rolled up into longer periods, the last day is judged too, and a gap
        in its predictions must outlast any in the reference.

        - Predictions are missing if the share of rows with one is clearly below half the
          reference's. Having none at all always alerts for the model as a whole, and in a segment
          of 5 rows or more if the reference's share makes that improbable.
        - They are all the same if all of 5 or more have one label, or lie in one cell of the score
          grid, and the reference makes that improbable. A day like some of the reference's gets a
          note instead. A List, an Array or a Struct of over 20 fields is not checked.
        """
        from polars_eval._dashboard.monitoring.sections import monitoring_page  # Altair is slow

        facts = self._facts(period, reference_rows, metrics, by, margin, horizon, level, max_psi)
        return monitoring_page(facts, title)

    def _facts(
        self,
        period: IntoColumn,
        reference_rows: IntoColumn,
        metrics: Metrics | None,
        by: Columns | None,
        margin: Margin,
        horizon: int,
        level: float,
        max_psi: float | None,
    ) -> Facts:
        """Gathers all that the monitoring page and the command report."""
        shared: dict[str, Any] = {"period": period, "reference_rows": reference_rows, "by": by}
        rows = self.monitor(**shared, metrics=metrics, margin=margin, horizon=horizon, level=level)
        if rows.is_empty():
            raise InputError(
                "There is no period after the reference",
                "add later summaries",
                "let " + arg("reference_rows") + " end earlier",
            )
        segments, periods, is_reference = keys = self._watched(by, period, reference_rows)
        times = self._finer_times(period, periods)
        return Facts(
            AlertHistory.of(rows),
            traffic_of(self._stored, *keys),
            None if times is None else traffic_of(self._stored, segments, times, is_reference),
            lambda: drift_of_stored(self._stored, *keys, DEFAULT_BINS, max_psi),
            level_of_one_test(level, horizon),
            horizon,
            max_psi,
        )

    def _finer_times(self, period: IntoColumn, periods: pl.Series) -> pl.Series | None:
        """Returns the ordered key that `period` rolls up, such as the days of weeks, if any."""
        names = [*{*period.meta.root_names()}] if isinstance(period, pl.Expr) else []
        if len(names) != 1:
            return None
        times = self._stored.frame[names[0]]
        is_finer = times.n_unique() > periods.n_unique() and not times.has_nulls()
        return times if is_finer and in_order(times.unique()) is not None else None

    def _watched(
        self, by: Columns | None, period: IntoColumn, reference_rows: IntoColumn
    ) -> tuple[dict[str, pl.Series], pl.Series, pl.Series]:
        """Evaluates the segments, without the model, the period and the reference's condition."""
        segments = self._evaluated(by, "by")
        if self._stored.recipe.is_long_form:
            segments.pop(MODEL, None)
        periods = self._one_evaluated(period, "period")
        return segments, periods, self._one_evaluated(reference_rows, "reference_rows")

    def _keys(self) -> pl.DataFrame:
        """Returns the user's keys, for each row of the stored frame."""
        return pl.DataFrame([self._stored.frame[name] for name in self._stored.recipe.keys])

    def _cluster(self) -> dict[str, Any]:
        """Returns the keyword argument `cluster` for a verb."""
        return {"cluster": self._stored.recipe.column("cluster")}

    def _evaluated(self, given: Columns | None, argument: str) -> dict[str, pl.Series]:
        """Evaluates expressions over the keys, for each row of the stored frame."""
        if given is None:
            return {}
        keys = self._keys()
        request = Request(keys.lazy(), pred=pl.lit(0))
        columns = request.columns(given, argument)
        rows = keys if keys.width else self._stored.frame.select(BUCKET)
        found = rows.with_columns(request.selected[1:])
        return {name: found[column.key] for name, column in columns.items()}

    def _one_evaluated(self, given: IntoColumn, argument: str) -> pl.Series:
        [values] = self._evaluated({argument: given}, argument).values()
        return values

    def _run(
        self,
        verb: Verb[...],
        metrics: Metrics | None,
        by: Columns | None,
        more_keys: Mapping[str, IntoColumn],
        **own: Any,
    ) -> pl.DataFrame:
        """Runs a verb on the stored statistics.

        The verb is planned on no rows, and each statistic of its plan is then looked up by name.
        `more_keys` holds the verb's arguments, besides `by`, that are expressions over the keys.
        `own` holds its other arguments.
        """
        stored, recipe = self._stored, self._stored.recipe
        groups = self._evaluated(by, "by")
        if recipe.is_long_form:
            groups.setdefault(MODEL, stored.frame[MODEL])
        keys = {f"_key {name}": values for name, values in groups.items()}
        for argument, given in more_keys.items():
            keys[f"_{argument}"] = self._one_evaluated(given, argument)
        types = {name: values.dtype for name, values in keys.items()} | recipe.input_types(metrics)
        chosen = recipe.metrics(metrics)
        job = verb._job(
            pl.LazyFrame(schema=types),
            **recipe.arguments(),
            metrics=chosen,
            by={name: f"_key {name}" for name in groups},
            **{argument: pl.col(f"_{argument}").alias(argument) for argument in more_keys},
            **own,
        )
        # The arguments of `summarize` served all of its metrics, and it always has bins.
        for argument in ["approx_bins"] if metrics is None else [*job.request.notes]:
            job.request.notes.pop(argument, None)
        self._note_pooled_units(job.request, chosen, groups)
        plan = job.request.plan
        hide_scores(plan)

        selected = [e for e in job.request.selected if e.meta.output_name() in job.keys]
        columns = [
            *pl.DataFrame(keys).select(selected),
            stored.frame[BUCKET],
            stored.frame[PRESENT],
        ]
        masks = []
        for column, name in plan.names.items():
            statistic = stored.statistic(name)
            assert statistic is not None
            columns.append(statistic.alias(column))
            if name.asker.paired:
                masks.append(pl.when(self._has_all(name.asker.paired)).then(pl.col(column)))
        reasons = stored.unfit if stored.frame[HAS_UNFIT].any() else {}
        unfit = {
            name.asker: UnfitPrediction(why)
            for name in plan.columns
            if (why := reasons.get(stored_asker(name.asker)))
        }
        summary = GroupSummary(plan, job.keys, pl.DataFrame(columns), unfit)
        return job.finish(
            rolled_up(summary, job.keys, *masks), lambda _: pl.Series(stored.labels, strict=False)
        )

    def _note_pooled_units(self, request: Request, metrics: Metrics, by: Collection[str]) -> None:
        """Adds a note if a metric meant for one unit, such as a question, is pooled over many."""
        for name, member in metric_set(metrics).items():
            if (unit := member.metric._declared.family.unit) is None:
                continue
            for key in self._keys():
                if is_named_like_unit(key.name, unit) and key.name not in by and key.n_unique() > 1:
                    request.notes[name] = Message(
                        f"{name}: takes all rows as one {unit}",
                        "for the mean over many, pass "
                        + kwarg("by", key.name)
                        + " and average the result",
                    )

    def _has_all(self, models: Collection[str]) -> pl.Expr:
        """Returns a condition for the stored rows in which all these models have a prediction."""
        bits = sum(1 << sorted(self._stored.recipe.models).index(model) for model in models)
        return (pl.col(PRESENT) & bits) == bits
