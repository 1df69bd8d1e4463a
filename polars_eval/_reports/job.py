"""A job is a verb ready to run: what to read, what to summarise, and how to finish."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

import polars as pl

from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy, like
from polars_eval._reports.request import Request
from polars_eval._statistics.plan import Plan

P = ParamSpec("P")


@dataclass(frozen=True)
class Job:
    request: Request
    plan: Plan
    columns: Mapping[str, Any]  # the result's, after its keys
    from_summary: Callable[[pl.DataFrame], pl.DataFrame]
    finer_keys: tuple[str, ...] = ()  # summarised apart, but no keys of the result

    @property
    def keys(self) -> list[str]:
        return [*self.request.keys, *self.finer_keys]

    @property
    def _is_native(self) -> bool:
        """Polars' streaming engine is quick to gather all rows in one list, but not in many."""
        if self.keys or any(table.compacts for table in self.plan.tables.values()):
            return self.plan.streams
        return all(total.streams for total in self.plan.totals.values())

    def finish(self, summary: pl.DataFrame) -> pl.DataFrame:
        result, schema = self.from_summary(summary), self.request.schema(self.columns)
        # By position, since a name such as "*" is a pattern to pl.col.
        return result.select(pl.nth(result.columns.index(n)).cast(t) for n, t in schema.items())

    def lazy(self) -> pl.LazyFrame:
        """One scan. No later filter, slice or selection can reach into it and change a value."""
        rows, schema = self.request.select(self.request.source), self.request.schema(self.columns)
        last_step: Callable[[pl.DataFrame], pl.DataFrame]
        if self._is_native:
            query, last_step = self.plan.aggregate(rows, self.keys), self.finish
        else:
            query = pl.defer(lambda: self.finish(self.plan.fold(rows, self.keys)), schema=schema)
            last_step = pl.DataFrame.clone  # Polars 2.0 would filter it ahead of a head()
        return query.map_batches(
            last_step,
            schema=schema,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=False,
        )


class Verb(Protocol[P]):
    """Lazy in, lazy out; any other frame gives a DataFrame."""

    __name__: str

    @overload
    def __call__(self, frame: pl.LazyFrame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame: ...

    @overload
    def __call__(self, frame: EagerFrame, *args: P.args, **kwargs: P.kwargs) -> pl.DataFrame: ...

    def _job(self, frame: pl.LazyFrame, /, *args: P.args, **kwargs: P.kwargs) -> Job: ...


def verb(job_of: Callable[Concatenate[pl.LazyFrame, P], Job]) -> Verb[P]:
    @functools.wraps(job_of)
    def run(frame: Frame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame | pl.DataFrame:
        return like(frame, job_of(as_lazy(frame), *args, **kwargs).lazy())

    signature = inspect.signature(job_of)
    frame, *arguments = signature.parameters.values()
    run.__dict__["_job"] = job_of
    run.__dict__["__signature__"] = inspect.Signature([frame.replace(annotation=Frame), *arguments])
    return cast(Verb[P], run)
