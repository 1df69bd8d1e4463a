"""A column named like a pattern gives what the same column gives under a plain name."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

import polars_eval as pe

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "a": RNG.normal(size=24),
        "x": RNG.normal(size=24),
        "y": [0, 1, 1] * 8,
        "g": list("pqrs") * 6,
        "t": RNG.permutation(24),
        "w": RNG.exponential(size=24),
    }
)


def echo(train, test):
    return pl.DataFrame({"p": [float(test.width)] * test.height})


def fitted(verb, rows, n, **options):
    models = {n("m"): LogisticRegression(), "f": lambda train, test: test["a"] > 0}
    options |= {"features": ["a", n("x")], "weight": n("w"), "features_as": "numpy"}
    return verb(rows, models, truth=n("y"), **options)


def validated(rows, n, **options):
    scores = fitted(pe.cross_validate, rows, n, metrics="f1", train_sizes=[0.9], **options)
    return scores.drop("fit_seconds", "model")


def listed(splits):
    return pl.DataFrame({"test": [test.tolist() for _, test in splits]})


CALLS = [
    ("y", lambda rows, n: pe.train_test_split(rows, stratify=n("y"))[1]),
    ("x", lambda rows, n: pe.train_test_split(rows.lazy(), stratify=n("x"))[1]),
    ("g", lambda rows, n: pe.train_test_split(rows.lazy(), group=[n("g")])[1]),
    ("g", lambda rows, n: pe.train_test_split(rows.lazy())[1]),
    ("t", lambda rows, n: pe.train_test_split(rows.to_pandas(), time=n("t"))[1]),
    ("t", lambda rows, n: pe.with_folds(rows.lazy(), pe.KFold(2, key=n("t")))),
    ("g", lambda rows, n: pe.with_folds(rows, pe.KFold(2, key=n("g"), repeats=2))),
    ("g", lambda rows, n: pe.with_folds(rows.to_arrow(), GroupKFold(2), group=n("g"))),
    ("m", lambda rows, n: pe.with_folds(rows.lazy(), 2, name=n("m"))),
    ("t", lambda rows, n: listed(pe.TimeFolds(2, time=n("t"), gap=1).split(rows))),
    ("g", lambda rows, n: listed(pe.KFold(2, group=n("g")).split(rows["a"], groups=ROWS["g"]))),
    *((c, lambda rows, n: fitted(pe.cross_predict, rows, n, cv=n("g"))) for c in "xygwm"),
    *((c, lambda rows, n: validated(rows, n, cv=pe.KFold(2, stratify=n("y")))) for c in "xywm"),
    ("y", lambda rows, n: pe.cross_predict(rows, {"p": echo}, truth=n("y"), cv=2)),
    *(
        (c, lambda rows, n: pe.naive_scale(rows.lazy(), truth=n("x"), time=n("t"), by=n("y")))
        for c in "xty"
    ),
]


@pytest.mark.filterwarnings("ignore:.*has a gap")
@pytest.mark.parametrize("pattern", ["*", "^a$"])
@pytest.mark.parametrize(("column", "call"), CALLS)
def test_a_column_of_exactly_that_name_wins(column, call, pattern):
    renamed = pl.DataFrame({pattern if c.name == column else c.name: c for c in ROWS})
    found = call(renamed, lambda name: pattern if name == column else name).lazy().collect()
    found.columns = [column if name == pattern else name for name in found.columns]
    assert_frame_equal(found, call(ROWS, str).lazy().collect())


def test_a_pattern_still_matches_where_no_column_has_its_name():
    assert_frame_equal(pe.with_folds(ROWS, 2, group="^g$"), pe.with_folds(ROWS, 2, group="g"))


@pytest.mark.parametrize("pattern", ["*", "^a$"])
def test_arrays_may_have_such_names(pattern):
    truth = pl.DataFrame({pattern: [1, 2], "a": [3, 4]})
    assert pe.score("mae", truth=truth, pred=pl.DataFrame({"a": [3, 8], pattern: [1, 2]})) == 1
    assert pe.score("mae", truth=truth[pattern], pred=pl.DataFrame({pattern: [1, 4]})) == 1
    chances = pl.DataFrame({pattern: [0.5, 0.75], "a": [0.5, 0.25]})
    found = pe.score("log_loss", truth=[pattern, "a"], pred=chances)
    assert found == pytest.approx(-np.log(0.5 * 0.25) / 2)
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    assert pe.scorer("roc_auc")(model, [[0], [1]], pl.Series(pattern, [0, 1])) == 1
