"""The cluster that a verb starts when it is given no client."""
# mypy: allow-untyped-calls

from collections.abc import Iterator
from contextlib import contextmanager

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

# Polars spreads one task over many cores, and each further process costs start-up time.
_MOST_WORKERS = 4


@contextmanager
def local_client(n_workers: int = min(CPU_COUNT, _MOST_WORKERS)) -> Iterator[Client]:
    """Starts workers on this machine, which listen on 127.0.0.1 only, and yields their client."""
    try:
        cluster = LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Even without a dashboard the scheduler serves health checks, by default on port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
    except RuntimeError as error:
        raise RuntimeError(
            "The local workers did not start. Each imports the running script, so put the call "
            'under `if __name__ == "__main__":`.'
        ) from error
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client
