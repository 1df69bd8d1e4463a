"""The `note` column."""

from collections.abc import Iterable, Mapping

import polars as pl

NO_NOTE = pl.lit(None, pl.String)


def note(reasons: Mapping[str, pl.Expr]) -> pl.Expr:
    """Joins the reasons that are not null, each after its name. Null if there are none."""
    return join_notes(pl.lit(f"{name}: ") + reason for name, reason in reasons.items())


def join_notes(notes: Iterable[pl.Expr]) -> pl.Expr:
    return pl.concat_str([NO_NOTE, *notes], separator="; ", ignore_nulls=True).replace("", None)


def as_note(error: Exception) -> str:
    """An error's cause, without its fix."""
    cause = str(error).partition(";")[0]
    return cause[0].lower() + cause[1:]
