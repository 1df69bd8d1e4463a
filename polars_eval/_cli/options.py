"""Options that several subcommands share, and the types of their values."""

import codecs
import math
import re
import unicodedata
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from pathlib import Path

from polars_eval._cli.metrics import parse_metrics
from polars_eval._cli.output import FORMATS
from polars_eval._jobs.metric_set import PRESETS


def add_predictions(parser: ArgumentParser, *, per: bool = False) -> None:
    """Adds the options that `read_predictions` reads, and `--per` if the command takes it."""
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Parquet, Arrow IPC, NDJSON, CSV or TSV, gzipped or not; a glob; or - for stdin",
    )

    columns = parser.add_argument_group("columns")
    columns.add_argument(
        "--truth", metavar="COLUMN", help="the true values, if a metric needs them"
    )
    add = columns.add_mutually_exclusive_group(required=True).add_argument
    add("--pred", metavar="COLUMN", action="append", default=[], help="a model; repeatable")
    add(
        "--class-probability",
        metavar="LABEL=COLUMN",
        type=_class_and_column,
        action="append",
        default=[],
        help="one model with a column per class; repeat it for each class",
    )
    add(
        "--quantile",
        metavar="LEVEL=COLUMN",
        type=_level_and_column,
        action="append",
        default=[],
        help="one model with a column per quantile, as in 0.9=q90; repeat it for each level",
    )
    add = columns.add_argument
    add("--by", metavar="COLUMN", action="append", default=[], help="a row per value; repeatable")
    if per:
        add(
            "--per",
            metavar="COLUMN",
            action="append",
            default=[],
            help="take each metric in each query, question or series, then the mean; repeatable",
        )
    add("--weight", metavar="COLUMN", help="the weight of each row")

    add = parser.add_argument_group("metrics").add_argument
    add(
        "--metrics",
        metavar="M1,M2",
        type=parse_metrics,
        action="extend",
        default=[],
        help=f'names, with options as in "fbeta(beta=2)", or the presets {", ".join(PRESETS)} '
        "(default: the preset that fits the data)",
    )
    add("--positive", metavar="LABEL", help="the positive class, unless it is 1 or true")
    add(
        "--threshold",
        metavar="[MODEL=]T",
        type=_model_and_threshold,
        action="append",
        default=[],
        help="positive when score > T (default: 0.5); repeat MODEL=T to give each model its own",
    )
    add("--average", metavar="HOW", help="over classes: macro, micro or weighted")

    add = parser.add_argument_group("reading text files").add_argument
    add(
        "--text",
        metavar="COLUMN",
        action="append",
        default=[],
        help="keep as typed, NA too; repeatable",
    )
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", type=_encoding, help="such as cp1251 or shift_jis")


def add_output(parser: ArgumentParser, page: str | None = None) -> None:
    """Adds `--format`, and `--html` if the command saves a page, which `page` names in the help."""
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=list(FORMATS), default="table", help="on stdout (default: table)")
    if page:
        add("--html", metavar="PATH", type=_page_path, help=f"also save {page}, as an offline page")


def number(text: str) -> float:
    """Parses an option's value as a float, and refuses NaN."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise ArgumentTypeError(f"expected a number such as 0.3, got {text!r}")
    return value


def _class_and_column(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)(?<![<>])=(.+)", text)  # a label may be "<=50K"
    if match is None:
        raise ArgumentTypeError(f"expected a label and its column, as in cat=p_cat, got {text!r}")
    return unicodedata.normalize("NFC", match[1]), match[2]


def _level_and_column(text: str) -> tuple[float, str]:
    level, _, column = text.partition("=")
    with suppress(ValueError):
        if column and 0 < float(level) < 1:
            return float(level), column
    raise ArgumentTypeError(
        f"expected a level between 0 and 1 and its column, as in 0.9=q90, got {text!r}"
    )


def _model_and_threshold(text: str) -> tuple[str | None, float]:
    """Parses `new=0.3`, or a number alone, which names no model."""
    model, _, threshold = text.rpartition("=")
    return model or None, number(threshold)


def _page_path(text: str) -> Path:
    """Parses the value of `--html`, and refuses to overwrite anything but an HTML file."""
    path = Path(text)
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise ArgumentTypeError(f"{text!r} exists and is not a page; name an .html file")
    return path


def _encoding(name: str) -> str:
    """Returns the canonical name of a text encoding."""
    try:
        "".encode(name)  # codecs.lookup alone would accept hex and base64
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return codecs.lookup(name).name
