"""What all schemes share: their options, and scikit-learn's splitter protocol."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from polars_eval._inputs.arguments import is_integer, whole
from polars_eval._inputs.columns import is_pattern
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._inputs.frames import as_foreign
from polars_eval._splits.columns import (
    Integers,
    IntoColumns,
    codes_of,
    expressions,
    joint_codes,
    named_in,
    read,
    refuse_nan,
)
from polars_eval._splits.folds import Folds, separates_a_group
from polars_eval._splits.source import SplitSource

_CONTRADICTIONS = {
    ("key", "stratify"): "with a key, a row's side cannot depend on other rows; drop one of them",
    ("key", "group"): "rows that share a key stay together already; pass the group's id as key=",
    ("time", "stratify"): "time alone decides a row's side; drop one of them",
    ("time", "group"): "time alone decides a row's side; drop one of them",
    ("time", "key"): "time alone decides a row's side; drop one of them",
}


@dataclass(frozen=True, eq=False, repr=False)
class Scheme(ABC):
    """A rule that divides rows into folds."""

    def __post_init__(self) -> None:
        options = self._column_options()
        for option, columns in options.items():
            expressions(columns, option)
        for (first, second), reason in _CONTRADICTIONS.items():
            if first in options and second in options:
                raise InputError(f"{first}= and {second}= contradict each other: {reason}.")
        if not is_integer(seed := getattr(self, "seed", 0)):
            raise InputError(f"seed= must be an integer, got {seed!r}.")

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if values.get("repeats") == 1:
            del values["repeats"]
        given = (f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Integers, Integers]]:
        """Yield the (train, test) row numbers of each fold, as scikit-learn's `cv=` expects.

        Parameters
        ----------
        X
            A frame with the columns that the scheme names; any array if it names none.
        y
            The values of the `stratify` column, if `X` lacks it.
        groups
            The values of the `group` column, if `X` lacks it or the scheme names none.

        Notes
        -----
        Missing groups are one group. If `X` has the `group` column, a fold that parts the `groups`
        draws a warning. Metadata routing and `lightgbm.cv` work too.
        """
        repeats = self._repeats_of_arrays(X, y, groups)
        return (folds.rows(fold) for folds in repeats for fold in range(len(folds)))

    @abstractmethod
    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn for `groups`, as `GroupKFold` does, when metadata routing is on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        if hasattr(self, "group"):
            request.split.add_request(param="groups", alias=True)
        return request

    @abstractmethod
    def _folds(self, frame: pl.DataFrame) -> Folds:
        """Divides the frame's rows into folds once."""

    def _repeats(self, frame: pl.DataFrame) -> list[Folds]:
        """The folds of each repeat. The first repeat is what `_folds` returns."""
        return [self._folds(frame)]

    def _folds_of_keys(self, keys: pl.Series) -> Integers:
        """Returns each key's fold. Only the schemes that take `key=` implement this."""
        raise NotImplementedError

    def _column_options(self) -> dict[str, Any]:
        """The options that name columns and were given, such as `stratify` and `group`."""
        options = {name: getattr(self, name, None) for name in ("stratify", "group", "key", "time")}
        return {name: columns for name, columns in options.items() if columns is not None}

    def _repeats_of_arrays(self, X: Any, y: Any, groups: Any) -> list[Folds]:
        """The folds of each repeat, for the arguments of scikit-learn's `split`."""
        groups = None if _are_placeholder_groups(X, groups) else groups
        scheme = self._grouped_by(groups)
        options = scheme._column_options()
        is_frame = isinstance(X, pl.LazyFrame) or hasattr(X, "columns")
        source = SplitSource(X if is_frame and options else _blank_frame(X))
        supplied: list[pl.Series] = []
        for option, values in (("stratify", y), ("group", groups)):
            if option in options and values is not None:
                missing = _missing_from(source, options[option], option)
                if len(missing) == 1 and missing[0] not in [column.name for column in supplied]:
                    supplied.append(_as_column(values, missing[0], option, source.height))
        repeats = scheme._repeats(source.frame_for(supplied, **options))
        is_one_column = groups is not None and np.shape(groups)[1:] in ((), (1,))
        if is_one_column and not _missing_from(source, options["group"], "group"):
            codes = codes_of(_as_column(groups, "groups", "group", source.height))
            if separates_a_group(repeats, codes):
                warn(
                    f"{self!r} reads its groups from X, and so puts a group of groups= on both "
                    "sides of a fold; drop the scheme's group=, or groups=."
                )
        return repeats

    def _grouped_by(self, groups: Any) -> Self:
        """Returns a scheme that reads the caller's `groups`, since ignoring them would leak.

        A scheme that names its own group columns is returned as it is.
        """
        if groups is None or "group" in self._column_options():
            return self
        if not hasattr(self, "group"):
            raise InputError(f"{type(self).__name__} cannot keep groups together", "drop groups=")
        changes: dict[str, Any] = {"group": "(groups)"}
        return replace(self, **changes)


