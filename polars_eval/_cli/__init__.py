"""The `polars-eval` command."""

from polars_eval._cli.program import main

__all__ = ["main"]
