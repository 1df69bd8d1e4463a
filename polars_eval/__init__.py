"""Model evaluation for Polars."""

from polars_eval._inputs.errors import InputError

__all__ = ["InputError"]
