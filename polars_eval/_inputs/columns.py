"""A user's column at plan time: its expression, type and name, and the checks on its values."""

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import polars as pl
from polars.expr.struct import ExprStructNameSpace

from polars_eval._inputs.errors import InputError
from polars_eval._messages import Words, arg, current_audience

IntoColumn: TypeAlias = str | pl.Expr

# Matches user-defined and random functions in a printed expression. A plugin prints as
# "path:function()". rank() is included since its method, which may be random, is not printed.
_UDF_OR_RANDOM = re.compile(r"(udf|_map|fold|reduce|shuffle|sample\w*|rank|:\w+)\(")


@dataclass(frozen=True)
class Check:
    """A test of the data that needs only minima, maxima and sums, so that it streams and merges.

    `judge` receives the minimum of each of `lowest`, then the maximum of each of `highest` (NaN if
    any value is NaN), then the sum of each of `summed`, all taken over every row. It raises an
    InputError if the data is bad. It is not called if any of those aggregates is null.
    """

    judge: Callable[..., None]
    lowest: Sequence[pl.Expr] = ()
    highest: Sequence[pl.Expr] = ()
    summed: Sequence[pl.Expr] = ()

    def run(self, rows: pl.DataFrame) -> None:
        """Judges these rows at once, for a verb that has no summary."""
        probes = [each.min() for each in self.lowest] + [each.nan_max() for each in self.highest]
        probes += [each.sum() for each in self.summed]
        if None not in (
            found := rows.select(p.alias(str(at)) for at, p in enumerate(probes)).row(0)
        ):
            self.judge(*found)


