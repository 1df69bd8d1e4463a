"""The `drift` verb: how far each period's values lie from those of a reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Annotated, Any, TypeAlias, overload

import numpy as np
import polars as pl

from polars_eval._formulas.arrays import Floats
from polars_eval._inputs.arguments import AboveZero, checked, whole
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, key_clash, listing, no_effect
from polars_eval._inputs.frames import EagerFrame, Frame, as_lazy
from polars_eval._jobs.request import Columns, SelectedColumns
from polars_eval._messages import CAST, arg, kwarg
from polars_eval._monitoring import distances
from polars_eval._monitoring.distances import ValueCounts
from polars_eval._monitoring.reference import check_periods, like_columns
from polars_eval._periods import sorted_by_period
from polars_eval._statistics.gather import as_a_whole

Bins: TypeAlias = Annotated[int, whole(2, 10_000)]
# Takes the reference's sample and a period's, and returns a note on them or None.
Caveat: TypeAlias = Callable[[ValueCounts, ValueCounts], str | None]

CAVEAT = "_caveat"
DEFAULT_BINS = 10
_MEASURES = pl.Schema(
    {
        "psi": pl.Float64,
        "ks": pl.Float64,
        "null_share": pl.Float64,
        "reference_null_share": pl.Float64,
        "n": pl.Int64,
        "alert": pl.Boolean,
        "note": pl.String,
    }
)
_NOTABLE_NULL_MEAN = 0.05  # our choice: half of the PSI that is commonly read as a shift
_REGULAR_ROWS = 30  # a segment with so many rows a period is not absent by chance


@overload
def drift(
    frame: pl.LazyFrame,
    columns: Columns,
    *,
    period: IntoColumn | None = None,
    reference_rows: IntoColumn | None = None,
    reference_frame: Frame | None = None,
    by: Columns | None = None,
    bins: int = DEFAULT_BINS,
    max_psi: float | None = None,
) -> pl.LazyFrame: ...


@overload
def drift(
    frame: EagerFrame,
    columns: Columns,
    *,
    period: IntoColumn | None = None,
    reference_rows: IntoColumn | None = None,
    reference_frame: Frame | None = None,
    by: Columns | None = None,
    bins: int = DEFAULT_BINS,
    max_psi: float | None = None,
) -> pl.DataFrame: ...


def drift(
    frame: Frame,
    columns: Columns,
    *,
    period: IntoColumn | None = None,
    reference_rows: IntoColumn | None = None,
    reference_frame: Frame | None = None,
    by: Columns | None = None,
    bins: int = DEFAULT_BINS,
    max_psi: float | None = None,
) -> pl.LazyFrame | pl.DataFrame:
    """Measures how far each period's values have moved from those of the reference.

    Drift needs no truth, so it can warn before the labels arrive. The columns are read once, and
    held in memory.

    Parameters
    ----------
    columns
        Features or predictions that hold numbers, Booleans or text: one, a list, a selector, or
        {name: column}. NaN counts as missing.
    reference_frame
        Other rows to compare with, such as the training rows, in place of `reference_rows`. They
        need the `columns` and those of `by`. Without a `period`, the frame is compared as a whole.
    by
        Columns or expressions whose segments are each compared with their own reference.
    bins
        Numbers are cut at this many quantiles of the reference, with open ends. A number that
        fills a bin by itself gets its own bin, as do each category and the missing values.
    max_psi
        Adds `alert`, which is true where the PSI is clearly above this, by a test at 1%. A segment
        that had 30 rows or more in each reference period also alerts, with `n` 0, where it has
        none.

    Returns
    -------
    DataFrame or LazyFrame
        A row per segment, `period` outside the reference, and `column`. `psi` is the population
        stability index, in which an empty bin has half a count; 0.1 is commonly read as a shift,
        and 0.25 as a large one. `ks` is the Kolmogorov-Smirnov distance of the numbers that are
        present. `null_share` and `reference_null_share` are the shares of missing values, and `n`
        counts the period's rows, missing values included. `note` names new categories, and says
        when the rows are so few that chance explains much of a PSI.

    Notes
    -----
    Fractions that differ only by rounding, such as 0.1 and its Float32, are one value. The note on
    chance appears when chance alone gives a PSI of 0.05 or more. The test of `max_psi` is a
    noncentral χ² test, for which bins that expect less than a row are pooled.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"week": [1] * 100 + [2] * 100, "age": [*range(100), *range(20, 120)]})
    >>> moved = pe.drift(df, "age", period="week", reference_rows=pl.col("week") == 1, bins=2)
    >>> moved.select("period", "column", pl.col("psi", "ks").round(3)).row(0)
    (2, 'age', 0.169, 0.2)
    """
    checked("bins", bins, Bins)
    _check_reference(period, reference_rows, reference_frame)
    read = SelectedColumns(as_lazy(frame, [columns, period, reference_rows, by]))
    segments = {} if by is None else read.columns(by, "by")
    watched = read.columns(columns, "columns")
    time = read.column(pl.lit(0) if period is None else period, "period")
    is_reference = read.column(
        pl.lit(False) if reference_rows is None else reference_rows, "reference_rows"
    )
    if not watched:
        raise InputError(
            arg("columns") + " selects no column", "name at least one feature or prediction"
        )
    for column in watched.values():
        if not (column.is_number or column.is_boolean or column.is_text):
            raise column.wrong_type("numbers, Booleans or text", CAST + " it", "leave it out")
    schema = drift_schema({n: column.dtype for n, column in segments.items()}, time.dtype, max_psi)
    if period is None:
        del schema["period"]
    keys = [column.key for column in segments.values()]
    on_bins = note_on_bins(bins, has_numbers=any(column.is_number for column in watched.values()))

    def finish(rows: pl.DataFrame) -> pl.DataFrame:
        shared = rows.select(*keys, period=time.values, is_reference=is_reference.values)
        if reference_frame is None:
            check_periods(shared)
        else:
            _check_both_frames(shared)
        parts = [
            drift_of_counts(
                shared.with_columns(value=rows[column.key], count=1),
                keys,
                name,
                bins,
                max_psi=max_psi,
                is_number=column.is_number,
                caveat=lambda *_: on_bins,
            ).drop(CAVEAT)
            for name, column in watched.items()
        ]
        result = sorted_by_period(pl.concat(parts), keys)
        result = result.drop("period") if period is None else result
        return result.rename(dict(zip(keys, segments, strict=True)))

    rows = read.select(read.source)
    if reference_frame is not None:
        other = SelectedColumns(as_lazy(reference_frame, [columns, by]))
        rows = _with_reference(rows, other, (by, segments), (columns, watched), is_reference)
    if not isinstance(frame, pl.LazyFrame):
        return finish(rows.collect())
    return as_a_whole(rows, finish, schema)


def _check_reference(period: object, reference_rows: object, reference_frame: object) -> None:
    """Checks that the reference is given in just one way, with the period that it needs."""
    if (reference_rows is None) == (reference_frame is None):
        raise InputError(
            "Drift needs exactly one reference",
            "pick earlier periods with " + kwarg("reference_rows"),
            "pass other rows as " + kwarg("reference_frame"),
        )
    if reference_rows is not None and period is None:
        raise InputError(
            arg("reference_rows") + " picks periods", "name their column with " + kwarg("period")
        )


def _check_both_frames(rows: pl.DataFrame) -> None:
    """Checks that `reference_frame` has rows, and that each of the frame's own has a period."""
    if not rows["is_reference"].any():
        raise InputError(arg("reference_frame") + " has no rows", "pass the rows to compare with")
    if (own := rows.filter(~pl.col("is_reference"))).height:
        check_periods(own.with_columns(is_reference=True))


