"""Run the command, and turn whatever happens into output and an exit code."""

import io
import os
import sys
import traceback
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TextIO

import polars as pl

from polars_eval._cli.arguments import parse_arguments
from polars_eval._cli.evaluate import evaluate
from polars_eval._cli.gate import failures
from polars_eval._cli.output import FORMATS
from polars_eval._inputs.errors import InputError


class Exit(IntEnum):
    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CRASHED = 3


def main(argv: Sequence[str] | None = None) -> int:
    """Run `polars-eval` with these arguments, by default the process's, and return its code."""
    try:
        return _run(argv)
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        _tell(["error: " + str(error).partition("\n")[0]])
        return Exit.BAD_INPUT
    except (Exception, pl.exceptions.PanicException):
        # Left alone, Python would exit with 1, which says that the model was judged.
        _tell([traceback.format_exc(), "error: unexpected failure; the model was not judged."])
        return Exit.CRASHED


def _run(argv: Sequence[str] | None) -> Exit:
    arguments = parse_arguments(argv)
    notes: list[str] = []  # held back, so that an error is the only line
    report = evaluate(arguments, notes.append)
    results = FORMATS[arguments.format](report)
    failed = failures(report, arguments.require)

    _tell(f"note: {note}" for note in notes)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    _write(sys.stdout, results)
    _tell(f"failed: {failure}" for failure in failed)
    if arguments.require and not failed:
        _tell([f"passed: {', '.join(map(str, arguments.require))}"])
    return Exit.GATE_FAILED if failed else Exit.OK


def _tell(lines: Iterable[str]) -> None:
    _write(sys.stderr, "".join(f"{line}\n" for line in lines))


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Python flushes again on its way out; a second failure would replace the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):  # as after `| head`
            raise
