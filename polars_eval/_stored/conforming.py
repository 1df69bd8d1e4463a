"""Gives the frames of several summaries one schema, although their days were read as other types.

A text file has no types, so a day without labels or predictions has a *blank* column, of the type
Null, and a day whose only score is 0 has integers, which metrics read as labels. Such a day takes
the types of the other days.
"""

import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._messages import CAST
from polars_eval._statistics.binned_ranking import grid_position
from polars_eval._statistics.entries import WEIGHT, Entries
from polars_eval._statistics.gather import summarise_batch
from polars_eval._statistics.names import Asker, StatisticName
from polars_eval._stored.contents import ALIKE_AS_SCORES, Contents, as_scores
from polars_eval._stored.file import Stored
from polars_eval._stored.recipe import Recipe


def contents_of(recipe: Recipe, n_rows: int = 0) -> Contents:
    """Plans the statistics that a summary with this recipe holds, on `n_rows` rows of nulls."""
    keys = {f"_key {name}": dtype for name, dtype in recipe.keys.items()}
    return Contents(recipe, pl.DataFrame(schema=keys | recipe.input_types()).clear(n_rows).lazy())


class CommonSchema:
    """The columns of a summary with this recipe. `origin` names such a summary in errors."""

    def __init__(self, recipe: Recipe, origin: str) -> None:
        self._recipe, self._origin = recipe, origin
        contents = self.contents = contents_of(recipe, n_rows=1)
        request = contents.request
        rows = contents.prepare(request.select(request.source), 0).collect()
        frame = summarise_batch(request.plan, rows, contents.keys).checked().frame
        self._of_missing_row = frame.rename(contents.names)
        self._names: dict[str, list[StatisticName]] = {}
        for name, column in request.plan.columns.items():
            self._names.setdefault(contents.names[column], []).append(name)

    def conformed(self, part: Stored) -> pl.DataFrame:
        """Returns the frame of `part` with the common column names and types.

        Statistics are looked up by their names, since the order of the metrics decided what a file
        calls their columns.
        """
        retyped = {
            role: dtype
            for role, dtype in part.recipe.types.items()
            if dtype != self._recipe.types.get(role)
        }
        for model in self._recipe.models:
            if retyped.get(f"pred {model}", pl.Null()).is_integer():
                self._check_alike_as_scores(part, model)
        columns = []
        for column, dtype in self._of_missing_row.schema.items():
            if column not in self._names:
                found = part.frame.get_column(column, default=None)
            elif retyped or part.recipe.has_no_usable_row:
                found = self._statistic_of_retyped(part, column)
            else:
                found = part.statistic(self._names[column][0])
            if found is None or found.dtype not in (dtype, pl.Null):
                raise self._error(part, column)
            columns.append(found.cast(dtype).alias(column))
        return pl.DataFrame(columns)

    def _statistic_of_retyped(self, part: Stored, column: str) -> pl.Series | None:
        """Finds a statistic in a summary whose inputs had other types, and so another plan."""
        names, blank = self._names[column], part.recipe.blank_models
        empty = self._of_missing_row[column]
        for name in names:
            for spelling in (name, as_scores(name.what, name.asker.model)):
                found = part.statistic(spelling, strict=True)
                if found is not None and found.dtype == empty.dtype:
                    return found
        name = names[0]
        if name.what == "nulls":  # of a Struct's field, on a day without any Struct
            for model in (m for m in blank if str(name.asker.model).startswith(f"{m}.")):
                return part.statistic(StatisticName("nulls", Asker(model)))
        if name.what == "distribution" and (found := part.statistic(name)) is not None:
            return self._converted(found, column, has_labels=not part.recipe.has_no_usable_row)
        askers = [name.asker, name.against or name.asker]
        if part.recipe.has_no_usable_row or any(asker.model in blank for asker in askers):
            return empty.new_from_index(0, part.frame.height)
        return part.statistic(name)

    def _converted(self, found: pl.Series, column: str, *, has_labels: bool) -> pl.Series | None:
        """Turns a distribution of false and true into one of 0 and 1, or the reverse.

        Other values give None. So does a day with labels, whose metrics read the day's own type.
        """
        entries, empty = Entries.from_lists(found), self._of_missing_row[column]
        frame, name, plan = entries.frame, self._names[column][0], self.contents.request.plan
        if frame.is_empty():
            return empty.new_from_index(0, len(found))
        if "value" in frame:
            score = pl.col("value").replace_strict({"false": 0.0, "true": 1.0}, default=None)
            frame = frame.with_columns(score=score, positive=False).drop("value")
        elif self._recipe.types.get(f"pred {name.asker.model}") == pl.Boolean:
            positions = grid_position(pl.DataFrame({"score": [0.0, 1.0]}))
            zero, one = positions[:, np.newaxis] >> frame["shift"].to_numpy()
            value = pl.when(cell=pl.Series(zero)).then(False).when(cell=pl.Series(one)).then(True)
            frame = frame.select(value.cast(pl.String).alias("value"), WEIGHT)
        else:
            return None
        if has_labels or any(each.has_nulls() for each in frame):
            return None
        return plan.tables[plan.columns[name]].compact(Entries(frame, entries.offsets)).to_lists()

    def _check_alike_as_scores(self, part: Stored, model: str) -> None:
        """Refuses integer predictions if, read as scores, they would decide some row otherwise."""
        asker = None if self._recipe.is_long_form else model
        if asker in self.contents.label_models:
            return
        alike = part.statistic(as_scores(ALIKE_AS_SCORES, asker), strict=True)
        if alike is not None and not alike.is_null().all():
            n = part.statistic(StatisticName("n", Asker(asker)))
            if not alike.eq_missing(n).all():
                raise self._error(part, ALIKE_AS_SCORES)

    def _error(self, part: Stored, column: str) -> InputError:
        """Blames the types of the inputs for a statistic that is lacking, or else the file."""
        for role, dtype in part.recipe.types.items():
            if dtype not in (wanted := self._recipe.types[role], pl.Null):
                as_floats = " (write 0 as 0.0)" * (wanted.is_float() and dtype.is_integer())
                return InputError(
                    f"{self._origin} and {part.origin} cannot be merged: {role} is {wanted} in "
                    f"the first and {dtype} in the second",
                    CAST + f" it{as_floats}, and summarise again",
                )
        return InputError(
            f"{part.origin} is damaged: it lacks {column!r}", "summarise those rows again"
        )
