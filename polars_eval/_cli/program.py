"""Run the command, and turn whatever happens into output and an exit code."""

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
from polars_eval._cli.signals import Stopped, die_of, endings_as_errors, interruptibly
from polars_eval._cli.streams import print_result, tell
from polars_eval._files import remove_drafts
from polars_eval._inputs.errors import InputError
from polars_eval._messages import (
    Audience,
    addressing,
)
from polars_eval._metrics.mechanism.declaration import BUILT_IN
from polars_eval._progress import is_watched


class Exit(IntEnum):
    OK = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    CRASHED = 3


def main(argv: Sequence[str] | None = None) -> int:
    """Run `polars-eval` with these arguments, by default the process's, and return its code."""
    try:
        with endings_as_errors():
            return _run(argv)
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        tell(["error: " + str(error).partition("\n")[0]])
        return Exit.BAD_INPUT
    except KeyboardInterrupt as stop:
        ending = stop.by if isinstance(stop, Stopped) else signal.SIGINT
        fresh_line = [""] if is_watched() else []  # after the progress line, or the echoed ^C
        tell([*fresh_line, f"error: stopped by {ending.name}; the model was not judged."])
        remove_drafts()
        die_of(ending)
        return 128 + ending
    except (Exception, pl.exceptions.PanicException):
        # Left alone, Python would exit with 1, which says that the model was judged.
        tell(traceback.format_exc().split("\n"))
        tell(["error: unexpected failure; the model was not judged."])
        return Exit.CRASHED


def _run(argv: Sequence[str] | None) -> Exit:
    options = parse_arguments(argv)
    notes: list[str] = []  # held back, so that an error is the only line
    with (
        TemporaryDirectory(prefix="polars-eval-", ignore_cleanup_errors=True) as scratch,
        warnings.catch_warnings(record=True, action="default", category=UserWarning) as warned,
    ):
        outcome = interruptibly(lambda: _outcome(options, Context(Path(scratch), notes.append)))
    notes += [str(warning.message) for warning in warned]
    tell(f"note: {note}" for note in notes)
    if outcome.rows is not None:
        print_result(FORMATS[options.format](outcome.rows))
    tell(f"failed: {failure.subject}: {failure.reason}" for failure in outcome.failures)
    if outcome.checked and not outcome.failures:
        tell([f"passed: {outcome.checked}"])
    return Exit.GATE_FAILED if outcome.failures else Exit.OK


def _outcome(options: Namespace, context: Context) -> CommandResult:
    """Runs the command, with errors and notes that advise only what can be typed there."""
    # A metric's own options go within --metrics. `classes` cannot, since labels are not typed so.
    of_metrics = {name for each in BUILT_IN.values() for name in each.options} - {"classes"}
    # The options of summarize are flags to monitor's reader too, though monitor does not take them.
    flags = frozenset({*vars(options), "positive", "threshold", "average"})
    with addressing(Audience("shell", flags | of_metrics, flags)):
        return COMMANDS[options.command].run(options, context)
