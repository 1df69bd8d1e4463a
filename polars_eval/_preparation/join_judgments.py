"""The `join_judgments` verb: a search's results and its relevance judgments, as one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_eval._inputs.arguments import require_columns
from polars_eval._inputs.columns import is_text
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._inputs.frames import Frame, as_lazy
from polars_eval._jobs.request import MODEL
from polars_eval._jobs.row_verbs import Pending, row_verb
from polars_eval._messages import Message, arg, kwarg
from polars_eval._preparation.query_columns import constant_within, possible_grades, possible_scores

_DOC, _SCORE, _GRADE = "doc", "score", "grade"
# A search that finds no judged document for this many queries more likely spells its ids
# differently. The number is our choice.
_MANY_QUERIES = 20


@row_verb
def join_judgments(
    frame: pl.LazyFrame,
    judgments: Frame,
    *,
    query: str | Sequence[str],
    doc: str,
    judged_doc: str | None = None,
) -> Pending:
    """Join a search's results to its relevance judgments, in the way that retrieval metrics need.

    The result has every judged query and no other. A judged document that was not retrieved gets a
    row with a null score, so that it counts as missed; a left join would drop it, and flatter the
    search. A column of either frame that has one value in every query, such as a segment, is filled
    on all the query's rows, unless it could be the score or the grade.

    Parameters
    ----------
    frame
        The run: a row for each retrieved document, with a column of scores for each model. If it
        has a column `model`, each model gets all the judgments.
    judgments
        A row for each judged document, with its grade. Without any such column, all the documents
        are relevant, which gives a column `grade` of 1 and 0.
    query
        The column, or columns, with the query's id in both frames.
    doc
        The column with the document's id, which may not repeat within a query and model. A List is
        a query's ranking, best first, and gives a column `score` of −1, −2 and so on.
    judged_doc
        The judgments' name for `doc`, if it differs. A List holds a query's relevant ids, and gives
        a column `grade` of 1 for those and 0 for others.

    Returns
    -------
    The run's columns, and then the judgments' others. No other name may be in both frames.

    Notes
    -----
    Both frames are held in memory, even if they are lazy.

    - A judged query that the run lacks is kept, with nothing retrieved. The run's columns are null
      there, so keep segments in the judgments if this can happen. An empty or null ranking also
      means that nothing was retrieved.
    - A query with no judgment, or a null List of them, is dropped, as in trec_eval.
    - An empty List of relevant ids is a judged query with nothing relevant. If nothing was
      retrieved either, it has one row with a null document.
    - A retrieved document with no judgment has a null grade, or 0 if the judgments only list the
      relevant ones.
    - A null id is an error. If the frames have no query in common, or no document in 20 queries or
      more, a warning says that the ids may be spelt differently.

    A score or a grade can have one value in every query too, as in a run of one result each, and
    filling it would turn misses into hits. So these columns are never filled, with Booleans
    counting as numbers:

    - In the run, `score` and `rank`. If no number varies within a query, also floats, and numbers
      with one value in all; and every number, if there is no float, `score` or `rank`.
    - In the judgments, numbers with one value in all. If no number varies within a query, every
      number; and if there is none, that rule applies to the other columns.

    If a segment might be among the columns that stay unfilled, a warning says to move it to the
    other frame.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> run = pl.DataFrame({"query": [1], "doc": [["b", "a"]]})
    >>> judgments = pl.DataFrame({"query": [1], "doc": [["a", "c"]]})
    >>> run.eval.join_judgments(judgments, query="query", doc="doc").rows()
    [(1, 'b', -1.0, 0), (1, 'a', -2.0, 1), (1, 'c', None, 1)]
    """
    queries = list(query) if isinstance(query, list | tuple) else [query]
    judged_doc = doc if judged_doc is None else judged_doc
    run = _Input.of("run", frame, queries, doc)
    judged = _Input.of("judgments", as_lazy(judgments, [*queries, judged_doc]), queries, judged_doc)
    names = _result_names(run, judged)
    id_types = {key: _shared_type(run, judged, key) for key in [*judged.keys, _DOC]}

    def joined(*, types_only: bool = False) -> pl.DataFrame:
        rows = _join(run.read(id_types, types_only), judged.read(id_types, types_only))
        return pl.DataFrame({name: rows[private] for private, name in names.items()})

    return Pending(joined, joined(types_only=True).schema)


@dataclass(frozen=True)
class _Rows:
    """The documents of the run or the judgments, a row for each, under private column names.

    `groups` has a row for each query (and model), with the columns that describe it as a whole.
    """

    documents: pl.DataFrame
    groups: pl.DataFrame
    keys: list[str]


@dataclass(frozen=True)
class _Input:
    """The run or the judgments. `names` maps a private name for each column to the user's.

    `keys` are the private names of the query's columns, and then of the run's `model`.
    """

    role: Literal["run", "judgments"]
    source: pl.LazyFrame
    names: dict[str, str]
    types: dict[str, pl.DataType]
    keys: list[str]

    @classmethod
    def of(
        cls,
        role: Literal["run", "judgments"],
        source: pl.LazyFrame,
        queries: Sequence[object],
        doc: object,
    ) -> "_Input":
        schema = source.collect_schema()
        ids = [name for name in (*queries, doc) if isinstance(name, str)]
        if not queries or len(set(ids)) <= len(queries):
            raise InputError(
                arg("query") + " and " + arg("doc") + " must be the names of different columns."
            )
        try:
            require_columns(ids, schema)
        except InputError as error:
            lacks_doc = role == "judgments" and all(name in schema for name in queries)
            hint = "Give their name for the document with " + kwarg("judged_doc") + "."
            raise InputError(f"In the {role}: {error}", hints=[hint] * lacks_doc) from None
        keys = {name: f"query {at}" for at, name in enumerate(ids[:-1])}
        if role == "run" and MODEL in schema and MODEL not in ids:
            keys[MODEL] = MODEL
        private = keys | {ids[-1]: _DOC}
        names = {private.get(name, f"{role} {at}"): name for at, name in enumerate(schema)}
        types = dict(zip(names, schema.dtypes(), strict=True))
        return cls(role, source, names, types, list(keys.values()))

    @property
    def others(self) -> dict[str, str]:
        """The names of the columns that are not ids."""
        return {key: name for key, name in self.names.items() if key not in (*self.keys, _DOC)}

    @property
    def is_listed(self) -> bool:
        return isinstance(self.types[_DOC], pl.List | pl.Array)

    @property
    def added(self) -> dict[str, str]:
        """The name of the column of scores or grades, if the frame does not bring its own."""
        if self.role == "run":
            return {_SCORE: _SCORE} if self.is_listed else {}
        return {_GRADE: _GRADE} if self.is_listed or not self.others else {}

    def id_type(self, key: str) -> pl.DataType:
        dtype = self.types[key]
        if key == _DOC and isinstance(dtype, pl.List | pl.Array):
            return pl.Schema({key: dtype.inner})[key]
        return dtype

    def read(self, id_types: dict[str, pl.DataType], types_only: bool) -> _Rows:
        """Collects and checks the rows. With `types_only` it reads none, and gives empty frames."""
        rows = (self.source.clear() if types_only else self.source).collect()
        rows = pl.DataFrame(dict(zip(self.names, rows.get_columns(), strict=True)))
        doc_type = pl.List(id_types[_DOC]) if self.is_listed else id_types[_DOC]
        rows = rows.cast(pl.Schema(id_types | {_DOC: doc_type}))
        self._refuse_nulls(rows, self.keys)
        if self.is_listed and self.role == "judgments":
            rows = rows.drop_nulls(_DOC)  # unjudged, whereas an empty list has nothing relevant
        documents = self._exploded(rows) if self.is_listed else rows
        self._refuse_nulls(documents, [_DOC])
        if repeated := _first_repeat(documents, [*self.keys, _DOC]):
            raise InputError(
                f"A document is in the {self.role} twice: {self._describe(repeated)}",
                "keep one of each, such as a document's best passage",
                *["tell several runs apart with a column 'model'"] * (self.role == "run"),
            )
        if _GRADE in self.added:
            documents = documents.with_columns(pl.lit(1, pl.Int64).alias(_GRADE))
        groups = rows.select(*self.keys, *self._query_columns(rows))
        return _Rows(documents, groups.unique(self.keys, maintain_order=True), self.keys)

    def _exploded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Gives each listed document a row, and in a run its score."""
        if repeated := _first_repeat(rows, self.keys):
            raise InputError(
                f"Column {self.names[_DOC]!r} of the {self.role} has two lists for "
                + self._describe(repeated),
                "keep one",
                "name every column that tells queries apart in " + arg("query"),
            )
        rows = rows.filter(pl.col(_DOC).list.len() > 0)
        if self.role == "judgments":
            return rows.explode(_DOC)
        scores = pl.int_ranges(-1, -1 - pl.col(_DOC).list.len().cast(pl.Int64), -1)
        exploded = rows.with_columns(scores.alias(_SCORE)).explode(_DOC, _SCORE)
        return exploded.cast({_SCORE: pl.Float64})

    def _query_columns(self, rows: pl.DataFrame) -> list[str]:
        """Lists the columns that describe a whole query, or one model's answer to it."""
        if self.is_listed:
            return list(self.others)
        constant = constant_within(rows, self.keys, list(self.others))
        of_documents = possible_scores if self.role == "run" else possible_grades
        withheld = of_documents(rows, self.others, constant) if rows.height else constant
        return [column for column in constant if column not in withheld]

    def _refuse_nulls(self, rows: pl.DataFrame, keys: Sequence[str]) -> None:
        for key in keys:
            if rows[key].has_nulls():
                in_lists = key == _DOC and self.is_listed
                raise InputError(
                    f"Column {self.names[key]!r} of the {self.role} has nulls",
                    "drop them with list.drop_nulls()" if in_lists else "drop those rows",
                    "give each an id",
                )

    def _describe(self, ids: dict[str, object]) -> str:
        return ", ".join(f"{self.names[key]} {value!r}" for key, value in ids.items())


