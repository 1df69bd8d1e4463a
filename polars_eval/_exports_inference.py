from polars_eval._inference.leaderboard import leaderboard
from polars_eval._namespace import register

__all__ = ["leaderboard"]

register(leaderboard)
