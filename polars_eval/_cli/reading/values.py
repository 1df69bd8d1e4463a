"""Gives each column of text its type, judging by every cell and by the column's role."""

import shlex

import polars as pl

from polars_eval._cli.reading.cells import LINE, Cells, null_if, trimmed
from polars_eval._cli.reading.numbers import as_number, decimal_mark
from polars_eval._cli.reading.request import ReadRequest
from polars_eval._inputs.errors import InputError

BOOLEANS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}

_MISSING = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"]
_TRUE_OR_FALSE = r"(?i)^(true|false)$"
_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,14})$"  # prints as it was typed, and is exact in JSON
_DIGITS_WITHOUT_LETTERS = r"^\P{L}*\d\P{L}*$"  # 12%, $5, 1,234.5


def with_types(cells: Cells, request: ReadRequest, separator: str | None) -> pl.LazyFrame:
    """Converts the columns of text to numbers, Booleans or labels.

    `separator` is None for JSON. Its segments have their own types, so text among them stays text.
    A column that was read only because its name suggests a unit, such as a query, is dropped if its
    cells cannot be keys.
    """
    schema = cells.frame.collect_schema()
    text = [name for name in request.columns if schema.get(name) == pl.String]
    stays_text = [*request.text, *([] if separator else request.segments)]
    as_typed = [name for name in text if name in stays_text]
    values = [name for name in text if name in request.values and name not in as_typed]
    segments = [name for name in text if name not in values + as_typed]
    named = [LINE, *request.columns, *request.if_present]
    units = [name for name in schema if name not in named and schema[name] == pl.String]
    decimal = request.decimal or decimal_mark(cells, values, separator)

    # One pass settles every column of numbers and every segment.
    fits = cells.frame.select(
        *(_value_fits(name, decimal).alias(name) for name in values),
        *(_segment_fits(name).alias(name) for name in segments),
        *(_holds_keys(name, decimal).alias(name) for name in units),
    ).collect()
    return cells.frame.with_columns(
        *(_value(cells, name, fits[name].item(), decimal, request).alias(name) for name in values),
        *(_segment(name, fits[name].item()).alias(name) for name in segments),
        *(_label(trimmed(name)).alias(name) for name in as_typed),
    ).drop(LINE, *(name for name in units if not fits[name].item()))


def _holds_keys(name: str, decimal: str) -> pl.Expr:
    """Whether the cells could name queries, as fractions and Booleans cannot."""
    cell = _present(name)
    is_fractional = (as_number(cell, decimal) % 1 != 0).any()
    is_number = as_number(cell, decimal).count() == cell.count()
    return ~((is_number & is_fractional) | cell.str.contains(_TRUE_OR_FALSE).all())


def _segment_fits(name: str) -> pl.Expr:
    """Tests whether all of a segment column's cells are empty, plain integers, or Booleans."""
    cell = trimmed(name)
    return pl.struct(
        null=cell.is_null().all(),
        integer=cell.str.contains(_PLAIN_INTEGER).all(),
        boolean=cell.str.contains(_TRUE_OR_FALSE).all(),
    )


def _segment(name: str, fits: dict[str, bool]) -> pl.Expr:
    """Converts a segment column to the type that `_segment_fits` found.

    Codes such as 007 and NA stay as typed; 1, 2, 10 become integers, to sort as such.
    """
    cell = trimmed(name)
    if fits["null"]:
        return pl.lit(None)
    if fits["integer"]:
        return cell.cast(pl.Int64)
    return _boolean(cell) if fits["boolean"] else _label(cell)


def _value_fits(name: str, decimal: str) -> pl.Expr:
    """Tests whether all of a value column's cells are missing, integers, or numbers."""
    cell = _present(name)
    return pl.struct(
        null=cell.count() == 0,
        integer=cell.cast(pl.Int64, strict=False).count() == cell.count(),
        number=as_number(cell, decimal).count() == cell.count(),
    )


def _value(
    cells: Cells, name: str, fits: dict[str, bool], decimal: str, request: ReadRequest
) -> pl.Expr:
    """Converts a column that metrics read to numbers, Booleans or labels.

    A mixture is refused, since as labels it would give a score, but a wrong one.
    """
    cell = _present(name)
    number = as_number(cell, decimal)
    if fits["null"]:
        return pl.lit(None)
    if fits["integer"]:
        return cell.cast(pl.Int64)
    if fits["number"]:
        return number

    if boolean := cells.first(name, cell.str.contains(_TRUE_OR_FALSE)):
        if other := cells.first(name, cell.is_not_null() & _boolean(cell).is_null()):
            raise InputError(
                f"column {name!r} has {boolean} but {other}. Correct the cell{_or_text(name)}."
            )
        return _boolean(cell)

    is_number = name == request.weight or name in request.numbers
    if is_number or cells.first(name, cell.str.contains(_DIGITS_WITHOUT_LETTERS)):
        other = cells.first(name, cell.is_not_null() & number.is_null())
        raise InputError(
            f"column {name!r} has {other}, which is not a plain number such as 1234{decimal}5. "
            f"Correct or empty the cell{'' if is_number else _or_text(name)}."
        )

    _check_missing_labels(cells, name)
    return _label(cell)


def _check_missing_labels(cells: Cells, name: str) -> None:
    """Notes a label such as NA that is read as missing, or refuses it if it could be a code.

    Among words, NA is probably a gap; among two-letter codes it may as well be Namibia.
    """
    cell = trimmed(name)
    missing = cells.first(name, cell.is_in(_MISSING))
    if missing is None:
        return
    if not cells.first(name, ~cell.str.contains("^[A-Z]{2}$")):
        raise InputError(
            f"column {name!r} has {missing}, which could be a code or a missing value. "
            f"Empty such cells{_or_text(name)}."
        )
    cells.note(
        f"column {name!r} has {missing}, read as missing; "
        f"if it is a class, add --text {shlex.quote(name)}."
    )


def _or_text(name: str) -> str:
    """Words the advice to keep a column as text, for the end of an error."""
    return f", or add --text {shlex.quote(name)} if the column holds class labels"


def _present(name: str) -> pl.Expr:
    """Selects a column's trimmed cells, with null for words such as NA that mean missing."""
    return null_if(trimmed(name), _MISSING)


def _boolean(cell: pl.Expr) -> pl.Expr:
    return cell.str.to_lowercase().replace_strict(BOOLEANS, default=None, return_dtype=pl.Boolean)


def _label(cell: pl.Expr) -> pl.Expr:
    """Normalises text to NFC, so that an accent stored in its letter or after it is one label."""
    return cell.str.normalize("NFC")
