"""Stopping at once on Ctrl-C or a termination signal, and still cleaning up."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NoReturn, TypeVar

T = TypeVar("T")

_TERMINATING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class Stopped(KeyboardInterrupt):
    """Raised for a termination signal, so that it is handled as Ctrl-C is."""

    def __init__(self, by: signal.Signals) -> None:
        self.by = by


@contextmanager
def signals_as_errors() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP raise `Stopped` within the block.

    A signal that already has a handler, or is ignored as under `nohup`, is left as it is.
    """

    def stop(number: int, _: object) -> NoReturn:
        raise Stopped(signal.Signals(number))

    is_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in _TERMINATING if is_main and signal.getsignal(each) is signal.SIG_DFL]
    for each in caught:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


def interruptibly(work: Callable[[], T]) -> T:
    """Runs `work` in a thread and returns its result, so that a signal can interrupt the wait.

    Python handles no signal while its main thread is inside Polars.
    """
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


def exit_by_signal(ending: signal.Signals) -> None:
    """Ends the process by this signal, since only then does a POSIX shell stop its script.

    On Windows it returns: there the signal would exit with 3, which is our code for a crash.
    """
    if sys.platform != "win32":
        signal.signal(ending, signal.SIG_DFL)
        signal.raise_signal(ending)
