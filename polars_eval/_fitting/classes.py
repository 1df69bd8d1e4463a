"""The classes that an estimator's predictions are read by."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._inputs.labels import binary_coding
from polars_eval._splits.columns import is_whole

_NEARLY_HALF = 0.4  # a share of the rows that is too large to mark a class as the outliers


class Classes:
    """The labels of the whole truth column; a fold's classifier may have seen only some."""

    def __init__(self, truth: pl.Series, positive: object) -> None:
        self._truth = truth
        self.name = truth.name
        self.given_positive = positive

    @cached_property
    def labels(self) -> dict[object, str]:
        """Each label, in sorted order, with its name as a Struct field."""
        if self._truth.dtype.is_nested():
            return {}
        labels = self._truth.drop_nulls().unique().sort()
        is_whole_float = labels.dtype.is_float() and is_whole(labels)
        names = (labels.cast(pl.Int64) if is_whole_float else labels).cast(pl.String)
        return dict(zip(labels, names, strict=True))

    @cached_property
    def positive(self) -> object:
        """The positive label, if it was given or is evident. True, 1 and 1.0 are equal here."""
        if self.given_positive is not None or is_text(self._truth.dtype):
            return self.given_positive
        return 1 if self._is_binary else None

    @property
    def last(self) -> object:
        """The label that scikit-learn sorts last, which an Enum's own order may not."""
        labels: list[Any] = list(self.labels)
        return max(labels)

    @property
    def are_evident(self) -> bool:
        """Whether the truth holds classes, whatever the model."""
        return is_text(self._truth.dtype) or self.positive is not None

    @property
    def are_bare_signs(self) -> bool:
        """Whether the labels are -1 and 1, and no positive class was asked for."""
        return self.given_positive is None and self._are_signs

    @cached_property
    def outlier_and_inlier(self) -> list[object]:
        """Of two labels, -1 means an outlier, as in scikit-learn; or else the rarer one does.

        The list is empty for any other number of labels.
        """
        if self._are_signs:
            return [-1, 1]
        if len(self.labels) != 2:
            return []
        first, second = self.labels
        return [first, second] if self._share(first) < 0.5 else [second, first]

    def warn_if_outliers_are_in_doubt(self) -> None:
        """A wrong guess at the outliers' label would turn a detector's scores upside down."""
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
        """Predicted labels, in a type that compares with the truth. Floats would be scores."""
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
        # Listing a measurement's values as labels would be slow.
        if self._truth.dtype.is_nested() or self._truth.head(100).n_unique() > 3:
            return False
        return binary_coding(self.labels) is not None
