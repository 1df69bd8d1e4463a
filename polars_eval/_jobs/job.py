"""Jobs, and the `@verb` decorator that turns a function which plans one into a verb."""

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

from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError, warn
from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy
from polars_eval._jobs.notes import as_note, join_notes
from polars_eval._jobs.request import Distinct, Request, reading_unnamed
from polars_eval._messages import Audience, addressing, current_audience
from polars_eval._metrics.mechanism.plan_cache import PlanCache
from polars_eval._statistics.gather import summarise, summarise_lazily
from polars_eval._statistics.summary import GroupSummary

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    """A verb that is ready to run: what to read, what to summarise, and how to finish.

    Attributes
    ----------
    columns
        The names and types of the result's columns, after its keys.
    from_summary
        Computes the result from the checked summary.
    finer_keys
        Further columns to summarise by, such as a fold. They are not keys of the result.
    prepare
        Adds temporary columns to the selected rows. It also gets the number of their partition.
    working_columns
        Columns that `from_summary` also gives, but only for the package's own use.
    audience
        Who reads the errors and notes. It is kept here because Polars may finish a lazy job in
        another thread.
    """

    request: Request
    columns: Mapping[str, Any]
    from_summary: Callable[[GroupSummary], pl.DataFrame]
    finer_keys: Sequence[str] = ()
    prepare: Callable[[pl.LazyFrame, int], pl.LazyFrame] = lambda rows, _: rows
    working_columns: Mapping[str, Any] = field(default_factory=dict)
    audience: Audience = field(default_factory=current_audience)

    def with_working_columns(self) -> "Job":
        """Returns the same job, with its working columns included in the result."""
        return replace(self, columns={**self.columns, **self.working_columns})

    @property
    def keys(self) -> list[str]:
        """The private names of all columns that the summary is grouped by."""
        return [*self.request.keys, *self.finer_keys]

    def check(self, summary: GroupSummary, distinct: Distinct | None = None) -> GroupSummary:
        """Runs the value checks, and checks that `positive` occurs. Returns the checked summary."""
        summary = summary.checked()
        self.request.check_positives(summary, distinct)
        return summary

    def finish(self, summary: GroupSummary, distinct: Distinct | None = None) -> pl.DataFrame:
        """Checks the summary, and turns it into the result frame with its notes and types."""
        with addressing(self.audience):
            result = self._with_call_notes(self.from_summary(self.check(summary, distinct)))
        columns = ((result[name], dtype) for name, dtype in self.schema.items())
        return pl.DataFrame([c if c.dtype == dtype else c.cast(dtype) for c, dtype in columns])

    def _with_call_notes(self, result: pl.DataFrame) -> pl.DataFrame:
        """Adds the notes on the whole call to every row, or warns if no row can hold them."""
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
        """Returns the result for the request's own source, as a query that has not run yet."""
        rows = self.prepare(self.request.select(self.request.source), 0)
        return summarise_lazily(self.request.plan, rows, self.keys, self.finish, self.schema)

    def run(self, source: pl.LazyFrame, n_rows: float = math.inf) -> pl.DataFrame:
        """Runs the job eagerly, on any source that has the same columns as the request's."""
        selected = self.request.select(source)
        _ = self.schema  # raises if a `by` column clashes with the result

        def distinct(values: pl.Expr) -> pl.Series:
            return selected.select(values.drop_nulls().unique()).collect().to_series()

        summary = summarise(self.request.plan, self.prepare(selected, 0), self.keys, n_rows)
        return self.finish(summary, distinct)


class Verb(Protocol[P]):
    """A public function of a frame. A LazyFrame gives a LazyFrame, and any other a DataFrame."""

    __name__: str

    @overload
    def __call__(self, frame: pl.LazyFrame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame: ...

    @overload
    def __call__(self, frame: EagerFrame, *args: P.args, **kwargs: P.kwargs) -> pl.DataFrame: ...

    def _job(self, frame: pl.LazyFrame, /, *args: P.args, **kwargs: P.kwargs) -> Job: ...


def verb(job_of: Callable[Concatenate[pl.LazyFrame, P], Job]) -> Verb[P]:
    """Makes a verb from a function that plans a `Job` for a LazyFrame.

    The verb accepts any kind of frame and runs the job. The planning function stays available as
    its attribute `_job`.
    """
    job_of, planned = with_named_parameters(job_of), PlanCache[Job]()

    @functools.wraps(job_of)
    def run(frame: Frame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame | pl.DataFrame:
        notes: list[str] = []
        source = as_lazy(frame, [args, kwargs], notes.append)
        if isinstance(frame, pl.LazyFrame):
            return job_of(source, *args, **kwargs).lazy()
        if not isinstance(frame, pl.DataFrame):
            with reading_unnamed(functools.partial(_is_readable, source)):
                job = job_of(source, *args, **kwargs)
            return _run_with_notes(job, notes)
        # In a loop over small frames, planning would take as long as the work.
        key = args, tuple(frame.schema.items()), kwargs
        with reading_unnamed():
            job = planned(key, lambda: job_of(pl.LazyFrame(schema=frame.schema), *args, **kwargs))
        return job.run(source, frame.height)

    frame, *arguments = inspect.signature(job_of).parameters.values()
    run.__dict__["_job"] = job_of
    run.__dict__["__signature__"] = inspect.Signature([frame.replace(annotation=Frame), *arguments])
    return cast(Verb[P], run)


def _is_readable(source: pl.LazyFrame, name: str) -> bool:
    """Whether a pandas or Arrow column can be converted. The conversion is kept for later."""
    try:
        source.select(exactly(name)).collect()
    except (InputError, pl.exceptions.PolarsError):
        return False
    return True


def _run_with_notes(job: Job, frame_notes: list[str]) -> pl.DataFrame:
    """Runs the job, and adds the notes from converting its frame to the result or the error."""
    if not frame_notes:
        return job.run(job.request.source)
    note = job.request.notes["frame"] = "; ".join(frame_notes)
    try:
        return job.run(job.request.source)
    except InputError as error:
        raise InputError(str(error), hints=[f"Also, {note}."]) from None


def with_named_parameters(function: Callable[P, R]) -> Callable[P, R]:
    """Expands a last parameter `**shared: Unpack[…]` into named ones, for help() and errors."""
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
