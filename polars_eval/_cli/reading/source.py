"""One input file, uncompressed and ready to be read more than once."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TextIO

from polars_eval._cli.reading.status import Status
from polars_eval._inputs.errors import InputError

_GZIP = b"\x1f\x8b"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_MB = 1 << 20
_ALWAYS_UNPACKED = 256 * _MB
_GREATEST_EXPANSION = 200

LONGEST_LINE = 32 * _MB


@dataclass
class Source:
    """A file on disk, with a folder for rewritten copies and ways to tell the user something.

    Its reader adds to `heeded` the options for text files that apply to it.
    """

    path: Path
    scratch: Path
    note: Callable[[str], None]
    status: Status
    heeded: set[str] = field(default_factory=set)

    def unpack(self, is_stdin: bool) -> None:
        """Points `path` at a plain file: it copies standard input or a pipe, and unzips gzip."""
        if is_stdin:
            if sys.stdin is None:
                raise InputError("standard input is closed.")
            self._copy(sys.stdin.buffer)
        elif not self.path.is_file():  # a pipe can be read only once
            with self.path.open("rb") as pipe:
                self._copy(pipe)
        if self.head().startswith(_GZIP):
            self._unzip()

    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4096)

    def scratch_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "copy"

    def encoding(self) -> str:
        """Detects the encoding: UTF-16 if marked so, else UTF-8 if valid, else Windows-1252.

        All of the file is checked, since among rows of numbers the first accent can come anywhere.
        A detector such as chardet would judge by the start, or else hold the whole file.
        """
        if self.head().startswith(_UTF_16):
            return "utf-16"
        try:
            with self.open_text("utf-8") as file:
                while file.read(_MB):
                    pass
        except UnicodeDecodeError:
            self.note("not UTF-8, so read as Windows-1252; name another with --encoding.")
            return "cp1252"
        return "utf-8"

    def check_line_lengths(self) -> None:
        """Refuses a very long line, since readers hold a line in memory several times over."""
        length = 0
        with self.open_bytes() as file:
            while block := file.read(_MB):
                length = 0 if b"\n" in block or b"\r" in block else length + len(block)
                if length >= LONGEST_LINE:
                    raise InputError(
                        f"a line is longer than {LONGEST_LINE // _MB} MB. "
                        "Write one row per line, and leave out very long fields."
                    )

    def open_bytes(self) -> BinaryIO:
        """Opens the file, and lets the status line follow how far it has been read."""
        self.status.file = self.path.open("rb")
        return self.status.file

    def open_text(self, encoding: str) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), "utf-8-sig" if encoding == "utf-8" else encoding)

    def _copy(self, content: BinaryIO) -> None:
        self.path = self.scratch_file()
        with self.path.open("wb") as copy:
            shutil.copyfileobj(content, copy)

    def _unzip(self) -> None:
        """Unzips to a scratch file, and refuses a file that expands implausibly far."""
        path = self.scratch_file()
        with self.open_bytes() as packed, gzip.open(packed) as content, path.open("wb") as copy:
            while copy.write(content.read(_MB)):
                if copy.tell() > max(_ALWAYS_UNPACKED, _GREATEST_EXPANSION * packed.tell()):
                    raise InputError(
                        f"it unpacks to over {_ALWAYS_UNPACKED // _MB} MB and over "
                        f"{_GREATEST_EXPANSION} times its size, as one repeated row would. "
                        "If that is right, unpack it first with gunzip."
                    )
        self.path = path
