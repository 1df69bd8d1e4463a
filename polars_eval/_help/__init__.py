"""A verb's help: its own docstring, with the shared arguments explained."""

from polars_eval._help.verbs import OWN_DOCS, complete_help

__all__ = ["OWN_DOCS", "complete_help"]
