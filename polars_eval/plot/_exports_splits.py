from polars_eval.plot._leaderboard import leaderboard
from polars_eval.plot._validation import cross_validation, learning_curve

__all__ = ["cross_validation", "leaderboard", "learning_curve"]
