from polars_eval._namespace import register
from polars_eval._reports.decision_curve import decision_curve

__all__ = ["decision_curve"]

register(decision_curve)
