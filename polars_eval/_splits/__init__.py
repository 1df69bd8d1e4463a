"""Train/test splits, cross-validation schemes and out-of-fold predictions."""

from polars_eval._splits.holdout import Holdout
from polars_eval._splits.kfold import KFold, LeaveOneOut
from polars_eval._splits.out_of_fold import cross_predict
from polars_eval._splits.time_folds import TimeFolds
from polars_eval._splits.verbs import train_test_split, with_folds

__all__ = [
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "TimeFolds",
    "cross_predict",
    "train_test_split",
    "with_folds",
]
