"""Makes the cluster's version of a frame verb."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast

import polars as pl
from distributed import Client

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.counts import refuse_counts
from polars_eval._jobs.job import Job, Verb
from polars_eval._statistics.summary import GroupSummary
from polars_eval._stored.summarize import SummaryRun
from polars_eval.distributed._cluster import local_client
from polars_eval.distributed._listing import Source, list_files
from polars_eval.distributed._partitions import Prepare, Reader
from polars_eval.distributed._refusals import check_row_by_row, distributable_job
from polars_eval.distributed._run import Run
from polars_eval.distributed._storage import retried
from polars_eval.distributed._tasks import Tasks

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
# A job, the reader of its partitions, and the function from its summary to the result.
_Work: TypeAlias = tuple[Job, Reader, Callable[[GroupSummary], R]]

_DOC = """Computes `pe.{name}` over Parquet files, on the workers of a Dask cluster.

Parameters
----------
source
    A glob, a folder, a list of files, or a PyArrow dataset. Folders named `key=value` become
    columns. The client and every worker must see the files at the same paths.
client
    A `distributed.Client`. Without one, worker processes are started on 127.0.0.1 and closed
    afterwards; a script then needs the guard `if __name__ == "__main__":`.
prepare
    A function from each partition's LazyFrame to the one to evaluate. A partition is a file or
    part of one, so the function must treat each row by itself, and alike on every call.
progress
    Whether to show progress on standard error.
**arguments
    The arguments of `pe.{name}`.

Returns
-------
What `pe.{name}` gives for all the rows.
"""


class ClusterVerb(Protocol[P, R_co]):
    """A verb that takes Parquet files and a Dask client in the place of a frame."""

    __name__: str

    def __call__(
        self,
        source: Source,
        client: Client | None = None,
        prepare: Prepare | None = None,
        progress: bool = True,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R_co: ...


def on_cluster(verb: Verb[P], **defaults: Any) -> ClusterVerb[P, pl.DataFrame]:
    """Makes the cluster's version of a verb. `defaults` override the verb's own defaults."""

    def prepare_job(reader: Reader, arguments: dict[str, Any]) -> _Work[pl.DataFrame]:
        job = distributable_job(verb._job, reader.schema, defaults | arguments)
        return job, reader, job.finish

    return cast(
        ClusterVerb[P, pl.DataFrame], _cluster_verb(verb, prepare_job, pl.DataFrame, defaults)
    )


def summarize_on_cluster(summarize: Callable[Concatenate[Any, P], R]) -> ClusterVerb[P, R]:
    """Makes the cluster's version of `summarize`, which returns a summary instead of a frame."""

    def prepare_job(reader: Reader, arguments: dict[str, Any]) -> _Work[Any]:
        given = inspect.signature(summarize).bind(None, **arguments)
        given.apply_defaults()
        _, *names = given.arguments
        shared: Any = {name: given.arguments[name] for name in names}
        own = [shared.pop(name) for name in ("metrics", "cluster", "approx_bins")]
        refuse_counts(shared.pop("counts"))
        check_row_by_row(arguments, reader.schema)
        run = SummaryRun(pl.LazyFrame(schema=reader.schema), shared, *own)
        return run.job, reader.followed_by(run.select), run.finish

    result = inspect.signature(summarize).return_annotation
    return cast(ClusterVerb[P, R], _cluster_verb(summarize, prepare_job, result, {}))


def _cluster_verb(
    verb: Any,
    prepare_job: Callable[[Reader, dict[str, Any]], _Work[R]],
    result: type[R],
    defaults: Mapping[str, Any],
) -> Any:
    """Builds the public function, with the verb's name and arguments and the cluster's help.

    `prepare_job` plans the work from the verb's arguments, before any worker is started.
    """

    def run(
        source: Source,
        client: Client | None = None,
        *,
        prepare: Prepare | None = None,
        progress: bool = True,
        **arguments: Any,
    ) -> R:
        if client is not None and (not isinstance(client, Client) or client.asynchronous):
            raise InputError(
                f"`client` must be a blocking Dask client, got {type(client).__name__}",
                "pass distributed.Client(address or cluster)",
            )
        files = retried(lambda: list_files(source))
        job, reader, finish = prepare_job(retried(lambda: Reader(files[0], prepare)), arguments)
        connection = local_client() if client is None else nullcontext(client)
        with connection as connected, Tasks(connected, progress) as tasks:
            return finish(Run(job, files, reader, tasks).summary())

    *own, _ = inspect.signature(run).parameters.values()
    _, *shared = inspect.signature(verb).parameters.values()
    shared = [p.replace(default=defaults.get(p.name, p.default)) for p in shared]
    run.__name__ = run.__qualname__ = verb.__name__
    run.__module__, run.__doc__ = "polars_eval.distributed", _DOC.format(name=verb.__name__)
    run.__dict__["__signature__"] = inspect.Signature(own + shared, return_annotation=result)
    return run
