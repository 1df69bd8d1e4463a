from polars_eval._namespace import register
from polars_eval._splits.validation import cross_validate

__all__ = ["cross_validate"]

register(cross_validate)
