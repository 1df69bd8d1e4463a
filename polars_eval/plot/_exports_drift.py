from polars_eval.plot._monitoring import drift, monitor

__all__ = ["drift", "monitor"]
