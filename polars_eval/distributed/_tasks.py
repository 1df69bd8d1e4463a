"""Builds Dask graphs, runs them with a progress bar, and leaves nothing behind on the cluster."""
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar
from uuid import uuid4

import polars as pl
from dask.sizeof import sizeof
from distributed import Client, Future, as_completed

from polars_eval._progress import counter
from polars_eval.distributed._storage import retried

T = TypeVar("T")
Key: TypeAlias = tuple[str, int]
Kept: TypeAlias = "Future[Any]"  # a result that stays on the workers
Task: TypeAlias = "Key | Kept"

_MERGED_AT_ONCE = 8

# Dask would take any frame for a few bytes: free to move, and never worth spilling to disk.
sizeof.register(pl.DataFrame, lambda frame: int(frame.estimated_size()))


@dataclass(frozen=True, eq=False)
class _Call:
    """A function with its constants, wrapped so that Dask neither hashes them nor looks for keys.

    Calling it retries after a transient failure of the storage.
    """

    key: Key
    function: Callable[..., Any]
    constants: dict[str, Any]

    def __call__(self, *inputs: Any) -> Any:
        return retried(lambda: self.function(*inputs, **self.constants))

    def __dask_tokenize__(self) -> Key:
        return self.key


class Tasks:
    """Collects tasks into a Dask graph, which `keep` or `fetch` then runs.

    As a context manager, it releases all its results from the workers on exit.
    """

    def __init__(self, client: Client, progress: bool) -> None:
        self._client, self._progress = client, progress
        self._graph: dict[Key, tuple[Any, ...]] = {}
        self._kept: list[Kept] = []
        self._token = uuid4().hex

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for future in self._kept:
            future.release()

    def add(self, function: Callable[..., Any], /, *inputs: Task, **constants: Any) -> Key:
        """Adds the task `function(*results of the inputs, **constants)`, and returns its key."""
        # No key is used twice, so Dask never answers with the result of an earlier file.
        key = f"{function.__name__.strip('_')}-{self._token}", len(self._graph)
        self._graph[key] = _Call(key, function, constants), *inputs
        return key

    def tree(self, merge: Callable[..., Any], parts: Sequence[Task], **constants: Any) -> Task:
        """Adds tasks that merge a few parts at a time until one is left, and returns that one."""
        while len(parts) > 1:
            parts = [self.add(merge, *few, **constants) for few in batched(parts, _MERGED_AT_ONCE)]
        return parts[0]

    def keep(self, title: str, results: Sequence[Task], steps: Sequence[Task]) -> list[Kept]:
        """Runs the tasks that were added, and keeps the results on the workers.

        The progress bar counts the `steps`. Raises the first error that one of them meets.
        """
        wanted = list(dict.fromkeys([*results, *steps]))
        running = dict(zip(wanted, self._client.get(self._graph, wanted, sync=False), strict=True))
        self._graph, self._token = {}, uuid4().hex
        self._kept += running.values()
        kept = [running[result] for result in results]
        counted = {running[step] for step in steps}
        only_counted = counted.difference(kept)
        with counter(title, len(counted), disable=not self._progress) as bar:
            for future in as_completed(running.values(), loop=self._client.loop):
                if future.status in ("error", "cancelled"):
                    future.result()  # raises
                bar.update(future in counted)
                if future in only_counted:
                    future.release()
        return kept

    def fetch(self, title: str, results: Sequence[Task], steps: Sequence[Task]) -> list[Any]:
        """Runs the tasks as `keep` does, and brings the results to the client."""
        return list(self._client.gather(self.keep(title, results, steps)))


def batched(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
