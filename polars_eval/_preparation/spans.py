"""The `spans` verb: from a tag for each token to a row for each span, such as a named entity."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_eval._inputs.columns import Column, IntoColumn, exactly, is_text
from polars_eval._inputs.errors import InputError
from polars_eval._jobs.request import Columns, SelectedColumns
from polars_eval._jobs.row_verbs import row_verb
from polars_eval._messages import arg

_ROW = "source_row"
_SPAN = {
    _ROW: pl.Int64(),
    "span_type": pl.String(),
    "span_start": pl.Int64(),
    "span_end": pl.Int64(),
}
_TAG = r"(?s)^(O|[BIES](-.+)?)$"


@row_verb
def spans(frame: pl.LazyFrame, *, truth: IntoColumn, pred: Columns) -> pl.LazyFrame:
    """Turn Lists of IOB or IOBES tags into a row for each span in the truth or in any model.

    A model finds a span only if its type, start and end are all right. So `report` of `precision`,
    `recall` and `f1` on the result gives the figures of conlleval and seqeval, overall or with
    `by="span_type"`. Metrics that count true negatives, such as accuracy, mean nothing for spans.
    For intervals and tests, pass `cluster="source_row"`.

    As in conlleval, no sequence is invalid: an I or E tag that does not continue a span of its own
    type starts a new one. A LazyFrame streams.

    Parameters
    ----------
    truth
        A List with a tag for each token: "O", or B, I, E or S and a type, as in "B-PER".
    pred
        Such a List for each model, as long as the truth's: one, a list, a selector, or
        {model name: column}.

    Returns
    -------
    `source_row`, the frame's row from 0; `span_type`; `span_start` and `span_end` (exclusive), in
    tokens from 0; under the name of the truth and of each model, whether it has the span, or null
    where its List is null; and the frame's other columns.

    Notes
    -----
    A tag with no type, such as "B", gives a span whose type is empty. Lists of unequal length, a
    null tag and any other tag are errors that name the row, and a column with a name that the
    result needs is an error too. Each span repeats the frame's other columns, so first drop wide
    ones that you do not need.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"tags": [["B-PER", "I-PER", "O"]], "tagger": [["B-PER", "O", "O"]]})
    >>> df.eval.spans(truth="tags", pred="tagger").rows()
    [(0, 'PER', 0, 1, False, True), (0, 'PER', 0, 2, True, False)]
    """
    selection = SelectedColumns(frame)
    actual, models = selection.column(truth, "truth"), selection.columns(pred, "pred")
    if not models:
        raise InputError(arg("pred") + " selects no column", "name each model's List of tags")
    tagged = [actual, *models.values()]
    for column in tagged:
        _check_type(column)
    others = _other_columns(selection, tagged)
    schema = dict(_SPAN)
    for name, dtype in [*((n, pl.Boolean()) for n in (actual.name, *models)), *others.items()]:
        if name in schema:
            raise InputError(f"The result would have two columns named {name!r}", "rename one")
        schema[name] = dtype
    kept = [exactly(name).alias(f"other {at}") for at, name in enumerate(others)]
    rows = selection.source.select(*selection.selected, *kept).with_row_index(_ROW)

    def of_batch(batch: pl.DataFrame) -> pl.DataFrame:
        found = _all_spans(batch, tagged)
        return pl.DataFrame(dict(zip(schema, found.get_columns(), strict=True)))

    return rows.map_batches(
        of_batch,
        schema=schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def _check_type(column: Column) -> None:
    expected = "a List of tags such as 'B-PER'"
    if not isinstance(column.dtype, pl.List | pl.Array):
        raise column.wrong_type(
            expected, "gather each sentence's tokens with group_by(..., maintain_order=True).agg"
        )
    if not (is_text(column.inner_types[0]) or column.inner_types[0] == pl.Null):
        raise column.wrong_type(
            expected, "map ids to tags with list.eval(pl.element().replace_strict(names))"
        )


def _other_columns(selection: SelectedColumns, tagged: Sequence[Column]) -> dict[str, pl.DataType]:
    """The types of the frame's columns, apart from the Lists from which the tags are read."""
    read: set[str] = set()
    for expr in selection.selected:
        keys = selection.source.select(expr).collect_schema()
        # A selector has no root names, and its columns keep their own.
        read.update(expr.meta.root_names() or [c.name for c in tagged if c.key in keys])
    return {
        name: dtype
        for name, dtype in selection.source_schema.items()
        if not (name in read and dtype.is_nested())
    }