def _with_reference(
    rows: pl.LazyFrame,
    other: SelectedColumns,
    by: tuple[Columns | None, Mapping[str, Column]],
    watched: tuple[Columns, Mapping[str, Column]],
    is_reference: Column,
) -> pl.LazyFrame:
    """Appends the rows of `reference_frame` to the selected `rows`, with a null period.

    `by` and `watched` each hold an argument, and the columns that it selected from the frame.
    """
    keys, values = like_columns(other, "by", *by), like_columns(other, "columns", *watched)
    # A key that the frame's type cannot hold is a segment that the frame lacks.
    typed = [theirs.values.cast(ours.dtype, strict=False).alias(ours.key) for ours, theirs in keys]
    fits = [
        cast.is_null() == theirs.values.is_null()
        for cast, (_, theirs) in zip(typed, keys, strict=True)
    ]
    reference = (
        other.select(other.source)
        .filter(True, *fits)
        .select(*typed, *(theirs.values.alias(ours.key) for ours, theirs in values))
        .with_columns(pl.lit(True).alias(is_reference.key))
    )
    texts = pl.Schema({ours.key: pl.String() for ours, _ in values if ours.is_text})
    return pl.concat([rows.cast(texts), reference.cast(texts)], how="diagonal_relaxed")


def drift_of_counts(
    counts: pl.DataFrame,
    by: Sequence[str],
    column: str,
    bins: int,
    *,
    max_psi: float | None = None,
    is_number: bool,
    caveat: Caveat = lambda *_: None,
) -> pl.DataFrame:
    """Computes the rows of `drift` for one column, from counts of its values.

    `counts` has the columns of `by`, and `period`, `is_reference`, `value` and `count`. A value may
    repeat, and is null where it is missing. A row whose count is null only shows that its period
    exists. `caveat` may add to a row's note, and what it adds is also in a last column, CAVEAT.
    """
    bins = checked("bins", bins, Bins)
    schema = drift_schema({n: counts.schema[n] for n in by}, counts.schema["period"], max_psi)
    if max_psi is not None:
        counts = pl.concat([counts, _expected_samples(counts, by)], how="diagonal_relaxed")
    counts = counts.filter(pl.col("count").is_not_null())
    value, labels = pl.col("value"), None
    if not is_number:
        value = value.cast(pl.String)
        labels = counts.select(value.drop_nulls().unique().sort()).to_series()
        value = value.cast(pl.Enum(labels)).to_physical()
    elif not counts.schema["value"].is_integer():
        value = value.cast(pl.Float64)
        if variants := distances.rounding_variants(counts.select(value).to_series().to_numpy()):
            value = value.replace(variants)
    # The reference's periods are pooled under a null, which comes first in its segment.
    samples = (
        counts.with_columns(value.cast(pl.Float64), pl.col("count").cast(pl.Float64))
        .group_by(*by, period=pl.when(~pl.col("is_reference")).then("period"))
        .agg("value", "count")
        .sort(*map(pl.nth, range(len(by) + 1)), nulls_last=[*[True] * len(by), False])
    )
    segments = samples.select(pl.struct(pl.nth(range(len(by)))).rle_id()) if by else None
    segment_of = [0] * len(samples) if segments is None else segments.to_series().to_list()
    rows = [
        row
        for _, at in groupby(range(len(samples)), segment_of.__getitem__)
        for row in _segment_rows(samples[list(at)], bins, max_psi, labels, caveat)
    ]
    later = samples.filter(pl.col("period").is_not_null()).drop("value", "count")
    measures = pl.DataFrame(rows, {**_MEASURES, CAVEAT: pl.String()})
    result = later.with_columns(column=pl.lit(column)).hstack(measures)
    return pl.DataFrame([result[name] for name in [*schema, CAVEAT]])


