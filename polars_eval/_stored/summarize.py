"""Making a summary of rows, and reading summaries from files."""

import glob
import os
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import polars as pl

from polars_eval._inputs.arguments import Count, checked, flag
from polars_eval._inputs.errors import InputError, cause_of, warn
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval._inputs.labels import Label
from polars_eval._jobs.counts import refuse_counts
from polars_eval._jobs.job import Job, with_named_parameters
from polars_eval._jobs.metric_set import Metrics
from polars_eval._jobs.request import Columns, Distinct, ForMetrics
from polars_eval._messages import Message, arg
from polars_eval._statistics.gather import summarise
from polars_eval._statistics.summary import GroupSummary
from polars_eval._stored.contents import HAS_UNFIT, PRESENT, Contents
from polars_eval._stored.file import Stored
from polars_eval._stored.format_1 import stored_asker
from polars_eval._stored.merging import merged
from polars_eval._stored.recipe import Recipe
from polars_eval._stored.summary import Summary

_DEFAULT_BINS = 1024
# More combinations of models with a prediction get a warning. The number is a choice of ours.
_MANY_PATTERNS = 16

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@with_named_parameters
def summarize(
    frame: Frame,
    *,
    metrics: Metrics,
    cluster: Columns | None = None,
    approx_bins: int = _DEFAULT_BINS,
    counts: None = None,
    **shared: Unpack[ForMetrics],
) -> Summary:
    """Reduces rows to a small summary, from which to evaluate and monitor these metrics later.

    It runs at once, in one pass. Put the day and the segments in `by`: any roll-up of those keys
    can be evaluated later. The summary's size is bounded for each group, and for each combination
    of models that lack a prediction in some row. A metric that needs all rows at once, such as
    `median_ae`, is refused.

    Parameters
    ----------
    cluster
        Rows that share this value (a user, a patient) stay one cluster, also across days.
    approx_bins
        How finely scores are told apart. A ranking metric's `_error` shows what that costs.
    counts
        Not supported, since a row that stands for many cannot be split among jackknife buckets.

    Returns
    -------
    A `pe.Summary`, to save with `write_parquet` and to read with `pe.read_summary`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"day": [1, 1, 2, 2], "y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
    >>> summary = df.eval.summarize(truth="y", pred="p", metrics="roc_auc", by="day")
    >>> summary.report(by="day")["roc_auc"].to_list(), summary.report()["roc_auc"].item()
    ([1.0, 1.0], 0.75)
    """
    refuse_counts(counts)
    run = SummaryRun(
        as_lazy(frame, [shared, metrics, cluster]), shared, metrics, cluster, approx_bins
    )
    request = run.job.request
    rows = run.job.prepare(request.select(request.source), 0)
    return run.finish(run.job.check(summarise(request.plan, rows, run.job.keys)))


class SummaryRun:
    """One run of `summarize`, in steps that can also be run on a Dask cluster.

    `job` summarises the frame that `select(rows)` gives. `finish` turns the job's checked summary
    into a `Summary`.
    """

    def __init__(
        self,
        frame: pl.LazyFrame,
        shared: ForMetrics,
        metrics: Metrics,
        cluster: Columns | None,
        approx_bins: int,
    ) -> None:
        bins = checked("approx_bins", approx_bins, Count)
        self._recipe, self.select = Recipe.of(frame, shared, metrics, cluster, bins)
        self._id = uuid.uuid4()
        # A cluster keeps its bucket in every run. Without clusters each run gets its own seed, or
        # small runs would all fill the same few buckets.
        seed = self._id.int % 2**32 if cluster is None else 0
        contents = self._contents = Contents(self._recipe, self.select(frame), seed)
        has_numbers = any(each.is_number for each in contents.distributions.values())
        if bins != _DEFAULT_BINS and not has_numbers and "approx_bins" in contents.request.notes:
            warn(contents.request.notes["approx_bins"])
        finer = contents.keys[len(contents.request.keys) :]
        self.job = _SummarizeJob(
            contents.request, {}, lambda summary: summary.frame, finer, contents.prepare
        )

    def finish(self, summary: GroupSummary) -> Summary:
        frame = summary.sorted().frame.rename(self._contents.names)
        _warn_of_missing_predictions(frame[PRESENT].n_unique(), len(self._recipe.models))
        unfit = {stored_asker(asker): cause_of(why) for asker, why in (summary.unfit or {}).items()}
        frame = frame.with_columns(pl.lit(bool(unfit)).alias(HAS_UNFIT))
        columns, labels = self._contents.stored_columns, self.job.labels
        return Summary(Stored(self._recipe, frame, columns, unfit, labels, [self._id.hex]))


def _warn_of_missing_predictions(n_patterns: int, n_models: int) -> None:
    # Models that start one after another add just one combination each, which is harmless.
    if n_patterns > max(_MANY_PATTERNS, 2 * n_models):
        warn(
            Message(
                f"The {n_models} models lack predictions in {n_patterns:,} different "
                "combinations. The summary keeps each apart, to compare models on the rows "
                "that both have, so it is large and slow",
                "fill or drop the null predictions",
                "summarise fewer models at once",
            )
        )


@dataclass(frozen=True)
class _SummarizeJob(Job):
    """A job that records some `labels` where the positive class is absent, and raises no error.

    One day may lack that class. It is an error only if all the rows that are later evaluated lack
    it.
    """

    labels: list[Label] = field(default_factory=list)

    def check(self, summary: GroupSummary, distinct: Distinct | None = None) -> GroupSummary:
        def record_labels(values: pl.Expr) -> pl.Series:
            rows = self.request.select(self.request.source)
            found = (
                distinct(values) if distinct else rows.select(values.unique()).collect().to_series()
            )
            self.labels.extend(
                label for label in found.drop_nulls().sort()[:9] if label not in self.labels
            )
            return pl.Series()

        return super().check(summary, record_labels)


def read_summary(paths: Paths, *, overlap: bool = False) -> Summary:
    """Reads the summaries in these files, and merges them. Reading runs no code from a file.

    Parameters
    ----------
    paths
        A file, a glob, or a list of them.
    overlap
        Equal keys in two files are an error, since a day may have been summarised twice. Pass True
        if the files are shards, which hold different rows.

    Examples
    --------
    >>> year = pe.read_summary("summaries/*.parquet")  # doctest: +SKIP
    >>> year.intervals(by=pl.col("day").dt.truncate("1mo"))  # doctest: +SKIP
    """
    files = [file for pattern in _patterns(paths) for file in _matches(pattern)]
    stored = merged(map(Stored.read, files), flag("overlap", overlap))
    return Summary(replace(stored, origin=str(files[0]) if len(files) == 1 else ""))


def _patterns(paths: Paths) -> list[Path]:
    """Returns the argument `paths` as a list of paths, each of which may be a glob."""
    given = (
        [paths]
        if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
        else list(paths)
    )
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError(
            arg("paths") + " must be a file, a glob or a list of them",
            "for summaries, use Summary.merge",
        )
    return [Path(path).expanduser() for path in given]


def _matches(pattern: Path) -> list[Path]:
    """Returns the file of this name, or else the sorted files that match it as a glob."""
    if pattern.is_dir():
        raise InputError(
            f"{pattern} is a folder", f"name its files, as in {str(pattern / '*.parquet')!r}"
        )
    if pattern.exists():
        return [pattern]
    if not (found := glob.glob(str(pattern), recursive=True)):  # noqa: PTH207 (may be absolute)
        raise InputError(f"No file matches {pattern}", "check the path")
    return sorted(map(Path, found))