@dataclass(frozen=True)
class Column:
    """An input column whose type is known, but whose values have not been read.

    `name` is what errors call the column. `checks` collects the tests to run on its values.
    """

    values: pl.Expr
    dtype: pl.DataType
    name: str
    checks: list[Check] = field(default_factory=list)

    @property
    def key(self) -> str:
        """The column's internal name in a verb's rows and summary."""
        return self.values.meta.output_name()

    @property
    def is_number(self) -> bool:
        # An all-null column has no type, and passes for any.
        return self.dtype.is_numeric() or self.dtype == pl.Null

    @property
    def is_boolean(self) -> bool:
        return self.dtype == pl.Boolean

    @property
    def is_fractional(self) -> bool:
        return self.dtype.is_float() or self.dtype.is_decimal()

    @property
    def is_text(self) -> bool:
        return is_text(self.dtype)

    @property
    def is_nested(self) -> bool:
        return isinstance(self.dtype, pl.Struct | pl.List | pl.Array)

    @property
    def fixes_for_ids(self) -> list[str]:
        """A fix that points to `join_judgments`, if this could be a search's List of ids."""
        [inner, *_] = self.inner_types
        lists_ids = isinstance(self.dtype, pl.List) and (is_text(inner) or inner.is_integer())
        can_join = current_audience().medium == "frames"
        return ["if these are a search's ids, use join_judgments first"] * (lists_ids and can_join)

    @property
    def inner_types(self) -> list[Any]:
        """The types of a Struct's fields or of a list's items, or else the column's own type."""
        if isinstance(self.dtype, pl.Struct):
            return [field.dtype for field in self.dtype.fields]
        return [self.dtype.inner if isinstance(self.dtype, pl.List | pl.Array) else self.dtype]

    @property
    def fields(self) -> ExprStructNameSpace:
        """The Struct namespace of the column, for taking fields by position.

        If a field's name looks like a pattern, all fields are first renamed to their positions.
        """
        assert isinstance(self.dtype, pl.Struct)
        names = [field.name for field in self.dtype.fields]
        if not any(map(is_pattern, names)):
            return self.values.struct
        return self.values.struct.rename_fields([str(at) for at in range(len(names))]).struct

    def check(
        self,
        judge: Callable[..., None],
        *,
        lowest: Sequence[pl.Expr] = (),
        highest: Sequence[pl.Expr] = (),
        summed: Sequence[pl.Expr] = (),
    ) -> None:
        """Adds a `Check`, which runs once the rows have been summarised."""
        self.checks.append(Check(judge, lowest, highest, summed))

    def check_range(self, values: pl.Expr, judge: Callable[[Any, Any], None]) -> None:
        """Adds a check whose `judge` receives the minimum and the maximum of `values`."""
        self.check(judge, lowest=[values], highest=[values])

    def forbid(self, where: pl.Expr, remark: Words, *fixes: Words, noun: str = "") -> None:
        """Adds a check that fails if `where` holds in any row, and quotes one such value.

        The error reads "Column 'x' holds <noun> <value>, <remark>".
        """

        def judge(example: object) -> None:
            holds = " ".join(filter(None, ["holds", noun, repr(example)]))
            raise self.error(f"{holds}, " + remark, *fixes)

        shown = self.values.cast(pl.String) if self.is_text else self.values
        self.check(judge, highest=[pl.when(where).then(shown)])

    def error(self, cause: Words, *fixes: Words, kind: type[InputError] = InputError) -> InputError:
        """Builds an error that reads "Column 'x' <cause>"."""
        return kind(f"Column {self.name!r} " + cause, *fixes)

    def wrong_type(
        self, expected: Words, *fixes: Words, kind: type[InputError] = InputError
    ) -> InputError:
        """Builds an error that reads "Column 'x' is <type>, but must hold <expected>"."""
        cause = f"is {self.dtype}, but must hold " + expected
        return self.error(cause if fixes else cause + ".", *fixes, kind=kind)


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def is_pattern(name: str) -> bool:
    """Whether `pl.col` reads this text as a wildcard or a regular expression."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def exactly(name: str) -> pl.Expr:
    """Selects the column of exactly this name, even if the name looks like a pattern."""
    return pl.selectors.by_name(name).as_expr() if is_pattern(name) else pl.col(name)


def as_expr(column: object, argument: str, names: Container[str] = ()) -> pl.Expr:
    """Turns a column's name into an expression, and lets an expression pass.

    Text such as "^p_.*$" is a pattern, unless it is among the `names` of the frame's columns.
    """
    if isinstance(column, str):
        return exactly(column) if column in names else pl.col(column)
    if isinstance(column, pl.Expr):
        return column
    raise InputError(
        arg(argument)
        + f" must be a column name or a Polars expression, got {type(column).__name__}",
        "put the values in the frame and name their column",
    )


def as_expr_of_any_frame(column: object, argument: str) -> pl.Expr:
    """Does what `as_expr` does when the frame is not yet known.

    Text that looks like a pattern is resolved once Polars knows the frame's column names.
    """
    if not (isinstance(column, str) and is_pattern(column)):
        return as_expr(column, argument)

    def resolved(known: list[Column]) -> pl.Expr:
        [row] = known
        assert isinstance(row.dtype, pl.Struct)
        return as_expr(column, argument, row.dtype.to_schema())

    return with_columns_known([pl.struct(pl.all())], resolved)


def is_row_by_row(expr: pl.Expr, schema: Mapping[str, pl.DataType]) -> bool:
    """Whether each row's result depends on that row alone.

    The test is whether Polars' optimiser moves a filter ahead of the expression, which it does only
    then. `meta.is_row_separable` would not do: it fails on selectors and UDFs, and in Polars 2.1 it
    accepts `p - p.mean()`.
    """
    probe = "_probe"  # Binary, so that selectors of scores and labels pass over it
    rows = pl.LazyFrame(schema={**schema, probe: pl.Binary})
    query = rows.select(expr.name.prefix("of "), probe).filter(pl.col(probe).is_not_null())
    return not query.explain().startswith("FILTER")


def must_run_once(expr: pl.Expr) -> bool:
    """Whether an expression runs the user's code or may be random.

    Polars would evaluate such an expression again for each aggregate that uses it.
    """
    return bool(_UDF_OR_RANDOM.search(str(expr)))


def with_columns_known(
    exprs: Sequence[pl.Expr], build: Callable[[list[Column]], pl.Expr]
) -> pl.Expr:
    """An expression that `build` makes from `exprs` once Polars knows their types.

    If one of `exprs` is a selector, `build` is called once for each column that it matches.
    """

    # pipe_with_dtype is marked unstable, so this is its only use.
    def resolved(typed: Sequence[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
        return build([Column(expr, dtype, _name_of(expr)) for expr, dtype in typed])

    return pl.pipe_with_dtype(exprs, resolved)


def _name_of(expr: pl.Expr) -> str:
    return expr.meta.output_name(raise_if_undetermined=False) or "column"
