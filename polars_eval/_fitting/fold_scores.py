"""Computes one model's metrics on many sets of rows, a batch of sets at a time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval._fitting.asking import Question, question_for_folds, with_either_positive
from polars_eval._fitting.estimators import is_estimator
from polars_eval._fitting.predictions import stacked
from polars_eval._fitting.training import Training
from polars_eval._jobs.evaluation import Evaluation
from polars_eval._jobs.metric_set import Metrics, metric_set
from polars_eval._jobs.request import Request
from polars_eval._splits.columns import Integers
from polars_eval._statistics.entries import GROUP
from polars_eval._statistics.gather import summarise

_BATCH_ROWS = 1_000_000  # chosen to bound the predictions that wait in memory
_PRIVATE = "__polars_eval_"


class FoldScores:
    """Collects one model's predictions on sets of rows, and scores each set with every metric.

    A set is the training or the test rows of one fit. Sets are numbered from 0 as they are added.
    `questions` lists the kinds of prediction that the metrics need for each set.
    """

    def __init__(self, training: Training, model: str, metrics: Metrics) -> None:
        self._training, self._model, self._metrics = training, model, metrics
        members, classes = metric_set(metrics), training.classes
        self._question_of = dict.fromkeys(members, Question("column"))  # a function has one answer
        if is_estimator(estimator := training.models[model]):
            members = {
                name: replace(member, metric=with_either_positive(member.metric, classes))
                for name, member in members.items()
            }
            for name, member in members.items():
                self._question_of[name] = question_for_folds(estimator, member.metric, classes)
        self.members = members
        self.questions = list(dict.fromkeys(self._question_of.values()))
        further = [c for member in members.values() for c in member.metric._columns.values()]
        self._further = training.source.frame_for(metrics=further) if further else None
        self._waiting: list[tuple[Integers, Mapping[Question, pl.Series]]] = []
        self._n_waiting_rows = self._n_scored = 0
        self._scored: list[pl.DataFrame] = []

    def add(self, *sets: tuple[Integers, Mapping[Question, pl.Series]]) -> None:
        """Adds sets, each given as its row numbers and its predictions for every question."""
        self._waiting += sets
        self._n_waiting_rows += sum(len(rows) for rows, _ in sets)
        # Score the first sets at once, so that an unsuitable metric fails before the other fits.
        if not self._scored or self._n_waiting_rows >= _BATCH_ROWS:
            self._score_waiting()

    def result(self) -> pl.DataFrame:
        """A frame of `set`, `metric`, `value` and `note`, by set and in the metrics' order."""
        if self._waiting:
            self._score_waiting()
        order = pl.col("metric").cast(pl.Enum(list(self._question_of)))
        return pl.concat(self._scored).sort("set", order)

    def _score_waiting(self) -> None:
        rows = np.concatenate([rows for rows, _ in self._waiting])
        numbers = np.arange(self._n_scored, self._n_scored + len(self._waiting), dtype=np.int32)
        sets = pl.Series(np.repeat(numbers, [len(rows) for rows, _ in self._waiting]))
        for question in self.questions:
            pred = stacked([predicted[question] for _, predicted in self._waiting], self._model)
            self._scored.append(self._score(question, rows, sets, pred))
        self._n_scored += len(self._waiting)
        self._waiting, self._n_waiting_rows = [], 0

    def _score(
        self, question: Question, rows: Integers, sets: pl.Series, pred: pl.Series
    ) -> pl.DataFrame:
        """Scores a batch of sets with the metrics that judge the answer to this question."""
        training = self._training
        columns = {"truth": training.truth[rows], "pred": pred, "by": sets.alias("set")}
        if training.weight is not None:
            columns["weight"] = training.weight[rows]
        frame = pl.DataFrame({_PRIVATE + role: column for role, column in columns.items()})
        if self._further is not None:
            frame = frame.hstack(self._further[rows])
        # The columns get the user's names back, because messages quote them.
        named = {role: pl.col(_PRIVATE + role).alias(c.name) for role, c in columns.items()}
        request = Request(frame.lazy(), **named, positive=training.classes.given_positive)  # type: ignore[arg-type]

        evaluation = Evaluation(request, self._metrics)
        evaluation.members = {
            name: member
            for name, member in self.members.items()
            if self._question_of[name] == question
        }
        (card,) = evaluation.scorecards().values()
        summary = summarise(request.plan, request.select(request.source), request.keys).checked()
        parts = [
            summary.values.with_columns(
                metric=pl.lit(name), value=each.number, note=pl.coalesce(each.reason, each.caveat)
            ).select(GROUP, "metric", "value", "note")
            for name, each in card.outcomes(summary).items()
        ]
        scores = request.assemble(summary.frame, [(self._model, part) for part in parts])
        return scores.select("set", "metric", "value", "note")
