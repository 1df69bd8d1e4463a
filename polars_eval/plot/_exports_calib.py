from polars_eval.plot._decision import decision_curve

__all__ = ["decision_curve"]
