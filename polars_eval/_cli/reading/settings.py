"""Settings without which Polars panics on some types of column, even one that is not used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

_SETTINGS = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")


@contextmanager
def allowing_unusual_types() -> Iterator[None]:
    """Lets Polars open files that hold intervals, or times in any zone."""
    before = {name: os.environ[name] for name in _SETTINGS if name in os.environ}
    os.environ.update(dict.fromkeys(_SETTINGS, "1"))
    pl.Config.reload_env_vars()
    try:
        yield
    finally:
        for name in _SETTINGS:
            del os.environ[name]
        os.environ.update(before)
        pl.Config.reload_env_vars()
