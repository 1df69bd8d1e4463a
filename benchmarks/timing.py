"""Times several ways to do one job, in the same run."""

from collections.abc import Callable
from time import perf_counter

REPEATS = 5
_PATIENCE = 10.0  # seconds that a slow job may use over its repeats


def best_times(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy moment on the machine slows them alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(REPEATS):
        for job, taken in zip(jobs, times, strict=True):
            if sum(taken) < _PATIENCE:
                start = perf_counter()
                job()
                taken.append(perf_counter() - start)
    return [min(taken) for taken in times]
