import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score

import polars_eval as pe

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {"id": range(60), "x": RNG.normal(size=60), "y": RNG.normal(size=60)}
).with_columns(c=pl.col("id") % 4 == 0, g=pl.col("id") // 3)
X, Y = ROWS.select("x").to_numpy(), ROWS["y"].to_numpy()
OPTIONS = [{}, {"stratify": "c"}, {"group": "g"}, {"key": "id"}]


@pytest.mark.parametrize("options", OPTIONS)
def test_the_first_repeat_is_the_plain_split_and_the_others_differ(options):
    folded = pe.with_folds(ROWS, pe.KFold(4, repeats=3, seed=7, **options))
    assert folded.columns == [*ROWS.columns, "repeat", "row", "fold"]
    assert folded["repeat"].to_list() == [0] * 60 + [1] * 60 + [2] * 60
    assert_frame_equal(folded.select(ROWS.columns), ROWS[folded["row"]])
    plain = [pe.with_folds(ROWS, pe.KFold(4, seed=seed, **options))["fold"] for seed in (7, 8)]
    first, *others = (part["fold"] for part in folded.partition_by("repeat"))
    assert first.equals(plain[0])
    partitions = {
        frozenset(frozenset(np.flatnonzero(folds == fold)) for fold in range(4))
        for folds in (*plain, *others)
    }
    assert len(partitions) == 4


@pytest.mark.parametrize("options", OPTIONS)
def test_lazy_repeats_are_the_eager_ones(options):
    cv = pe.KFold(3, repeats=2, **options)
    lazy, eager = pe.with_folds(ROWS.lazy(), cv), pe.with_folds(ROWS, cv)
    assert lazy.collect_schema() == eager.schema
    assert_frame_equal(lazy.collect(), eager)
    assert_frame_equal(lazy.filter(repeat=1).collect(), eager.filter(repeat=1))


def test_each_repeat_is_predicted_as_scikit_learn_would():
    cv = pe.KFold(3, repeats=2)
    oof = pe.cross_predict(ROWS, {"p": Ridge()}, truth="y", features="x", cv=cv)
    assert_frame_equal(oof.drop("p"), pe.with_folds(ROWS, cv))
    for part in oof.partition_by("repeat"):
        assert_allclose(
            part["p"], cross_val_predict(Ridge(), X, Y, cv=PredefinedSplit(part["fold"]))
        )
    assert len(set(cross_val_score(Ridge(), X, Y, cv=cv))) == cv.get_n_splits() == 6


@pytest.mark.parametrize("repeats", [0, 1.5, True, 10**9])
def test_repeats_must_be_a_count(repeats):
    with pytest.raises(pe.InputError, match="`repeats` must be a whole number"):
        pe.KFold(repeats=repeats)


@pytest.mark.parametrize("name", ["repeat", "row"])
def test_the_added_names_must_be_free(name):
    cv, rows = pe.KFold(2, repeats=2), ROWS.rename({"id": name})
    for frame in (rows, rows.lazy()):
        with pytest.raises(pe.InputError, match=f"'{name}' is already taken"):
            pe.with_folds(frame, cv)
    with pytest.raises(pe.InputError, match=f"'{name}' is already taken"):
        pe.cross_predict(ROWS, {name: Ridge()}, truth="y", features="x", cv=cv)
