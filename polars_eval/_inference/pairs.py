"""Sets each model against a reference, for the verbs that take `reference=`."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from polars_eval._inference.design import Design
from polars_eval._inference.estimator import Estimator
from polars_eval._inference.evidence.base import Cards, Model
from polars_eval._inputs.errors import InputError, listing
from polars_eval._jobs.request import Columns, Request
from polars_eval._messages import arg
from polars_eval._progress import Progress, progress_bar


def with_reference(frame: pl.LazyFrame, shared: Mapping[str, Any], reference: str) -> Columns:
    """Checks the `reference`, and returns `pred` with that column added if it was not there."""
    pred: Columns = shared["pred"]
    given = Request(frame, pred=pred, by=shared.get("by"))
    if not isinstance(reference, str):
        cause = arg("reference") + f" must be the name of a model, got {reference!r}"
        raise InputError(cause, "give that name as text")
    if given.long_form:
        return pred
    if list(given.models) == [reference]:
        raise InputError(
            arg("pred") + f" holds only the reference {reference!r}", "add a model to compare"
        )
    if reference in given.models:
        return pred
    if reference not in given.source_schema:
        raise InputError(
            arg("reference") + f": there is no model or column {reference!r}",
            f"the models are {listing(given.models)}",
        )
    if isinstance(pred, Mapping):
        return {**pred, reference: reference}
    return [pred, reference] if isinstance(pred, str | pl.Expr) else [*pred, reference]


class Pairs:
    """The scorecards of each model and the reference, on the rows that both have.

    In long form `cards` has the one key None, since only the data names the models.
    """

    def __init__(self, design: Design, reference: str) -> None:
        self._design, self._reference, models = design, reference, design.request.models
        self.cards: dict[Model, Cards]
        if design.request.long_form:
            self.cards = {None: design.evaluation.scorecards()}
        else:
            self.cards = {m: design.paired([m, reference]) for m in models if m != reference}

    @property
    def contrasts(self) -> list[tuple[Cards, list[Model]]]:
        return [(cards, list(cards)) for cards in self.cards.values()]

    def assemble(
        self,
        estimator: Estimator,
        title: str,
        rows_of: Callable[[Estimator, Cards, str, Progress], pl.DataFrame],
    ) -> pl.DataFrame:
        """Stacks what `rows_of` gives for each pair and metric. `title` labels the progress bar."""
        pairs = self._of_long_form(estimator) if None in self.cards else self.cards
        work = [(model, name) for model in pairs for name in self._design.evaluation.members]
        with progress_bar(title) as progress:
            parts = [(m, rows_of(estimator, pairs[m], n, progress)) for m, n in progress.over(work)]
        return self._design.request.assemble(estimator.groups, parts)

    def _of_long_form(self, estimator: Estimator) -> dict[Model, Cards]:
        models, reference = estimator.evidence.models(), self._reference
        if reference not in models or len(models) < 2:
            raise InputError(
                f"Column 'model' holds {listing(models) or 'nothing'}",
                "it must hold the "
                + arg("reference")
                + f" {reference!r}, and a model to compare with it",
            )
        card = self.cards[None][None]
        return {m: dict.fromkeys([m, reference], card) for m in models if m != reference}
