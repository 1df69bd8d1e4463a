from polars_eval._monitoring.drift import drift
from polars_eval._namespace import register

__all__ = ["drift"]

register(drift)