def _first_repeat(rows: pl.DataFrame, keys: list[str]) -> dict[str, object]:
    """The first values of the keys that are in two rows, or an empty dict."""
    ids = rows.select(keys)
    return (
        {} if ids.n_unique() == ids.height else ids.filter(ids.is_duplicated()).row(0, named=True)
    )


def _result_names(run: _Input, judged: _Input) -> dict[str, str]:
    """Maps the private names of the result's columns to the user's, and raises if two clash."""
    if not (run.others or run.added):
        raise InputError(
            "The run has no column of scores",
            "add one in which higher is better",
            f"give each query one row, with a List of its ranking in {run.names[_DOC]!r}",
        )
    given = run.names | judged.others
    if both := [name for name in judged.others.values() if name in run.names.values()]:
        raise InputError(
            f"The run and the judgments both have {listing(both)}", "drop or rename it in one"
        )
    for side in (run, judged):
        if taken := [name for name in side.added if name in given.values()]:
            raise InputError(
                f"The ids in {side.names[_DOC]!r} of the {side.role} give a column {taken[0]!r}, "
                "but there is one already",
                "rename it",
                "give each document a row of its own, with explode",
            )
    return run.names | run.added | judged.added | judged.others


def _shared_type(run: _Input, judged: _Input, key: str) -> pl.DataType:
    """The type in which both frames' ids can be compared without loss."""
    ours, theirs = run.id_type(key), judged.id_type(key)
    if ours == theirs or pl.Null in (ours, theirs):
        return theirs if ours == pl.Null else ours
    if is_text(ours) and is_text(theirs):
        return pl.String()
    if ours.is_integer() and theirs.is_integer():
        both = [pl.DataFrame(schema={key: dtype}) for dtype in (ours, theirs)]
        return pl.concat(both, how="vertical_relaxed").schema[key]
    raise InputError(
        f"The ids in {run.names[key]!r} are {ours} in the run, but those in {judged.names[key]!r} "
        f"are {theirs} in the judgments",
        "cast both to one type",
    )


