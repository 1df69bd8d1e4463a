"""One input file, uncompressed and ready to be read more than once."""

import codecs
import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO

STDIN = "-"

_GZIP = b"\x1f\x8b"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass
class Source:
    """A file on disk, with a folder for rewritten copies and a way to tell the user something."""

    path: Path
    scratch: Path
    note: Callable[[str], None]

    @classmethod
    def unpack(cls, name: str, scratch: Path, note: Callable[[str], None]) -> "Source":
        source = cls(Path(name).absolute(), scratch, lambda text: note(f"{name}: {text}"))
        if name == STDIN:
            source._replace_with(sys.stdin.buffer)
        elif not source.path.is_file():  # a pipe can be read only once
            with source.path.open("rb") as pipe:
                source._replace_with(pipe)
        if source.head().startswith(_GZIP):
            with gzip.open(source.path) as unzipped:
                source._replace_with(unzipped)
        return source

    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4096)

    def scratch_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "copy"

    def encoding(self) -> str:
        """UTF-16 if marked so, else UTF-8 if all of the file is valid as that, else Windows'."""
        if self.head().startswith(_UTF_16):
            return "utf-16"
        try:
            with self.open_text("utf-8") as file:
                while file.read(1 << 20):
                    pass
        except UnicodeDecodeError:
            self.note("not UTF-8, so read as Windows-1252; name another with --encoding.")
            return "cp1252"
        return "utf-8"

    def open_text(self, encoding: str) -> TextIO:
        return self.path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding)

    def _replace_with(self, content: IO[bytes] | gzip.GzipFile) -> None:
        self.path = self.scratch_file()
        with self.path.open("wb") as copy:
            shutil.copyfileobj(content, copy)
