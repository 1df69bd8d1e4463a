"""Progress bars, and a way for long computations to notice Ctrl-C."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")
_PATIENCE = 2.0  # seconds that a run may take before its bar appears
_next_interrupt_check = 0.0


class Progress:
    """Tracks the finished share of a run, from 0 to 1, and passes each update to `show`.

    Steps nest: each takes an equal share of the step around it.
    """

    def __init__(self, show: Callable[[float], object]) -> None:
        self._show = show
        self._done, self._size = 0.0, 1.0

    def advance(self, share: float) -> None:
        """Records that a further `share` of the current step is done."""
        self._move_to(self._done + share * self._size)

    def over(self, steps: Sequence[T]) -> Iterator[T]:
        """Yields the steps, giving each an equal share of the current step."""
        start, size = self._done, self._size
        for finished, step in enumerate(steps, 1):
            self._size = size / len(steps)
            yield step
            self._move_to(start + size * finished / len(steps))
        self._size = size

    def _move_to(self, done: float) -> None:
        self._done = done
        self._show(min(done, 1.0))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Provides a `Progress` whose bar appears only if the run turns out to be long."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with counter(title, 1.0, bar_format=layout, delay=_PATIENCE) as bar:
        yield Progress(lambda done: bar.update(done - bar.n))


def counter(title: str, total: float, **style: Any) -> "tqdm[Any]":
    """Makes a tqdm bar on standard error.

    The bar is also written to logs, where a silent run would look dead, but less often.
    """
    from tqdm import tqdm  # slow to import

    return tqdm(
        desc=title, total=total, leave=False, mininterval=0.1 if is_watched() else 10, **style
    )


def is_watched() -> bool:
    """Whether someone is likely to see standard error live: in a terminal or a notebook."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def stop_if_interrupted() -> None:
    """Raises KeyboardInterrupt if Ctrl-C was pressed during a lazy query.

    Python does not deliver the signal to the thread that runs a lazy query, but any Polars query on
    that thread raises it. So this runs a trivial query, at most five times a second.
    """
    global _next_interrupt_check
    if time.monotonic() > _next_interrupt_check:
        _next_interrupt_check = time.monotonic() + 0.2
        pl.select(pl.lit(0) + 1)
