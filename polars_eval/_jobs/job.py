"""A job is a verb ready to run: what to read, what to summarise, and how to finish."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import (
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    get_args,
    get_type_hints,
    overload,
)

import polars as pl

from polars_eval._inputs.errors import InputError, warn
from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy
from polars_eval._jobs.notes import as_note, join_notes
from polars_eval._jobs.request import Distinct, Request
from polars_eval._messages import (
    Audience,
    addressing,
    current_audience,
)
from polars_eval._metrics.mechanism.remembered import Remembered
from polars_eval._statistics.gather import summarise, summarise_lazily
from polars_eval._statistics.summary import GroupSummary

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    request: Request
    columns: Mapping[str, Any]  # the result's, after its keys
    from_summary: Callable[[GroupSummary], pl.DataFrame]
    finer_keys: Sequence[str] = ()  # summarised apart, but no keys of the result
    # Adds working columns to the selected rows. It also gets the number of their partition.
    prepare: Callable[[pl.LazyFrame, int], pl.LazyFrame] = lambda rows, _: rows
    # Columns that `from_summary` also gives, but only for the package's own use.
    working_columns: Mapping[str, Any] = field(default_factory=dict)
    # Kept here, since Polars may finish a lazy job in a thread of its own.
    audience: Audience = field(default_factory=current_audience)

    def with_working_columns(self) -> "Job":
        return replace(self, columns={**self.columns, **self.working_columns})

    @property
    def keys(self) -> list[str]:
        return [*self.request.keys, *self.finer_keys]

    def check(self, summary: GroupSummary, distinct: Distinct | None = None) -> GroupSummary:
        summary = summary.checked()
        self.request.check_positives(summary, distinct)
        return summary

    def finish(self, summary: GroupSummary, distinct: Distinct | None = None) -> pl.DataFrame:
        with addressing(self.audience):
            result = self._noted(self.from_summary(self.check(summary, distinct)))
        columns = ((result[name], dtype) for name, dtype in self.schema.items())
        return pl.DataFrame([c if c.dtype == dtype else c.cast(dtype) for c, dtype in columns])

    def _noted(self, result: pl.DataFrame) -> pl.DataFrame:
        """Adds the notes on the call to every row; or warns, if there is no place for them."""
        notes = self.request.notes.values()
        if notes and "note" in self.columns and result.height:
            return result.with_columns(note=join_notes([pl.col("note"), *map(as_note, notes)]))
        for note in notes:
            warn(note)
        return result

    @functools.cached_property
    def schema(self) -> pl.Schema:
        return self.request.schema(self.columns)

    def lazy(self) -> pl.LazyFrame:
        rows = self.prepare(self.request.select(self.request.source), 0)
        return summarise_lazily(self.request.plan, rows, self.keys, self.finish, self.schema)

    def run(self, source: pl.LazyFrame, n_rows: float = math.inf) -> pl.DataFrame:
        """At once, on any source with the columns of the request's own."""
        selected, _ = self.request.select(source), self.schema  # which may refuse a key

        def distinct(values: pl.Expr) -> pl.Series:
            return selected.select(values.drop_nulls().unique()).collect().to_series()

        summary = summarise(self.request.plan, self.prepare(selected, 0), self.keys, n_rows)
        return self.finish(summary, distinct)


class Verb(Protocol[P]):
    """Lazy in, lazy out; any other frame gives a DataFrame."""

    __name__: str

    @overload
    def __call__(self, frame: pl.LazyFrame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame: ...

    @overload
    def __call__(self, frame: EagerFrame, *args: P.args, **kwargs: P.kwargs) -> pl.DataFrame: ...

    def _job(self, frame: pl.LazyFrame, /, *args: P.args, **kwargs: P.kwargs) -> Job: ...


def verb(job_of: Callable[Concatenate[pl.LazyFrame, P], Job]) -> Verb[P]:
    job_of, planned = spelt_out(job_of), Remembered[Job]()

    @functools.wraps(job_of)
    def run(frame: Frame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame | pl.DataFrame:
        notes: list[str] = []
        source = as_lazy(frame, [args, kwargs], notes.append)
        if isinstance(frame, pl.LazyFrame):
            return job_of(source, *args, **kwargs).lazy()
        if not isinstance(frame, pl.DataFrame):
            return _run_with_notes(job_of(source, *args, **kwargs), notes)
        # In a loop over small frames, planning would take as long as the work.
        key = args, tuple(frame.schema.items()), kwargs
        job = planned(key, lambda: job_of(pl.LazyFrame(schema=frame.schema), *args, **kwargs))
        return job.run(source, frame.height)

    frame, *arguments = inspect.signature(job_of).parameters.values()
    run.__dict__["_job"] = job_of
    run.__dict__["__signature__"] = inspect.Signature([frame.replace(annotation=Frame), *arguments])
    return cast(Verb[P], run)


def _run_with_notes(job: Job, on_the_frame: list[str]) -> pl.DataFrame:
    """Runs the job. What is wrong with its frame joins the result's notes, or else its error."""
    if not on_the_frame:
        return job.run(job.request.source)
    note = job.request.notes["frame"] = "; ".join(on_the_frame)
    try:
        return job.run(job.request.source)
    except InputError as error:
        raise InputError(str(error), hints=[f"Also, {note}."]) from None


def spelt_out(function: Callable[P, R]) -> Callable[P, R]:
    """Turns a last parameter `**shared: Unpack[…]` into named ones, for help() and for errors."""
    signature = inspect.signature(function)
    frame, *own, rest = signature.parameters.values()
    [shared] = get_args(rest.annotation)
    named = {
        name: inspect.Parameter(name, rest.KEYWORD_ONLY, annotation=kind).replace(
            default=rest.empty if name in shared.__required_keys__ else None
        )
        for name, kind in get_type_hints(shared).items()
    }
    first = [named.pop(name) for name in ("truth", "pred")]
    signature = signature.replace(parameters=[frame, *first, *own, *named.values()])

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        return function(*args, **kwargs)

    checked.__dict__["__signature__"] = signature
    return checked
