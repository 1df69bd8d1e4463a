"""What a subcommand is given, and what it gives back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Context:
    """A folder that is removed however the run ends, and a way to tell the user something."""

    scratch: Path
    note: Callable[[str], None]


@dataclass(frozen=True)
class Failure:
    """What failed a gate, such as a condition for one row, and why."""

    subject: str
    reason: str


@dataclass(frozen=True)
class CommandResult:
    """The rows to print, if any. A gate adds its `failures`, and what it has `checked`."""

    rows: pl.DataFrame | None = None
    failures: Sequence[Failure] = ()
    checked: str | None = None


@dataclass(frozen=True)
class Command:
    """`run` neither prints nor exits. A command that gives rows must add `--format`."""

    name: str
    summary: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[Namespace, Context], CommandResult]
    fails_when: str | None = None
