"""Finds the segments that cannot be judged, since they send no rows, predictions or labels."""

from dataclasses import dataclass

import polars as pl

_NEEDS = {"rows": "n_rows", "predictions": "n_predicted", "labels": "n_used"}


@dataclass(frozen=True)
class Silence:
    """A segment, by its number, that `lacks` rows, predictions or labels from the period `since`.

    `model` is None if that holds for every model.
    """

    segment: int
    model: str | None
    lacks: str
    since: int


def find_silences(sizes: pl.DataFrame, last: int) -> list[Silence]:
    """Lists the segments that lack something in the period `last`, the longest silence first.

    `sizes` has the `model`, the numbers of the `segment` and the `period`, and their `n_rows`,
    `n_predicted` and `n_used`. Labels that are no later than those of all other segments are merely
    late, and are not listed.
    """
    period = pl.col("period")
    last_with = {what: period.filter(pl.col(n) > 0).max() for what, n in _NEEDS.items()}
    series = sizes.group_by("segment", "model").agg(first=period.min(), **last_with)
    due = {"rows": last, "predictions": last, "labels": series["labels"].fill_null(-1).max()}
    lacks = pl.coalesce(
        pl.when(pl.col(what).fill_null(-1) < due[what]).then(
            pl.struct(lacks=pl.lit(what), since=pl.coalesce(pl.col(what) + 1, "first"))
        )
        for what in _NEEDS
    )
    found = series.select("segment", "model", found=lacks)
    is_shared = pl.col("found").n_unique().over("segment") == 1
    is_shared &= pl.len().over("segment") == sizes["model"].n_unique()
    found = found.with_columns(pl.when(~is_shared).then("model")).drop_nulls("found").unique()
    return [Silence(*row) for row in found.unnest("found").sort("since", "segment", "model").rows()]
