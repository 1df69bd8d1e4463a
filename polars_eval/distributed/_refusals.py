"""Refuses, before any work starts, what cannot be computed partition by partition."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from polars_eval._inputs.columns import is_row_by_row
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.job import Job
from polars_eval._jobs.metric_set import metric_set
from polars_eval._metrics.mechanism.declaration import Metric


def distributable_job(
    job_of: Callable[..., Job], schema: pl.Schema, arguments: Mapping[str, Any]
) -> Job:
    """Plans a verb's job, and raises unless its statistics can be merged across partitions."""
    no_rows = pl.LazyFrame(schema=schema)
    job = job_of(no_rows, **arguments)
    _ = job.schema  # raises if a `by` column clashes with the result
    check_row_by_row(arguments, schema)
    if "method" in inspect.signature(job_of).parameters:
        return _require_streaming(job)
    if _is_mergeable(job):
        return job

    def merges_alone(metric: object) -> bool:
        return _is_mergeable(job_of(no_rows, **{**arguments, "metrics": metric, "baseline": False}))

    members = metric_set(arguments["metrics"])
    named = {name: member.metric for name, member in members.items() if member.preset is None}
    if refused := [metric for metric in named.values() if not merges_alone(metric)]:
        raise InputError(
            f"Cannot merge {listing(m if m.options else m.name for m in refused)} across "
            "partitions, since that takes all of a group's rows at once",
            "leave it out",
            "use pe.report on one machine",
        )
    raise InputError(
        "Cannot merge the baseline of a regression metric across partitions, since that takes "
        "all of a group's rows at once",
        "leave out baseline=True",
        "add a model such as pl.lit(3.5)",
    )


def check_row_by_row(arguments: Mapping[str, Any], schema: pl.Schema) -> None:
    """Raises if an argument holds an expression whose value depends on other rows."""
    for argument, given in arguments.items():
        for expr in _expressions(given):
            if not is_row_by_row(expr, schema):
                raise InputError(
                    f"`{argument}` has an expression that looks beyond its own row, so it would "
                    f"differ between partitions; store it as a column first.\nIt is: {expr}"
                )


def _require_streaming(job: Job) -> Job:
    """Returns the job of a verb that gives intervals. Raises unless all its tables are bounded."""
    tables = job.request.plan.tables.values()
    if any(table.reads_in_ranges for table in tables):
        raise InputError(
            "On a cluster, intervals of ranking metrics need method='streaming' and bins",
            "pass approx_bins=1024",
        )
    if not all(table.compacts for table in tables):
        raise InputError(
            "This needs all of a group's rows at once, which a cluster does not gather",
            "pass method='streaming'",
            "use one machine",
        )
    return job


def _is_mergeable(job: Job) -> bool:
    """Whether each of the job's tables has a bounded size, or can be read range by range."""
    return all(
        table.compacts or table.reads_in_ranges for table in job.request.plan.tables.values()
    )


def _expressions(given: object) -> Iterator[pl.Expr]:
    """Yields every expression within an argument, including a metric's further columns."""
    if isinstance(given, pl.Expr):
        yield given
    elif isinstance(given, Metric):
        yield from _expressions(given._columns)
    elif isinstance(given, Mapping | list | tuple):
        for item in given.values() if isinstance(given, Mapping) else given:
            yield from _expressions(item)
