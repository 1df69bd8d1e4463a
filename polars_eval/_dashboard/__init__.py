"""One page about one or more models. Every figure on it comes from a public verb."""

from polars_eval._dashboard.verb import dashboard

__all__ = ["dashboard"]
