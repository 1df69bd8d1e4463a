"""Standard output and standard error, which may be closed, full or a broken pipe."""

import errno
import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from polars_eval._tables.cells import printable


def print_result(text: str) -> None:
    """Writes all the text to standard output in UTF-8, or raises an `OSError`.

    It is no error if the reader closes the pipe early, as `head` does.
    """
    stream = sys.stdout
    if stream is None:
        raise OSError("standard output is closed.")
    try:
        if isinstance(stream, io.TextIOWrapper):
            # Unbuffered, the text layer would drop whatever a short write leaves over.
            rest = memoryview(text.replace("\n", os.linesep).encode())
            while rest:
                rest = rest[stream.buffer.write(rest) :]
        else:
            stream.write(text)
        stream.flush()
    except OSError as error:
        _abandon(stream)
        if error.errno != errno.EPIPE and (sys.platform, error.errno) != ("win32", errno.EINVAL):
            raise OSError(f"the output is incomplete: {error.strerror}.") from error


def tell(lines: Iterable[str]) -> None:
    """Writes lines to standard error, with their control codes spelt out.

    A failure to write is ignored, since the exit code still says what happened.
    """
    if sys.stderr is not None:
        try:
            sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))
            sys.stderr.flush()
        except OSError:
            _abandon(sys.stderr)


def _abandon(stream: TextIO) -> None:
    """Redirects a stream that has failed to the null device.

    Python flushes it again on exit, and a second failure would replace the exit code.
    """
    with suppress(io.UnsupportedOperation):
        descriptor = stream.fileno()
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
