"""Recognises and retries transient failures of the storage or the network.

Such a failure says nothing about the file that was being read.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_PAUSES = (0.1, 1.0, 4.0)  # seconds before each further attempt
# PyArrow raises a plain OSError both for a damaged file and for a failed request, and other
# filesystems have classes of their own. So only the words tell them apart.
_TRANSIENT = re.compile(
    r"time[d ]*out|connection|disconnected|broken ?pipe|network|no route to host|unavailable"
    r"|slow_? ?down|throttl|too many requests|internal_? ?(server )?(error|failure)"
    r"|input/output error|stale file handle|temporary failure",
    re.IGNORECASE,
)


class StorageError(OSError):
    """The storage failed to answer, so the same request may succeed later."""


@contextmanager
def storage_errors(path: str) -> Iterator[None]:
    """Raises `StorageError` if the storage fails while the block reads or lists this path."""
    try:
        yield
    except Exception as error:
        if not _is_transient(error, path):
            raise
        cause = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(".: ")
        raise StorageError(
            f"The storage failed {len(_PAUSES) + 1} times in a row, last at {path} ({cause}); "
            "check it and the network, and run again."
        ) from error


def _is_transient(error: Exception, path: str) -> bool:
    if isinstance(error, FileNotFoundError | PermissionError):
        return False
    words = type(error).__name__
    if isinstance(error, OSError):  # without the names of files, which could hold any word
        words += re.sub("'[^']*'", "", str(error).replace(path, ""))
    return isinstance(error, ConnectionError | TimeoutError) or bool(_TRANSIENT.search(words))


def retried(work: Callable[[], T]) -> T:
    """Does the work, and starts it again after a pause if the storage fails.

    Dask's own retries would also repeat work on a damaged file, and would not pause.
    """
    for pause in _PAUSES:
        try:
            return work()
        except StorageError:
            time.sleep(pause)
    return work()
