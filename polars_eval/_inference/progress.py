"""A progress bar that appears only when a run turns out to be long."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_PATIENCE = 2.0  # seconds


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
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1.0, bar_format=layout, delay=_PATIENCE, leave=False) as bar:
        yield Progress(lambda done: bar.update(done - bar.n))
