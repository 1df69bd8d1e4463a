"""The `@row_verb` decorator, for verbs whose result is made of the frame's own rows."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Concatenate, NamedTuple, ParamSpec, cast

import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval._jobs.job import Verb
from polars_eval._statistics.gather import deferred

P = ParamSpec("P")


class Pending(NamedTuple):
    """A result that no single query gives: the function that computes it, and its schema."""

    compute: Callable[[], pl.DataFrame]
    schema: pl.Schema


def row_verb(plan: Callable[Concatenate[pl.LazyFrame, P], pl.LazyFrame | Pending]) -> Verb[P]:
    """Makes a verb from a function of a LazyFrame. The verb accepts any kind of frame.

    The named levels of a pandas index become columns, so that the result keeps them.
    """

    @functools.wraps(plan)
    def run(frame: Frame, *args: P.args, **kwargs: P.kwargs) -> pl.LazyFrame | pl.DataFrame:
        planned = plan(as_lazy(frame), *args, **kwargs)
        if isinstance(frame, pl.LazyFrame):
            return deferred(*planned) if isinstance(planned, Pending) else planned
        return planned.compute() if isinstance(planned, Pending) else planned.collect()

    frame, *arguments = inspect.signature(plan).parameters.values()
    run.__dict__["__signature__"] = inspect.Signature([frame.replace(annotation=Frame), *arguments])
    return cast(Verb[P], run)


def check_no_clash(added: Iterable[str], own: Collection[str]) -> None:
    """Refuses to add a column under a name that the frame has."""
    for name in added:
        if name in own:
            raise InputError(
                f"The frame has a column {name!r}, and the result would add another",
                "rename it",
                "drop it",
            )