def _join(run: _Rows, judged: _Rows) -> pl.DataFrame:
    """The retrieved documents of judged queries, followed by the judged ones that were missed."""
    queries, pair = judged.keys, [*judged.keys, _DOC]
    grades = judged.documents.drop(judged.groups.drop(queries).columns)
    retrieved = run.documents.join(judged.groups, on=queries, maintain_order="left")
    _warn_of_unlike_ids(run, retrieved, judged)
    retrieved = retrieved.join(grades, on=pair, how="left", maintain_order="left")

    wanted = judged.groups
    if MODEL in run.keys:
        models = run.groups.select(pl.col(MODEL).unique(maintain_order=True))
        wanted = models.join(wanted, how="cross", maintain_order="left_right")
    wanted = _with_run_columns(wanted, run, queries)
    # A query with nothing relevant and nothing retrieved keeps one row, with no document.
    empty = wanted.join(retrieved, on=run.keys, how="anti").join(grades, on=queries, how="anti")
    missed = wanted.join(grades, on=queries, maintain_order="left_right").join(
        retrieved, on=[*run.keys, _DOC], how="anti", maintain_order="left"
    )
    rows = pl.concat([retrieved, missed, empty.sort(run.keys)], how="diagonal")
    # A List of relevant ids is complete, so any other document is judged not to be relevant.
    return rows.with_columns(pl.col(_GRADE).fill_null(0)) if _GRADE in rows.columns else rows


def _with_run_columns(wanted: pl.DataFrame, run: _Rows, queries: list[str]) -> pl.DataFrame:
    """Adds the run's columns that describe a query, even for a model that did not answer it."""
    shared = constant_within(run.groups, queries, run.groups.drop(run.keys).columns)
    of_queries = run.groups.select(*queries, *shared).unique(queries)
    return wanted.join(of_queries, on=queries, how="left", maintain_order="left").join(
        run.groups.drop(shared), on=run.keys, how="left", maintain_order="left"
    )


def _warn_of_unlike_ids(run: _Rows, retrieved: pl.DataFrame, judged: _Rows) -> None:
    """Warns if the frames have no id in common, which would make every metric 0."""
    fix = "check that both frames spell the ids alike"
    if run.documents.height and judged.groups.height:
        if run.groups.join(judged.groups, on=judged.keys, how="semi").is_empty():
            warn(Message("no query of the run is in the judgments", fix))
        elif retrieved.n_unique(judged.keys) >= _MANY_QUERIES:
            found = retrieved.join(judged.documents, on=[*judged.keys, _DOC], how="semi")
            if found.is_empty():
                warn(Message("no document of the run is in its query's judgments", fix))
