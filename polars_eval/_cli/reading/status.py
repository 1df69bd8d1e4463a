"""A line on the terminal that shows how a long read is going."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from polars_eval._progress import counter, is_watched
from polars_eval._tables.cells import printable

_PATIENCE = 2.0  # seconds


@dataclass
class Status:
    """The name of the file being read, and its open handle if Python, not Polars, is reading."""

    name: str = ""
    file: BinaryIO | None = None

    def __str__(self) -> str:
        text = f"reading {printable(self.name)}"
        if file := self.file:
            with suppress(OSError, ValueError, ZeroDivisionError):  # closed, a pipe, or empty
                done = os.lseek(file.fileno(), 0, os.SEEK_CUR) / os.fstat(file.fileno()).st_size
                return f"{text}, {done:.0%} of this pass"
        return text


@contextmanager
def status_line() -> Iterator[Status]:
    """Shows the yielded status on a terminal, once the block has run for `_PATIENCE` seconds.

    A thread keeps the clock going while Polars works.
    """
    status, finished = Status(), threading.Event()

    def show() -> None:
        if not finished.wait(_PATIENCE):
            with counter(str(status), 1, bar_format="{desc} [{elapsed}]") as line:
                while not finished.wait(0.5):
                    line.set_description_str(str(status))

    if not is_watched():
        yield status
        return
    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield status
    finally:
        finished.set()
        thread.join()
