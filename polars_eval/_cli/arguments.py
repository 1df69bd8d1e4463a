"""The arguments of `polars-eval`."""

import argparse
import codecs
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from polars_eval._cli.gate import Requirement
from polars_eval._cli.output import FORMATS
from polars_eval._cli.reading import Request
from polars_eval._inputs.errors import InputError, did_you_mean

_EXIT_CODES = "Exit codes: 0 done, 1 a --require failed, 2 bad input, 3 unexpected failure."


@dataclass(frozen=True)
class Arguments:
    files: list[str]
    truth: str
    pred: list[str]
    by: list[str] = field(default_factory=list)
    weight: str | None = None
    metrics: list[str] = field(default_factory=list)
    positive: str | None = None
    threshold: float | None = None
    average: str | None = None
    require: list[Requirement] = field(default_factory=list)
    format: str = "table"
    html: Path | None = None
    text: list[str] = field(default_factory=list)
    decimal: str | None = None
    encoding: str | None = None

    @property
    def request(self) -> Request:
        return Request(
            self.truth, self.pred, self.by, self.weight, self.text, self.decimal, self.encoding
        )


def parse_arguments(argv: Sequence[str] | None) -> Arguments:
    given = vars(_parser().parse_args(argv))
    del given["command"]
    given["require"] = [Requirement.parse(text) for text in given.get("require", [])]
    arguments = Arguments(**given)
    for column in arguments.pred:
        if arguments.pred.count(column) > 1:
            raise InputError(f"--pred {column!r} is given twice; name each model once.")
    used = arguments.request.columns
    for column in arguments.text:
        if column not in used:
            raise InputError(
                f"--text {column!r} is not a column that the report uses."
                + did_you_mean(column, used)
            )
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="polars-eval", description="Evaluate predictions.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("polars-eval"))
    report = parser.add_subparsers(dest="command", required=True).add_parser(
        "report",
        help="print metrics per model and segment",
        description="Print metrics per model and segment, and check them against requirements.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    report.register("action", None, _Once)
    report.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Parquet, Arrow IPC, NDJSON, CSV or TSV, gzipped or not; a glob; or - for stdin",
    )

    add = report.add_argument_group("columns").add_argument
    add("--truth", metavar="COLUMN", required=True, help="the true values")
    add("--pred", metavar="COLUMN", required=True, action="append", help="a model; repeatable")
    add("--by", metavar="COLUMN", action="append", help="a row per value; repeatable")
    add("--weight", metavar="COLUMN", help="the weight of each row")

    add = report.add_argument_group("metrics").add_argument
    add(
        "--metrics",
        metavar="M1,M2",
        type=_names,
        action="extend",
        help="names, or regression, binary or multiclass (default: the preset that fits the data)",
    )
    add("--positive", metavar="LABEL", help="the positive class, unless it is 1 or true")
    add("--threshold", metavar="T", type=_number, help="positive when score > T (default: 0.5)")
    add("--average", metavar="HOW", help="over classes: macro, micro or weighted")
    add(
        "--require",
        metavar="CONDITION",
        action="append",
        help='exit with 1 unless every row meets it, as in "roc_auc>=0.8"; repeatable',
    )

    add = report.add_argument_group("output").add_argument
    add("--format", choices=list(FORMATS), help="of the report on stdout (default: table)")
    add(
        "--html",
        metavar="PATH",
        type=_page_path,
        help="also save the dashboard, as one offline page",
    )

    add = report.add_argument_group("reading text files").add_argument
    add("--text", metavar="COLUMN", action="append", help="keep as typed, NA too; repeatable")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", type=_encoding, help="such as cp1251 or shift_jis")
    return parser


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See polars-eval report --help.")


class _Once(argparse.Action):
    """Refuses a second value, where argparse would silently drop the first."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if hasattr(namespace, self.dest):
            raise argparse.ArgumentError(self, "can be given only once")
        setattr(namespace, self.dest, values)


def _names(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    if not names:
        raise argparse.ArgumentTypeError("expected names such as roc_auc,f1")
    return names


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise argparse.ArgumentTypeError(f"expected a number such as 0.3, got {text!r}")
    return number


def _page_path(text: str) -> Path:
    path = Path(text)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"{text!r} exists and is not a page; name an .html file")
    return path


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # codecs.lookup alone would accept hex and base64
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return codecs.lookup(name).name
