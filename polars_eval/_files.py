"""Replaces a file atomically: a reader sees either the old file or the whole new one."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

_drafts: set[Path] = set()


def write_atomically(path: str | os.PathLike[str], make_content: Callable[[], bytes]) -> None:
    """Writes the content to a temporary file beside `path`, then renames that file to `path`.

    If `path` is a symbolic link, the link stays and its target is replaced. An existing file keeps
    its permissions.
    """
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder; create it first", str(target.parent))
    # No glob of the finished files matches this name, so a reader never meets half a file.
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    _drafts.add(draft)
    try:
        content = make_content()  # first, so that a killed process seldom leaves a draft
        draft.touch(0o600 if target.is_file() else 0o666)  # the old file may be private
        draft.write_bytes(content)
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def remove_drafts() -> None:
    """Deletes the temporary files that other threads are still writing, before a forced exit."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)
