"""The classes of the truth, to which an estimator's predictions are matched."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._inputs.labels import binary_coding
from polars_eval._splits.columns import is_whole

_NEARLY_HALF = 0.4  # our choice: a class with a larger share is not clearly the outliers


class Classes:
    """The labels of a whole truth column, and which of them is the positive class.

    A classifier that is fitted on one fold may have seen only some of these labels.
    """

    def __init__(self, truth: pl.Series, positive: object) -> None:
        self._truth = truth
        self.name = truth.name
        self.given_positive = positive

    @cached_property
    def labels(self) -> dict[object, str]:
        """Maps each label, in sorted order, to the name of its field in a Struct of scores."""
        if self._truth.dtype.is_nested():
            return {}
        labels = self._truth.drop_nulls().unique().sort()
        is_whole_float = labels.dtype.is_float() and is_whole(labels)
        names = (labels.cast(pl.Int64) if is_whole_float else labels).cast(pl.String)
        return dict(zip(labels, names, strict=True))

    @cached_property
    def positive(self) -> object:
        """The positive label that was given, or 1 for Boolean, 0/1 and -1/1 truth, or else None.

        True, 1 and 1.0 are equal here.
        """
        if self.given_positive is not None or is_text(self._truth.dtype):
            return self.given_positive
        return 1 if self._is_binary else None

    @property
    def last(self) -> object:
        """The label that scikit-learn sorts last. An Enum's own order may differ."""
        labels: list[Any] = list(self.labels)
        return max(labels)

    @property
    def are_evident(self) -> bool:
        """Whether the truth alone shows that it holds classes: it is text, or has a positive."""
        return is_text(self._truth.dtype) or self.positive is not None

    @property
    def are_signs_without_positive(self) -> bool:
        """Whether the labels are -1 and 1, and no positive class was asked for."""
        return self.given_positive is None and self._are_signs

    @cached_property
    def outlier_and_inlier(self) -> list[object]:
        """The label of the outliers and that of the inliers; empty unless there are two labels.

        With -1 and 1, the outliers are -1, as in scikit-learn. Otherwise they are the rarer class.
        """
        if self._are_signs:
            return [-1, 1]
        if len(self.labels) != 2:
            return []
        first, second = self.labels
        return [first, second] if self._share(first) < 0.5 else [second, first]

    def warn_if_outliers_are_in_doubt(self) -> None:
        """Warns if the outliers' label is unclear, since a wrong guess reverses the scores."""
        fix = "code the outliers as -1 and the other rows as 1"
        if not self.outlier_and_inlier:
            if not self._truth.dtype.is_float() and len(self.labels) > 2:
                warn(
                    f"An outlier detector tells two classes apart, but {self.name!r} has "
                    f"{len(self.labels)}, so its predictions are not matched to them; {fix}."
                )
        elif not self._are_signs and self._share(self.outlier_and_inlier[0]) > _NEARLY_HALF:
            warn(
                f"The class {self.outlier_and_inlier[0]!r} of {self.name!r} is taken for the "
                f"outliers, though it is hardly rarer than the other; to be sure, {fix}."
            )

    def check_positive(self, positive: object) -> None:
        if positive is not None and positive not in self.labels:
            raise InputError(
                f"positive={positive!r} does not occur in the truth column {self.name!r}",
                f"choose from {listing(self.labels)}",
            )

    def as_column(self, labels: Any) -> pl.Series:
        """Converts predicted labels to a type that compares with the truth.

        Whole floats become integers, because a metric would read floats as scores.
        """
        array = np.asarray(labels).ravel()
        column = pl.Series(array.tolist() if array.dtype == object else array)
        if is_text(self._truth.dtype):
            return column.cast(self._truth.dtype)
        return column.cast(pl.Int64) if column.dtype.is_float() and is_whole(column) else column

    def _share(self, label: object) -> float:
        return int((self._truth == label).sum()) / self._truth.count()

    @property
    def _are_signs(self) -> bool:
        return self._is_binary and -1 in self.labels

    @cached_property
    def _is_binary(self) -> bool:
        """Whether the labels are Boolean, 0/1 or -1/1."""
        # Listing a measurement's values as labels would be slow.
        if self._truth.dtype.is_nested() or self._truth.head(100).n_unique() > 3:
            return False
        return binary_coding(self.labels) is not None
