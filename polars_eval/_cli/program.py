"""Runs the command, and turns whatever happens into output and an exit code."""

import signal
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from polars_eval._cli.arguments import parse_arguments
from polars_eval._cli.command import CommandResult, Context
from polars_eval._cli.commands import COMMANDS
from polars_eval._cli.output import FORMATS
from polars_eval._cli.signals import Stopped, exit_by_signal, interruptibly, signals_as_errors
from polars_eval._cli.streams import print_result, tell
from polars_eval._files import remove_drafts
from polars_eval._inputs.errors import InputError
from polars_eval._messages import Audience, addressing
from polars_eval._metrics.mechanism.declaration import BUILT_IN
from polars_eval._progress import is_watched


class Exit(IntEnum):
    """The exit codes of `polars-eval`."""

    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CRASHED = 3


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `polars-eval` with these arguments, by default the process's; returns the exit code."""
    try:
        with signals_as_errors():
            return _run(argv)
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        tell(["error: " + str(error).partition("\n")[0]])
        return Exit.BAD_INPUT
    except KeyboardInterrupt as stop:
        ending = stop.by if isinstance(stop, Stopped) else signal.SIGINT
        fresh_line = [""] if is_watched() else []  # after the progress line, or the echoed ^C
        tell([*fresh_line, f"error: stopped by {ending.name}; the model was not judged."])
        remove_drafts()
        exit_by_signal(ending)
        return 128 + ending
    except (Exception, pl.exceptions.PanicException):
        # Left alone, Python would exit with 1, which says that the model was judged.
        tell(traceback.format_exc().split("\n"))
        tell(["error: unexpected failure; the model was not judged."])
        return Exit.CRASHED


def _run(argv: Sequence[str] | None) -> Exit:
    """Parses the arguments, runs the command, and prints its notes, its rows and its verdict."""
    options = parse_arguments(argv)
    notes: list[str] = []  # held back, so that an error is the only line
    with (
        TemporaryDirectory(prefix="polars-eval-", ignore_cleanup_errors=True) as scratch,
        warnings.catch_warnings(record=True, action="default", category=UserWarning) as warned,
    ):
        outcome = interruptibly(lambda: _run_command(options, Context(Path(scratch), notes.append)))
    notes += [str(warning.message) for warning in warned]
    tell(f"note: {note}" for note in notes)
    if outcome.rows is not None:
        print_result(FORMATS[options.format](outcome.rows))
    tell(f"failed: {failure.subject}: {failure.reason}" for failure in outcome.failures)
    tell(f"not judged: {each.subject}: {each.reason}" for each in outcome.unjudged)
    if outcome.checked and not outcome.failures:
        tell([f"passed: {outcome.checked}"])
    return Exit.GATE_FAILED if outcome.failures else Exit.OK


def _run_command(options: Namespace, context: Context) -> CommandResult:
    """Runs the command, with errors and notes that advise only what can be typed there."""
    # A metric's own options can be typed within --metrics, except `classes`, which holds labels.
    metric_options = {name for each in BUILT_IN.values() for name in each.options} - {"classes"}
    # Someone who runs monitor knows these options of summarize as flags, though monitor lacks them.
    flags = frozenset({*vars(options), "positive", "threshold", "average"})
    with addressing(Audience("shell", flags | metric_options, flags)):
        return COMMANDS[options.command].run(options, context)
