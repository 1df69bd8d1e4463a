"""Metrics of plain arrays, and scorers for scikit-learn."""

from polars_eval._scoring.score import score
from polars_eval._scoring.scorer import scorer

__all__ = ["score", "scorer"]