def _all_spans(batch: pl.DataFrame, tagged: Sequence[Column]) -> pl.DataFrame:
    """The result for some of the frame's rows, with its columns in order but privately named."""
    source_rows = batch[_ROW].cast(pl.Int64)
    lists = {column.key: batch[column.key].cast(pl.List(pl.String)) for column in tagged}
    _check_lengths(tagged, lists, source_rows)
    each = [
        _spans_of(column, lists[column.key], source_rows).with_columns(tagger=at)
        for at, column in enumerate(tagged)
    ]
    found = (
        pl.concat(each)
        .group_by("row", "start", "end", "type")
        .agg((pl.col("tagger") == at).any().alias(key) for at, key in enumerate(lists))
        .sort("row", "start", "end", "type")
    )
    row = found["row"]
    has_span = [pl.when(tags.is_not_null().gather(row)).then(key) for key, tags in lists.items()]
    described = found.select(source_rows.gather(row), "type", "start", "end", *has_span)
    others = batch.drop(_ROW, *lists)
    return described.hstack([column.gather(row) for column in others])


def _check_lengths(
    tagged: Sequence[Column], lists: Mapping[str, pl.Series], source_rows: pl.Series
) -> None:
    """Raises for the first row in which a model has more or fewer tags than the truth."""
    truth, *models = tagged
    expected = lists[truth.key].list.len()
    for model in models:
        lengths = lists[model.key].list.len()
        for row in (lengths != expected).arg_true().head(1):
            raise model.error(
                f"has {lengths[row]:,} tags in row {source_rows[row]}, but {truth.name!r} has "
                f"{expected[row]:,}",
                "give both a tag for each token, with 'O' for any that the model cut off",
            )


def _spans_of(column: Column, lists: pl.Series, source_rows: pl.Series) -> pl.DataFrame:
    """The `row` in the batch, `type`, `start` and `end` of each span in one column of tags."""
    tag, place = pl.col("tag"), pl.col("place")
    tokens = (
        pl.DataFrame({"tag": lists})
        .with_row_index("row")
        .filter(tag.list.len() > 0)
        .with_columns(place=pl.int_ranges(tag.list.len()))
        .explode("tag", "place")
        .filter(tag.ne_missing("O"))
    )
    _check_tags(column, tokens, source_rows)
    prefix, kind = tag.str.head(1), tag.str.slice(2)
    continues = pl.all_horizontal(
        prefix.is_in(["I", "E"]),
        prefix.shift().is_in(["B", "I"]),
        kind == kind.shift(),
        place == place.shift() + 1,
        pl.col("row") == pl.col("row").shift(),
    )
    starts = pl.col("starts")
    return tokens.with_columns(starts=~continues.fill_null(False)).select(
        pl.col("row").filter(starts),
        type=kind.filter(starts),
        start=place.filter(starts),
        end=place.filter(starts.shift(-1, fill_value=True)) + 1,
    )


def _check_tags(column: Column, tokens: pl.DataFrame, source_rows: pl.Series) -> None:
    """Raises for the first tag that is null, or is not an IOB or IOBES tag."""
    if tokens["tag"].unique().str.contains(_TAG).fill_null(False).all():
        return
    bad = tokens.filter(~pl.col("tag").str.contains(_TAG).fill_null(False)).row(0, named=True)
    fix = "write 'O', or B, I, E or S and a type, as in 'B-PER'"
    if bad["tag"] is None:
        fix = "drop such tokens from every List, or tag them 'O'"
    elif bad["tag"].startswith(("L-", "U-")):
        fix = "for BILOU tags, replace 'L-' with 'E-' and 'U-' with 'S-'"
    raise column.error(f"holds the tag {bad['tag']!r} in row {source_rows[bad['row']]}", fix)
