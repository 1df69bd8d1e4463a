from polars_eval._monitoring.monitor import monitor
from polars_eval._monitoring.summarize import read_summary, summarize
from polars_eval._monitoring.summary import Summary
from polars_eval._namespace import register

__all__ = ["Summary", "monitor", "read_summary", "summarize"]

register(monitor, summarize)
