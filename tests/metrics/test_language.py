"""Scores and passes of a language model's samples."""

from math import comb

import polars as pl
import pytest
from scipy import stats

import polars_eval as pe


@pytest.mark.parametrize(("n", "c", "k"), [(5, 0, 5), (5, 1, 5), (9, 2, 1), (5000, 3, 2000)])
def test_pass_at_k_is_exact_where_the_coefficients_overflow(n, c, k):
    found = pl.select(p=pl.int_range(n) < c).select(pe.pass_at_k("p", k=k)).item()
    assert found == pytest.approx(1 - comb(n - c, k) / comb(n, k), rel=1e-11)


def test_too_few_samples_and_pooled_questions_get_notes():
    df = pl.DataFrame({"task_id": list("aaab"), "passed": [1, 0, 0, 1]})
    given = {"pred": "passed", "metrics": pe.Metric("pass_at_k", k=2)}
    found = df.eval.report(**given, per="task_id")
    assert found["pass_at_k"].item() == pytest.approx(2 / 3)
    assert "1 of 2 units (fewer than k samples)" in found["note"].item()
    assert "pass per='task_id'" in df.eval.report(**given)["note"].item()


def test_a_score_is_no_pass():
    with pytest.raises(pe.InputError, match=r"'p' holds 0\.5, but a sample passes"):
        pl.DataFrame({"p": [0.0, 0.5]}).select(pe.pass_at_k("p", k=1))


def test_the_mean_of_a_boolean_gets_wilsons_interval():
    found = pl.DataFrame({"p": [True] * 20}).eval.intervals(pred="p", metrics="mean")
    expected = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert found.select("lower", "upper").row(0) == pytest.approx(tuple(expected))
