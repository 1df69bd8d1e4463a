"""Progress bars, and Ctrl-C in long runs."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")
_PATIENCE = 2.0  # seconds
_next_look = 0.0


class Progress:
    """Steps nest: each takes an equal share of the step around it."""

    def __init__(self, show: Callable[[float], object]) -> None:
        self._show = show
        self._done, self._size = 0.0, 1.0

    def advance(self, share: float) -> None:
        self._move_to(self._done + share * self._size)

    def over(self, steps: Sequence[T]) -> Iterator[T]:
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
    """Appears only when a run turns out to be long."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with counter(title, 1.0, bar_format=layout, delay=_PATIENCE) as bar:
        yield Progress(lambda done: bar.update(done - bar.n))


def counter(title: str, total: float, **style: Any) -> "tqdm[Any]":
    """A bar on standard error. In a log, where a long run would look dead, it moves less often."""
    from tqdm import tqdm  # slow to import

    return tqdm(
        desc=title, total=total, leave=False, mininterval=0.1 if is_watched() else 10, **style
    )


def is_watched() -> bool:
    """A notebook's standard error is no terminal, yet someone is watching."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def stop_if_interrupted() -> None:
    """Ctrl-C does not reach the thread of a lazy query, but there any Polars query raises it."""
    global _next_look
    if time.monotonic() > _next_look:
        _next_look = time.monotonic() + 0.2
        pl.select(pl.lit(0) + 1)
