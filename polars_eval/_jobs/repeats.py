"""The `repeats=` argument, for predictions from a repeated cross-validation.

Every repeat holds the same rows, so pooling them would count each row several times. Results are
averaged over the repeats instead.
"""

from dataclasses import replace

import polars as pl

from polars_eval._inputs.columns import IntoColumn
from polars_eval._jobs.notes import NO_NOTE, as_note
from polars_eval._jobs.request import Request
from polars_eval._messages import Message, kwarg
from polars_eval._statistics.summary import GroupSummary
from polars_eval._statistics.totals import Max, Min, Sum, count

_FORGOTTEN_REPEATS = Message(
    "column 'repeat' has several values, and their rows are counted as if they were different rows",
    "pass " + kwarg("repeats", "repeat"),
)
FORGOTTEN_FOLDS = Message(
    "column 'fold' suggests out-of-fold predictions, which vary more than this allows for",
    "pass " + kwarg("folds", "fold"),
)


def is_ungrouped_column(name: str, request: Request) -> bool:
    """Whether the frame has this column, and the result is not grouped by it."""
    by = {column.key for column in request.by.values()}
    keys = [e for e in request.selected if e.meta.output_name(raise_if_undetermined=False) in by]
    is_key = name in request.by or any(e.meta.undo_aliases().meta.eq(pl.col(name)) for e in keys)
    return name in request.source_schema and not is_key


class Repeats:
    """A verb's `repeats` column, with the checks and the note that concern it.

    If the column is given, `keys` holds it as a finer key of the summary. If it is not, but the
    frame has a column named "repeat", `note` suggests passing that.
    """

    def __init__(
        self, request: Request, repeats: IntoColumn | None, *, advises: bool = True
    ) -> None:
        self._request, plan = request, request.plan
        self.column = None if repeats is None else request.column(repeats, "repeats")
        self.keys = [self.column.key] if self.column else []
        self._repeat_range: list[pl.Expr] = []
        if self.column:
            inputs = next(iter(request.models.values()))
            self._checksum = {"rows": plan.total(count(self.column.values.is_not_null()), "rows")}
            if inputs.truth and not inputs.truth.is_nested:
                digest = (inputs.truth.values.hash() % 2**20).cast(pl.Int64)
                self._checksum["truth"] = plan.total(Sum(digest), "digest of the truth")
        elif advises and is_ungrouped_column("repeat", request):
            column = request.column("repeat", "repeats")
            if not column.dtype.is_nested() and column.dtype != pl.Object:
                ends = {"lowest repeat": Min, "highest repeat": Max}
                self._repeat_range = [
                    plan.total(end(column.values.hash()), n) for n, end in ends.items()
                ]

    def check(self, summary: GroupSummary) -> None:
        """Raises if a row has no repeat, or if a model's repeats do not hold the same rows.

        Repeats are compared by their number of rows and by a sum of hashes of the truth.
        """
        if self.column is None:
            return
        if summary.frame[self.column.key].has_nulls():
            raise self.column.error("has rows with no repeat", "drop them", "number them")
        models = [self._request.long_form.key] if self._request.long_form else []
        sums = {name: pl.col(name).sum() for name in self._checksum}
        totals = replace(summary, frame=summary.frame.drop(summary.plan.tables, strict=False))
        each = totals.roll_up_values([*models, *self.keys], self._checksum, **sums).sort(self.keys)
        for same_model in each.partition_by(models) if models else [each]:
            if (unlike := same_model.unique(list(sums), maintain_order=True)).height > 1:
                (a, n_a), (b, n_b) = unlike.select(self.column.key, "rows")[:2].rows()
                how = f"{n_a:,.0f} and {n_b:,.0f} rows" if n_a != n_b else "different truths"
                raise self.column.error(
                    f"names repeats that hold different rows: {a!r} and {b!r} have {how}",
                    "keep every row in every repeat, with a null prediction where it was not "
                    "tested",
                )

    def note(self, summary: GroupSummary) -> pl.Expr:
        """Returns a note if a "repeat" column has several values but was not passed."""
        if not self._repeat_range:
            return NO_NOTE
        low, high = self._repeat_range
        has_several = summary.frame.select(low.min() < high.max()).item()
        return as_note(_FORGOTTEN_REPEATS) if has_several else NO_NOTE


def mean_if_all(values: pl.Expr) -> pl.Expr:
    """Aggregates repeats into their mean, which is null if any of them is null.

    Leaving out the repeats that have no value could make the mean optimistic.
    """
    return pl.when(values.null_count() == 0).then(values.mean())
