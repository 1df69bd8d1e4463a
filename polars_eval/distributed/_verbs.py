"""Makes the cluster's version of a frame verb."""

import inspect
from contextlib import nullcontext
from typing import Any, ParamSpec, Protocol, cast

import polars as pl
from distributed import Client

from polars_eval._inputs.errors import InputError
from polars_eval._jobs.job import Verb
from polars_eval.distributed._cluster import local_client
from polars_eval.distributed._listing import Source, list_files
from polars_eval.distributed._partitions import Prepare, Reader
from polars_eval.distributed._refusals import distributable_job
from polars_eval.distributed._run import Run
from polars_eval.distributed._tasks import Tasks

P = ParamSpec("P")

_DOC = """`pe.{name}` of Parquet files, computed by the workers of a Dask cluster.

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
    Those of `pe.{name}`.

Returns
-------
The DataFrame that `pe.{name}` gives for all the rows.
"""


class ClusterVerb(Protocol[P]):
    __name__: str

    def __call__(
        self,
        source: Source,
        client: Client | None = None,
        prepare: Prepare | None = None,
        progress: bool = True,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> pl.DataFrame: ...


def on_cluster(verb: Verb[P], **defaults: Any) -> ClusterVerb[P]:
    """`defaults` are those that differ from the verb's own."""

    def run(
        source: Source,
        client: Client | None = None,
        *,
        prepare: Prepare | None = None,
        progress: bool = True,
        **arguments: Any,
    ) -> pl.DataFrame:
        if client is not None and (not isinstance(client, Client) or client.asynchronous):
            raise InputError(
                f"`client` must be a blocking Dask client, got {type(client).__name__}; "
                "pass distributed.Client(address or cluster)."
            )
        files = list_files(source)
        reader = Reader(files[0], prepare)
        job = distributable_job(verb._job, reader.schema, defaults | arguments)
        connection = local_client() if client is None else nullcontext(client)
        with connection as connected, Tasks(connected, progress) as tasks:
            return Run(job, files, reader, tasks).result()

    *own, _ = inspect.signature(run).parameters.values()
    _, *shared = inspect.signature(verb).parameters.values()
    shared = [p.replace(default=defaults.get(p.name, p.default)) for p in shared]
    run.__name__ = run.__qualname__ = verb.__name__
    run.__module__, run.__doc__ = "polars_eval.distributed", _DOC.format(name=verb.__name__)
    run.__dict__["__signature__"] = inspect.Signature(own + shared, return_annotation=pl.DataFrame)
    return cast(ClusterVerb[P], run)
