"""Whether cross-validation invents winners, with models that are really refitted in each fold.

Run `python benchmarks/selection.py [--trials 1000] [compare] [leaderboard]`.
It prints tables of docs/validation.md.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr

import polars_eval as pe

FOLDS = 10
FEATURES = 5
TRIALS_PER_CALL = 50  # groups of one call share their seed, so each call gets a new one
ALPHA = 0.05

# All arrays begin with the trial. A learner takes the training X and y, and the test X.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def with_constant(X: np.ndarray) -> np.ndarray:
    return np.concatenate([X, np.ones_like(X[..., :1])], axis=-1)


def least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    across = with_constant(X).swapaxes(1, 2)
    return np.linalg.solve(across @ across.swapaxes(1, 2), across @ y[..., None])


def linear(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    return (with_constant(test) @ least_squares(X, y))[..., 0].clip(0, 1)


def nearest_neighbour(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    distances = (X**2).sum(axis=2)[:, None] - 2 * test @ X.swapaxes(1, 2)
    return np.take_along_axis(y, distances.argmin(axis=2), axis=1)


@dataclass(frozen=True)
class World:
    """Two equally likely classes. Each model sees features of its own, normal within a class.

    A model's `signal` is the distance between the classes' means, so equal signals tie exactly.
    """

    name: str
    signals: tuple[float, ...]
    learner: Learner = linear
    rows: int = 200
    repeats: int = 1

    @property
    def models(self) -> list[str]:
        return [f"m{nth}" for nth in range(len(self.signals))]

    def batches(self, trials: int) -> Iterator[tuple[int, pl.DataFrame, np.ndarray]]:
        """A seed, out-of-fold predictions, and each linear model's accuracy once it is refitted."""
        for seed, start in enumerate(range(0, trials, TRIALS_PER_CALL)):
            count, rng = min(TRIALS_PER_CALL, trials - start), np.random.default_rng(seed)
            y = rng.integers(0, 2, (count, self.rows)).astype(np.float64)
            cv = pe.KFold(FOLDS, repeats=self.repeats, seed=seed)
            splits = list(cv.split(y[0]))
            predictions, accuracies = {}, []
            for model, signal in zip(self.models, self.signals, strict=True):
                shift = signal / np.sqrt(FEATURES)
                X = rng.normal(size=(*y.shape, FEATURES)) + shift * (y[..., None] - 0.5)
                folds = (
                    self.learner(X[:, train], y[:, train], X[:, test]) for train, test in splits
                )
                predictions[model] = np.hstack(list(folds)).ravel()
                accuracies.append(true_accuracy(least_squares(X, y)[..., 0], shift))
            tested = np.concatenate([test for _, test in splits])
            split = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
            keys = {
                "trial": np.repeat(np.arange(count), len(tested)),
                "repeat": np.tile(split // FOLDS, count),
                "fold": np.tile(split % FOLDS, count),
                "row": np.tile(tested, count),
                "y": y[:, tested].ravel() == 1,
            }
            frame = pl.DataFrame(keys | predictions).sort("trial", "repeat", "row")
            yield seed, frame, np.column_stack(accuracies)

    @property
    def arguments(self) -> dict:
        return {"truth": "y", "pred": self.models, "by": "trial"}

    @property
    def out_of_fold(self) -> dict:
        return {"folds": "fold", "repeats": "repeat" if self.repeats > 1 else None}


def true_accuracy(weights: np.ndarray, shift: float) -> np.ndarray:
    """On endless new rows."""
    slopes, offset = weights[:, :-1], weights[:, -1] - 0.5
    margin, spread = slopes.sum(axis=1) * shift / 2, np.linalg.norm(slopes, axis=1)
    return (ndtr((margin + offset) / spread) + ndtr((margin - offset) / spread)) / 2


PAIRS = [
    World("Equal", (1.2, 1.2)),
    World("Equal, five repeats", (1.2, 1.2), repeats=5),
    World("Equal, no signal", (0, 0)),
    World("Equal, no signal, five repeats", (0, 0), repeats=5),
    World("Equal, nearest neighbour", (1.2, 1.2), nearest_neighbour),
    World("Equal, 1,000 rows", (1.2, 1.2), rows=1000),
    World("Accuracy 0.71 against 0.84", (1.2, 2.0)),
    World("The same, five repeats", (1.2, 2.0), repeats=5),
]
FIELDS = [
    World("20 tied", (1.2,) * 20),
    World("20 tied, no signal", (0,) * 20),
    World("5 tied, three repeats", (1.2,) * 5, repeats=3),
    World("5, from 0.84 down to 0.56", (2.0, 1.8, 1.4, 1.0, 0.5)),
]


def comparisons(trials: int) -> None:
    header("Two learners", "Without `folds=`", "`folds=`", "`corrected_t`")
    for world in PAIRS:
        ways = [{}, world.out_of_fold, {**world.out_of_fold, "method": "corrected_t"}]
        found: list[list[pl.DataFrame]] = [[] for _ in ways]
        for seed, frame, _ in world.batches(trials):
            for way, results in zip(ways, found, strict=True):
                options = {"metrics": ["accuracy", "roc_auc"], "seed": seed, **way}
                results.append(pe.compare(frame, reference="m0", **world.arguments, **options))
        is_called = (pl.col("p_value") < ALPHA).fill_null(False).mean()
        shares = (pl.concat(r).group_by("metric").agg(is_called).sort("metric") for r in found)
        row(world.name, *(" / ".join(f"{100 * s:.1f}" for s in each["p_value"]) for each in shares))


def leaderboards(trials: int) -> None:
    header(
        "Learners", "Best is kept", "Models kept", "Winner's `value`", "`after_selection`", "Truth"
    )
    for world in FIELDS:
        boards, truths = [], []
        for seed, frame, accuracies in world.batches(trials):
            options = {"metric": "accuracy", "seed": seed, **world.out_of_fold}
            boards.append(pe.leaderboard(frame, **world.arguments, **options))
            winners = boards[-1].unique("trial", keep="first", maintain_order=True)["model"]
            truths += [accuracies[trial, world.models.index(m)] for trial, m in enumerate(winners)]
        board = pl.concat(boards)
        first = board.drop_nulls("after_selection")
        row(
            world.name,
            f"{100 * board.filter(model='m0')['could_be_best'].sum() / trials:.1f}",
            f"{board['could_be_best'].sum() / trials:.1f}",
            *(f"{first[name].mean():.3f}" for name in ("value", "after_selection")),
            f"{np.mean(truths):.3f}",
        )


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    tables = {"compare": comparisons, "leaderboard": leaderboards}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("tables", nargs="*", default=list(tables), metavar="|".join(tables))
    given = parser.parse_args()
    for name in given.tables:
        tables[name](given.trials)
