"""Stopping at once on Ctrl-C or a termination signal, and still cleaning up."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NoReturn, TypeVar

T = TypeVar("T")

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class Stopped(KeyboardInterrupt):
    """Ctrl-C by another signal."""

    def __init__(self, by: signal.Signals) -> None:
        self.by = by


@contextmanager
def endings_as_errors() -> Iterator[None]:
    """Signals that would kill the process raise `Stopped`. One that `nohup` ignores stays so."""

    def stop(number: int, _: object) -> NoReturn:
        raise Stopped(signal.Signals(number))

    is_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in _ENDINGS if is_main and signal.getsignal(each) is signal.SIG_DFL]
    for each in caught:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


def interruptibly(work: Callable[[], T]) -> T:
    """In a thread, since Python handles no signal while its main thread is inside Polars."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # a wait without end cannot be interrupted on Windows
    return result.result()


def die_of(ending: signal.Signals) -> None:
    """End the process by this signal, since only then does a POSIX shell stop its script.

    On Windows it returns: there the signal would exit with 3, which is our code for a crash.
    """
    if sys.platform != "win32":
        signal.signal(ending, signal.SIG_DFL)
        signal.raise_signal(ending)
