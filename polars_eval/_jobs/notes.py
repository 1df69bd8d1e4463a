"""Builds the `note` column, which says why a value is null or needs care."""

from collections.abc import Iterable, Mapping

import polars as pl

from polars_eval._inputs.errors import InputError, cause_of
from polars_eval._messages import Message, Words

NO_NOTE = pl.lit(None, pl.String)


def note(reasons: Mapping[str, pl.Expr]) -> pl.Expr:
    """Joins the non-null reasons as "name: reason". The result is null if there are none."""
    return join_notes(pl.lit(f"{name}: ") + reason for name, reason in reasons.items())


def join_notes(notes: Iterable[pl.Expr]) -> pl.Expr:
    """Joins the non-null notes with semicolons. The result is null if there are none."""
    return pl.concat_str([NO_NOTE, *notes], separator="; ", ignore_nulls=True).replace("", None)


def as_note(message: Message | Words) -> pl.Expr:
    """Makes a note that is the same in every row, worded for the current audience."""
    return pl.lit(str(message))


def as_reason(error: InputError) -> str:
    """Words an error's cause, without its fixes, as the reason for a null value."""
    cause = cause_of(error)
    return cause[0].lower() + cause[1:]
