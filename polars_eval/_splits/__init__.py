"""Train/test splits and cross-validation schemes."""

from polars_eval._splits.holdout import Holdout
from polars_eval._splits.kfold import KFold, LeaveOneOut
from polars_eval._splits.time_folds import TimeFolds
from polars_eval._splits.verbs import train_test_split, with_folds

__all__ = [
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "TimeFolds",
    "train_test_split",
    "with_folds",
]
