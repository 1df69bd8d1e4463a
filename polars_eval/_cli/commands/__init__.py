"""The subcommands. Each is a module that defines one `Command`."""

from polars_eval._cli.commands.compare import COMPARE
from polars_eval._cli.commands.report import REPORT

COMMANDS = {command.name: command for command in (REPORT, COMPARE)}