def _expected_samples(counts: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Gives a count of 0 in every later period to each segment that the reference always had."""
    periods = counts.select("period", "is_reference").unique()
    sizes = counts.filter("is_reference").group_by(*by, "period").agg(pl.sum("count"))
    regular = (
        sizes.filter(pl.col("count") >= _REGULAR_ROWS)
        .group_by(*by, count=pl.lit(0))
        .agg(_periods=pl.len())
        .filter(_periods=periods["is_reference"].sum())
    )
    return regular.drop("_periods").join(periods.filter(~pl.col("is_reference")), how="cross")


def note_on_bins(bins: int, *, has_numbers: bool) -> str | None:
    """Gives a note if `bins` was changed, although only numbers are cut into bins."""
    if has_numbers or bins == DEFAULT_BINS:
        return None
    return str(no_effect("bins", "each category has a bin of its own"))


def drift_schema(
    by: Mapping[str, pl.DataType], period: pl.DataType, max_psi: float | None
) -> pl.Schema:
    """Returns the schema of the result, and refuses a key that clashes with its columns."""
    own = {"period": period, "column": pl.String(), **_MEASURES}
    if checked("max_psi", max_psi, AboveZero | None) is None:
        del own["alert"]
    for name in by.keys() & own:
        raise key_clash(name)
    return pl.Schema({**by, **own})


def _segment_rows(
    samples: pl.DataFrame,
    bins: int,
    max_psi: float | None,
    labels: pl.Series | None,
    caveat: Caveat,
) -> Iterator[dict[str, Any]]:
    """Yields the measures of each period of one segment. Its reference, if any, comes first."""
    reference, edges = ValueCounts.of(np.empty(0), np.empty(0)), np.empty(0)
    for is_reference, values, counts in zip(
        samples["period"].is_null(), samples["value"], samples["count"], strict=True
    ):
        tally = ValueCounts.of(values.to_numpy(), counts.to_numpy())
        if is_reference:
            reference, edges = tally, distances.quantile_edges(tally, bins)
            continue
        row, notes = _measures_and_notes(reference, tally, edges, max_psi, labels)
        if nans := counts.filter(values.is_nan()).sum():
            notes.append(f"NaN counts as missing ({nans:,.0f} here)")
        row[CAVEAT] = caveat(reference, tally)
        yield row | {"note": "; ".join(filter(None, [*notes, row[CAVEAT]])) or None}


def _measures_and_notes(
    reference: ValueCounts,
    period: ValueCounts,
    edges: Floats,
    max_psi: float | None,
    labels: pl.Series | None,
) -> tuple[dict[str, Any], list[str]]:
    """Compares one period with the reference. `labels` names the codes, and is None for numbers."""
    row: dict[str, Any] = {
        "null_share": period.n_missing / period.size if period.size else None,
        "reference_null_share": reference.n_missing / reference.size if reference.size else None,
        "n": round(period.size),
    }
    if not reference.size:
        return row, ["the reference has no rows of this segment"]
    if not period.size:
        return row | {"alert": True}, ["no rows, though each period of the reference had some"]
    notes = []
    if labels is None:
        row["ks"] = distances.ks(reference, period)
    else:
        edges = np.union1d(reference.values, period.values)
        notes += _new_categories(reference, period, labels)
    binned = reference.binned(edges), period.binned(edges)
    row["psi"], null_mean = distances.psi(*binned)
    if max_psi is not None:
        row["alert"] = distances.is_psi_above(*binned, max_psi)
    for name, sample in {"the reference": reference, "this period": period}.items():
        if not sample.n_present:
            notes.append(f"every value is missing in {name}")
    if null_mean >= _NOTABLE_NULL_MEAN:
        expected = f"a PSI of about {null_mean:.2f}" if null_mean < 1 else "a large PSI"
        notes.append(f"with so few rows per bin, chance alone gives {expected}")
    return row, notes


def _new_categories(reference: ValueCounts, period: ValueCounts, labels: pl.Series) -> list[str]:
    """Returns a note that names the commonest categories that the reference lacks, if any."""
    is_new = ~np.isin(period.values, reference.values)
    if not is_new.any():
        return []
    counts = period.counts[is_new]
    commonest = period.values[is_new][np.argsort(-counts, kind="stable")[:4]]
    names = listing(labels.gather(commonest.astype(np.int64)), limit=3)
    return [f"not in the reference: {names} ({counts.sum():,.0f} of {period.size:,.0f} rows)"]
