"""The subcommands. Each is a module that defines one `Command`."""

from polars_eval._cli.commands.compare import COMPARE
from polars_eval._cli.commands.monitor import MONITOR
from polars_eval._cli.commands.report import REPORT
from polars_eval._cli.commands.summarize import SUMMARIZE

COMMANDS = {command.name: command for command in (REPORT, COMPARE, SUMMARIZE, MONITOR)}
