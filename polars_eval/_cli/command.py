"""What a subcommand is given, and what it gives back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Context:
    """What a running command may use besides its options.

    `scratch` is a folder that is removed however the run ends. `note` takes a note for the user.
    """

    scratch: Path
    note: Callable[[str], None]


@dataclass(frozen=True)
class Failure:
    """One failure of a gate: what failed, such as a condition for one row, and why."""

    subject: str
    reason: str


@dataclass(frozen=True)
class CommandResult:
    """The rows that a command prints, if any, and the outcome of its gate.

    `checked` says what the gate tested, and is printed if there are no `failures`. `unjudged`
    lists what it could not test, and why.
    """

    rows: pl.DataFrame | None = None
    failures: Sequence[Failure] = ()
    checked: str | None = None
    unjudged: Sequence[Failure] = ()


@dataclass(frozen=True)
class Command:
    """A subcommand of `polars-eval`.

    `run` neither prints nor exits. If it returns rows, `add_options` must add `--format`. For a
    gate, `fails_when` tells the help when the exit code is 1.
    """

    name: str
    summary: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[Namespace, Context], CommandResult]
    fails_when: str | None = None
