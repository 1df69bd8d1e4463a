"""Running many fits: side by side in threads, under a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from polars_eval._fitting.estimators import callers_settings
from polars_eval._inputs.arguments import is_integer
from polars_eval._inputs.errors import InputError
from polars_eval._progress import counter, is_watched

F = TypeVar("F")
R = TypeVar("R")

_QUEUED_PER_THREAD = 8  # chosen to keep threads busy behind a slow fit, yet few results waiting


def run_fits(
    run: Callable[[F], R], fits: Sequence[F], n_jobs: int, title: str, progress: bool
) -> Generator[R, None, None]:
    """Runs the fits, and yields their results in order.

    After a failure, the fits that have not begun are cancelled.
    """
    if not is_integer(n_jobs) or not (n_jobs > 0 or n_jobs == -1):
        raise InputError(f"n_jobs={n_jobs!r} is not a count", "pass 1 or more, or -1 for all cores")
    threads = n_jobs if n_jobs > 0 else os.cpu_count() or 1
    results = map(run, fits) if threads == 1 else _in_threads(run, fits, threads)
    if not (progress and is_watched()):
        yield from results
        return
    with counter(title, len(fits), unit="fit") as bar:
        for result in results:
            yield result
            bar.update()


def _in_threads(run: Callable[[F], R], fits: Sequence[F], threads: int) -> Iterator[R]:
    settings = callers_settings()

    def run_in_worker(fit: F) -> R:
        with settings():
            return run(fit)

    pool = ThreadPoolExecutor(threads)
    queued: deque[Future[R]] = deque()
    try:
        for fit in fits:
            queued.append(pool.submit(run_in_worker, fit))
            if len(queued) > threads * _QUEUED_PER_THREAD:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
