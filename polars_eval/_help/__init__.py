"""Completes each verb's docstring with the help for the arguments that verbs share."""

from polars_eval._help.verbs import OWN_DOCS, complete_help

__all__ = ["OWN_DOCS", "complete_help"]
