"""The models' figures in each segment of some `by` columns."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from polars_eval._dashboard.concerns import FEW
from polars_eval._dashboard.criteria import Criterion, as_metrics
from polars_eval._dashboard.effort import Effort
from polars_eval._dashboard.study import Study
from polars_eval._dashboard.wording import joined, span, text
from polars_eval._formatting import number
from polars_eval._inference.intervals import intervals
from polars_eval._page import MISSING, Table, TableColumn
from polars_eval.plot._text import distinct

MAX_SHOWN = 20
MAX_TESTED = 1000
FEW_OF_A_CLASS = 10
SEGMENT = "segment"


@dataclass(frozen=True)
class Breakdown:
    """By the `names` of some of the study's `by` columns. `noun` is what one segment is called."""

    study: Study
    effort: Effort
    names: list[str]
    noun: str = "segment"
    only_lead: bool = False

    @property
    def keys(self) -> list[str]:
        return [self.study.by[name].key for name in self.names]

    @property
    def subject(self) -> str:
        return joined(self.names)

    @property
    def criteria(self) -> list[Criterion]:
        return [self.study.lead] if self.only_lead else self.study.criteria

    @cached_property
    def reports(self) -> pl.DataFrame:
        """A row per segment and model, named as a SEGMENT and as a `place`, and maybe `small`."""
        parts = [
            model.report(as_metrics(fitting), by=self.keys)
            for model in self.study.models
            if (fitting := [c for c in self.criteria if c.fits(model)])
        ]
        reports = pl.concat(parts, how="diagonal_relaxed")
        keys = reports[self.keys].unique(maintain_order=True)
        labels = distinct(", ".join(map(text, key)) for key in keys.rows())
        places = [
            " & ".join(
                f"{name} = {text(value)}" for name, value in zip(self.names, key, strict=True)
            )
            for key in keys.rows()
        ]
        labelled = keys.with_columns(
            pl.Series(SEGMENT, labels, pl.String), pl.Series("place", places, pl.String)
        )
        return self._join(labelled, reports).with_columns(small=self._is_small)

    @cached_property
    def segments(self) -> pl.DataFrame:
        """Weakest first, by the worst model. Those that are `small` for any follow, by size."""
        lead = self.study.lead
        merit = (pl.col(lead.title) * lead.gain(1)).min().alias("merit")
        segments = self.reports.group_by(*self.keys, SEGMENT, maintain_order=True).agg(
            pl.any("small"), pl.max("n"), merit
        )
        within = pl.when("small").then(-pl.col("n")).otherwise("merit")
        return segments.sort("small", within, nulls_last=True, maintain_order=True)

    def judged(self, model: str) -> pl.DataFrame:
        """The model's rows that are large enough, worst first, with the lead metric as `value`."""
        lead = self.study.lead
        rows = self.reports.filter(~pl.col("small"), model=model).drop_nulls(lead.title)
        worst_first = rows.sort(pl.col(lead.title) * lead.gain(1), maintain_order=True)
        return worst_first.with_columns(value=lead.title)

    @cached_property
    def estimates(self) -> pl.DataFrame:
        """The lead metric's intervals: of all segments, or of too many, the weakest."""
        many = self.segments.height > MAX_TESTED
        wanted = self.segments.head(MAX_SHOWN if many else MAX_TESTED)[*self.keys, SEGMENT, "small"]
        parts = []
        for model in filter(self.study.lead.fits, self.study.models):
            rows = model.frame
            if many and not self.study.design.repeats:  # repeats must stay whole
                rows = rows.join(wanted, on=self.keys, how="semi", nulls_equal=True)
            parts.append(
                self.effort.run(model, intervals, [self.study.lead], frame=rows, by=self.keys)
            )
        return self._join(wanted, pl.concat(parts)).drop(self.keys)

    @property
    def smallness(self) -> str:
        either = f", or under {FEW_OF_A_CLASS} of either class" * (self.study.task == "binary")
        return f"under {FEW} rows{either}"

    def table(self, labels: pl.Series, *, with_intervals: bool = False) -> Table:
        """All figures of these segments, in this order."""
        rows = labels.to_frame().join(self.reports, on=SEGMENT, maintain_order="left_right")
        spans = {}
        if with_intervals:
            bounds = self.estimates[SEGMENT, "model", "lower", "upper"].rows()
            spans = {(segment, model): span(*ends) for segment, model, *ends in bounds}
        of_lead = [spans.get(key, "") for key in rows[SEGMENT, "model"].rows()]
        counts = {"n": "Rows", "n_positive": "Positives"}
        return Table.whole(
            TableColumn(", ".join(self.names), rows[SEGMENT].to_list(), numeric=False),
            TableColumn(
                "Model", rows["model"].replace(self.study.short_names).to_list(), numeric=False
            ),
            *(figures(heading, rows[name]) for name, heading in counts.items() if name in rows),
            *(
                figures(c.title, rows[c.title], of_lead if c is self.study.lead else [])
                for c in self.criteria
            ),
        )

    @property
    def _is_small(self) -> pl.Expr:
        small = pl.col("n") < FEW
        if self.study.task == "binary":
            rarer = pl.min_horizontal("n_positive", pl.col("n") - pl.col("n_positive"))
            return small | (rarer < FEW_OF_A_CLASS)
        return small

    def _join(self, segments: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        return segments.join(results, on=self.keys, nulls_equal=True, maintain_order="left_right")


def figures(heading: str, values: pl.Series, details: list[str] | None = None) -> TableColumn:
    cells = [MISSING if value is None else number(value) for value in values]
    return TableColumn(heading, cells, True, details or ())
