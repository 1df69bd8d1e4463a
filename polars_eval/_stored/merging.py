"""Merges stored summaries, and refuses whatever would count rows twice or mix unlike things."""

import json
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._messages import kwarg, shell
from polars_eval._statistics.entries import BUCKET
from polars_eval._statistics.summary import GroupSummary
from polars_eval._stored.conforming import CommonSchema
from polars_eval._stored.file import Stored

_BYTES_AT_ONCE = 1 << 24


def merged(summaries: Iterable[Stored], overlap: bool) -> Stored:
    """Merges summaries that were made with the same arguments.

    A run that comes twice is an error. So are equal keys in two summaries, unless `overlap` allows
    them.
    """
    parts = list(summaries)
    if not parts:
        raise InputError("There are no summaries to merge", "pass at least one")
    by_recipe: dict[str, Stored] = {}
    for part in parts:
        by_recipe.setdefault(json.dumps(part.recipe.data), part)
    distinct = by_recipe.values()
    # The summary whose types say most gives the recipe, and the others fill in its blanks.
    first = min(distinct, key=lambda part: part.recipe.vagueness)
    first = replace(first, recipe=first.recipe.completed_by(part.recipe for part in distinct))
    for part in distinct:
        _check_alike(first, part)
    made_by: dict[str, str] = {}
    for part in parts:
        for run in part.runs:
            if run in made_by:
                raise InputError(
                    f"{made_by[run]} and {part.origin} hold the same run of summarize, whose "
                    "rows would count twice",
                    "leave one out",
                )
            made_by[run] = part.origin
    schema = CommonSchema(first.recipe, first.origin)
    contents = schema.contents
    for at, part in enumerate(parts):
        parts[at] = replace(part, frame=schema.conformed(part))

    frame = pl.concat([part.frame for part in parts], rechunk=False)
    if len(parts) > 1 and (error := _overlap_error(parts)):
        if not overlap:
            raise error
        private = contents.in_terms_of_plan(frame)
        rolled = rolled_up(
            GroupSummary(contents.request.plan, contents.keys, private, {}), contents.keys
        )
        frame = rolled.frame.rename(contents.names).select(pl.selectors.by_name(frame.columns))
    unfit = {asker: why for part in parts for asker, why in part.unfit.items()}
    labels = list(dict.fromkeys(label for part in parts for label in part.labels))
    return Stored(first.recipe, frame, contents.stored_columns, unfit, labels, list(made_by))


def rolled_up(summary: GroupSummary, keys: list[str], *changes: pl.Expr) -> GroupSummary:
    """Applies the expressions `changes` to a summary's frame, and then rolls it up to `keys`.

    It works on one slice at a time, since a roll-up copies its tables a few times.
    """
    frame, size = summary.frame, summary.frame.estimated_size()
    slices = frame.iter_slices(max(1, int(frame.height * _BYTES_AT_ONCE / (size + 1))))
    parts = [
        replace(summary, frame=rows.with_columns(changes)).roll_up(keys)
        for rows in [*slices] or [frame]
    ]
    return GroupSummary.merge(*parts) if len(parts) > 1 else parts[0]


def _check_alike(first: Stored, part: Stored) -> None:
    """Raises an error if the recipes of two summaries do not allow a merge."""
    try:
        difference = first.recipe.difference(part.recipe)
    except InputError as error:
        raise InputError(f"{part.origin}: {error}") from None
    if difference:
        raise InputError(
            f"{first.origin} and {part.origin} cannot be merged: {difference}",
            "summarise both with the same arguments and types",
            hints=[
                shell(f"For a column of codes, pass summarize --text {key}.")
                for key in _keys_text_in_one(first, part)
            ],
        )


def _keys_text_in_one(*parts: Stored) -> list[str]:
    """Lists the keys that are text in only one of two summaries, as when codes were all digits."""
    ours, theirs = (part.recipe.keys for part in parts)
    return [
        key
        for key in ours
        if key in theirs and (ours[key] == pl.String) != (theirs[key] == pl.String)
    ]


def _overlap_error(parts: list[Stored]) -> InputError | None:
    """Returns an error that names two summaries with the same keys, or None if there are none."""
    names = list(parts[0].recipe.keys)
    keys = pl.concat(
        part.frame.select(
            pl.selectors.by_name(names), _part=pl.col(BUCKET).cast(pl.Int64) * 0 + at
        ).unique()
        for at, part in enumerate(parts)
    )
    key = pl.struct(pl.selectors.by_name(names)) if names else pl.col("_part") * 0
    repeated = keys.filter(key.is_duplicated())
    if repeated.is_empty():
        return None
    same = repeated.filter(key.eq_missing(key.first()))
    where = ", ".join(f"{name} = {same[name][0]}" for name in names) or "the whole of the data"
    first, second = (parts[at].origin for at in same["_part"][:2])
    return InputError(
        f"{first} and {second} both cover {where}, so rows may count twice",
        "remove the older one",
        "pass " + kwarg("overlap", True) + " if they are shards that hold different rows",
    )
