"""The parser of `polars-eval`, put together from its subcommands."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from polars_eval._cli.command import Command
from polars_eval._cli.commands import COMMANDS
from polars_eval._inputs.errors import InputError
from polars_eval._metrics.mechanism.declaration import BUILT_IN

_NAME = "polars-eval"


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parses the command line. Every option of the chosen command is set, whether given or not."""
    options, unknown = _parser().parse_known_args(argv)
    if unknown:
        raise _misuse(f"unrecognized arguments: {' '.join(unknown)}", f"{_NAME} {options.command}")
    return options


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog=_NAME, description="Evaluate predictions.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("polars-eval"))
    commands = parser.add_subparsers(dest="command", required=True)
    for command in COMMANDS.values():
        own = commands.add_parser(
            command.name,
            help=command.summary,
            description=command.summary,
            epilog=_epilog(command),
            allow_abbrev=False,
        )
        own.register("action", None, _Once)
        command.add_options(own)
    return parser


def _epilog(command: Command) -> str:
    gate = f"1 {command.fails_when}, " if command.fails_when else ""
    return (
        f"Exit codes: 0 done, {gate}2 bad input, 3 unexpected failure. "
        f"Metrics: {', '.join(sorted(BUILT_IN))}."
    )


def _misuse(message: str, program: str) -> InputError:
    return InputError(f"{message}. See {program} --help.")


class _Parser(argparse.ArgumentParser):
    """A parser that raises an `InputError`, where argparse would print its usage and exit."""

    def error(self, message: str) -> NoReturn:
        raise _misuse(message, self.prog)


class _Once(argparse.Action):
    """Refuses a second value, where argparse would silently drop the first."""

    _is_given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if self._is_given:
            raise argparse.ArgumentError(self, "can be given only once")
        self._is_given = True
        setattr(namespace, self.dest, values)
