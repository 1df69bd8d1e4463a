"""The features, in the form that estimators get them."""

from typing import Any, Literal, TypeAlias

import polars as pl

from polars_eval._fitting.nesting import first_to_read
from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._splits.columns import Integers, IntoColumns, expressions, select, sources_of
from polars_eval._splits.source import SplitSource

FeaturesAs: TypeAlias = Literal["polars", "pandas", "numpy"]


class Features:
    """The feature columns, converted once to the form that `features_as` asks for.

    `table` holds the converted features, and `sources` names the frame's columns that they read.
    """

    def __init__(self, source: SplitSource, features: IntoColumns, form: FeaturesAs) -> None:
        frame = source.frame_for(features=features)
        columns = select(frame, features, "features")
        names = pl.Series([column.name for column in columns])
        if repeated := names.filter(~names.is_first_distinct()).to_list():
            raise InputError(
                f"features= has the column {listing(repeated)} twice", "drop one, or alias it"
            )
        self.sources = sources_of(frame, features, "features")
        self._polars = pl.DataFrame(columns)
        self._form = form
        self._own = _own_pandas_columns(source, frame, features)
        self.table: Any = self._polars
        if form == "numpy":
            self.table = self._polars.to_numpy(order="c", writable=True)
        elif form == "pandas":
            self.table = self._as_pandas(source.pandas)

    def for_model(self, model: Any, rows: Integers) -> Any:
        """The features of these rows. A text vectorizer gets a flat array of documents."""
        if _wants_texts(model):
            return self._polars[rows].to_series().to_numpy()
        return self.table.take(rows) if self._form == "pandas" else self.table[rows]

    def check_model(self, name: str, model: Any) -> None:
        """Raises if the model begins with a text vectorizer, unless the one feature is text."""
        if _wants_texts(model) and [*map(is_text, self._polars.dtypes)] != [True]:
            raise InputError(
                f"Model {name!r} reads one column of text, but the features are "
                f"{listing(self._polars.columns)}",
                "pass only that one",
                "pick it with ColumnTransformer([('text', vectorizer, 'its name')])",
            )

    def warn_of_lost_categories(self) -> None:
        """Warns if categorical pandas features will reach the estimators in a Polars frame."""
        categorical = [name for name, values in self._own.items() if values.dtype == "category"]
        if categorical and self._form == "polars":
            warn(
                f"The pandas categorical feature {listing(categorical)} is converted to Polars, "
                "where an estimator may not take it for categories; pass features_as='pandas' to "
                "fit the model that pandas would give."
            )

    def _as_pandas(self, given: Any) -> Any:
        """The features as a pandas frame, with the index and types of any `given` pandas frame."""
        import pandas as pd

        index = pd.RangeIndex(self._polars.height) if given is None else given.index
        columns = [
            self._own[column.name] if column.name in self._own else column.to_pandas()
            for column in self._polars
        ]
        table = pd.concat([column.reset_index(drop=True) for column in columns], axis=1)
        return table.set_axis(index)


def _own_pandas_columns(
    source: SplitSource, frame: pl.DataFrame, features: IntoColumns
) -> dict[str, Any]:
    """The original pandas Series of each feature that is a plain column or index level."""
    if source.pandas is None:
        return {}
    index = source.pandas.index
    levels = (name for name in index.names if name is not None)
    own = {
        str(name): index.get_level_values(name).to_series() for name in levels if str(name) in frame
    }
    own |= {str(name): values for name, values in source.pandas.items()}
    items = expressions(features, "features", frame.columns)
    selections = [item for item in items if item.meta.is_column_selection()]
    return {name: own[name] for name in frame.select(selections).columns if name in own}


def _wants_texts(model: Any) -> bool:
    """Whether the model begins with a text vectorizer.

    Given a frame, a vectorizer would read its columns as the documents.
    """
    return any(hasattr(each, "build_analyzer") for each in first_to_read(model))
