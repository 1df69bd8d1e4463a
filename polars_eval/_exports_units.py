from polars_eval._forecasts.naive_scale import naive_scale
from polars_eval._namespace import register

__all__ = ["naive_scale"]

register(naive_scale)
