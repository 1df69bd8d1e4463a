"""What to call a column on the page. Polars names an expression after its first input."""

from collections.abc import Iterable, Mapping

import polars as pl

from polars_eval._dashboard.wording import joined
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval.plot._text import distinct


def sources(given: IntoColumn | None) -> str:
    """The columns that a nameless expression reads; nothing for a column or a named expression."""
    if not isinstance(given, pl.Expr) or given.meta.is_column_selection(allow_aliasing=True):
        return ""
    if not given.meta.undo_aliases().meta.eq(given):
        return ""
    return joined(dict.fromkeys(given.meta.root_names())) or "no column"


def described(column: Column, given: IntoColumn | None) -> str:
    """Its name, unless it holds something else than the column of that name."""
    return f"a formula of {read}" if (read := sources(given)) else column.name


def model_names(preds: Iterable[Column], given: object) -> list[str]:
    """Polars calls a Struct after its first class, and `1 - pl.col("p")` "literal"."""
    if isinstance(given, Mapping):
        return [str(name) for name in given]

    def name(pred: Column) -> str:
        fields = pred.dtype.fields if isinstance(pred.dtype, pl.Struct) else []
        is_accident = pred.name in ("literal", *(field.name for field in fields[:1]))
        return "model" if is_accident else pred.name

    return distinct(map(name, preds))
