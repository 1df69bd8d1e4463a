"""A job is a verb ready to run: what to read, what to summarise, and how to finish."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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

from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy
from polars_eval._jobs.request import Distinct, Request
from polars_eval._statistics.gather import summarise, summarise_lazily
from polars_eval._statistics.summary import Summary

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    request: Request
    columns: Mapping[str, Any]  # the result's, after its keys
    from_summary: Callable[[Summary], pl.DataFrame]
    finer_keys: Sequence[str] = ()  # summarised apart, but no keys of the result
    # Adds working columns to the selected rows. It also gets the number of their partition.
    prepare: Callable[[pl.LazyFrame, int], pl.LazyFrame] = lambda rows, _: rows

    @property
    def keys(self) -> list[str]:
        return [*self.request.keys, *self.finer_keys]

    def check(self, summary: Summary, distinct: Distinct | None = None) -> Summary:
        summary = summary.checked()
        self.request.check_positives(summary, distinct)
        return summary

    def finish(self, summary: Summary) -> pl.DataFrame:
        result = self.from_summary(self.check(summary))
        schema = self.request.schema(self.columns)
        # By position, since a name such as "*" is a pattern to pl.col.
        return result.select(pl.nth(result.columns.index(n)).cast(t) for n, t in schema.items())

    def run(self, *, lazily: bool) -> pl.LazyFrame | pl.DataFrame:
        request = self.request
        rows = self.prepare(request.select(request.source), 0)
        schema = request.schema(self.columns)
        if lazily:
            return summarise_lazily(request.plan, rows, self.keys, self.finish, schema)
        return self.finish(summarise(request.plan, rows, self.keys))


class Verb(Protocol[P]):
    """Lazy in, lazy out; any other frame gives a DataFrame."""

    __name__: str

    @overload
    def __call__(self, frame: pl.LazyFrame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame: ...

    @overload
    def __call__(self, frame: EagerFrame, *args: P.args, **kwargs: P.kwargs) -> pl.DataFrame: ...

    def _job(self, frame: pl.LazyFrame, /, *args: P.args, **kwargs: P.kwargs) -> Job: ...


def verb(job_of: Callable[Concatenate[pl.LazyFrame, P], Job]) -> Verb[P]:
    job_of = spelt_out(job_of)

    @functools.wraps(job_of)
    def run(frame: Frame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame | pl.DataFrame:
        return job_of(as_lazy(frame), *args, **kwargs).run(lazily=isinstance(frame, pl.LazyFrame))

    frame, *arguments = inspect.signature(job_of).parameters.values()
    run.__dict__["_job"] = job_of
    run.__dict__["__signature__"] = inspect.Signature([frame.replace(annotation=Frame), *arguments])
    return cast(Verb[P], run)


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