def check_fold_count(k: object, fewest: int) -> None:
    if not whole(fewest).holds(k):
        raise InputError(f"The number of folds must be an integer, {fewest} or more; got {k!r}.")
    if not whole(fewest, 1_000_000).holds(k):
        raise InputError(f"{k:,} folds are over the limit of a million", "use fewer")


def read_groups(frame: pl.DataFrame, group: IntoColumns, fewest: int) -> Integers:
    """Returns each row's group number, and raises if there are fewer than `fewest` groups.

    Nulls form one group.
    """
    columns = read(frame, group, "group")
    for column in columns:
        refuse_nan(column, "group")
    groups = joint_codes([codes_of(column) for column in columns])
    if (count := groups.max(initial=-1) + 1) < fewest:
        raise InputError(
            f"The group column {listing(column.name for column in columns)} has {count} "
            f"groups, but this split needs {fewest}",
            "use fewer folds or finer groups",
        )
    return groups


def _missing_from(source: SplitSource, columns: IntoColumns, option: str) -> list[str]:
    """The named columns that the frame lacks. A pattern that matches nothing counts as a name."""
    if isinstance(columns, str) and not source.has(columns):
        is_matched = is_pattern(columns) and any(
            columns == "*" or re.search(columns, name) for name in source.names
        )
        return [] if is_matched else [columns]
    return [name for name in named_in(columns, option) if not source.has(name)]


def _are_placeholder_groups(X: Any, groups: Any) -> bool:
    """Whether `groups` is the array of zeros that `lightgbm.cv` passes when it has no groups.

    That caller is recognised by the Int32 zeros, and by the vector that it passes for `X`.
    """
    is_vector = isinstance(X, np.ndarray) and X.ndim == 1
    return (
        is_vector
        and isinstance(groups, np.ndarray)
        and groups.dtype == np.int32
        and not groups.any()
    )


def _blank_frame(X: Any) -> pl.DataFrame:
    """A frame with as many rows as `X`, and no columns."""
    if isinstance(X, pl.LazyFrame):
        return pl.DataFrame(height=X.select(pl.len()).collect().item())
    return pl.DataFrame(height=X.shape[0] if hasattr(X, "shape") else len(X))


def _as_column(values: Any, name: str, option: str, height: int) -> pl.Series:
    """Converts scikit-learn's `y` or `groups` to a Series. In an array, NaN means missing."""
    if (shape := np.shape(values)) not in ((height,), (height, 1)):
        raise InputError(
            f"The values for the {option} column {name!r} have the shape {shape}",
            f"pass one for each of the {height} rows",
        )
    if isinstance(values, pl.Series):
        return values.alias(name)
    import pyarrow as pa  # slow to import

    # NumPy would turn a list of texts and NaN into texts.
    flat = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None).ravel()
    try:
        if _holds_pandas_spans(flat):
            table = sys.modules["pandas"].DataFrame({name: flat.tolist()})
        else:
            table = pa.table({name: pa.array(flat, from_pandas=True)})
        return as_foreign(table).column(name).read()
    except (pa.ArrowException, OverflowError, InputError):
        raise InputError(
            f"The values for the {option} column {name!r} are of mixed types",
            "convert them to one, such as text",
        ) from None


def _holds_pandas_spans(values: Any) -> bool:
    """Whether an array holds pandas' periods or intervals, which Arrow reads only via pandas."""
    pandas = sys.modules.get("pandas")
    if pandas is None or values.dtype != object:
        return False
    return pandas.api.types.infer_dtype(values[pandas.notna(values)]) in ("period", "interval")
