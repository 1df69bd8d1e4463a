"""Polars types as JSON, in words that do not depend on how Polars prints them."""

from typing import Any

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._messages import CAST

_PLAIN = """Null Boolean String Binary Categorical Date Time Float16 Float32 Float64
Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64"""
_PARAMETERS = {
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
}


def write_type(dtype: Any, column: str) -> Any:
    """Describes a type as its name, or as a list of its name and its parameters.

    `column` is named in the error for a type that cannot be stored.
    """
    name = dtype.base_type().__name__
    if name in _PLAIN.split():
        return name
    if name in _PARAMETERS:
        return [name, *(getattr(dtype, parameter) for parameter in _PARAMETERS[name])]
    if name == "Enum":
        return [name, dtype.categories.to_list()]
    if name == "Struct":
        return [name, {field.name: write_type(field.dtype, column) for field in dtype.fields}]
    if name in ("List", "Array"):
        return [name, write_type(dtype.inner, column), *([dtype.size] if name == "Array" else [])]
    raise InputError(f"Column {column!r} is {dtype}, which a summary cannot store", CAST + " it")


def read_type(written: Any) -> pl.DataType:
    """Rebuilds a type from what `write_type` gave."""
    parts: list[Any] = [written] if isinstance(written, str) else written
    name, *parameters = parts
    if name == "Struct":
        parameters = [{field: read_type(kind) for field, kind in parameters[0].items()}]
    elif name in ("List", "Array"):
        parameters[0] = read_type(parameters[0])
    elif name not in (*_PLAIN.split(), *_PARAMETERS, "Enum"):
        raise ValueError(f"unknown type {name!r}")
    dtype: pl.DataType = getattr(pl, name)(*parameters)
    return dtype
