"""`power_analysis`, against statsmodels' t-test and the exact power of McNemar's test."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower

import polars_eval as pe

AB = {"truth": "y", "pred": "a", "reference": "b"}


def errors(n=3000):
    a, b = np.random.default_rng(0).uniform(size=(2, n))
    return pl.DataFrame({"y": 0.0, "a": a, "b": b}).with_row_index("row")


def passes(n, only_each):
    row = np.arange(n)
    return pl.DataFrame({"y": True, "a": row >= only_each, "b": row < n - only_each})


@pytest.mark.parametrize(("power", "level"), [(0.8, 0.95), (0.95, 0.99)])
def test_a_mean_loss_needs_what_the_paired_t_test_does(power, level):
    df = errors(20_000)
    found = pe.power_analysis(df, **AB, metrics="mae", diff=-0.1, power=power, level=level)
    assert found.columns == ["model", "metric", "n", "detectable", "n_needed", "note"]
    spread, asked = (df["a"] - df["b"]).std(), {"alpha": 1 - level, "power": power}
    assert found["n_needed"].item() == pytest.approx(
        TTestPower().solve_power(0.1 / spread, **asked), abs=1.5
    )
    reached = TTestPower().power(found["detectable"].item() / spread, 20_000, 1 - level)
    assert reached == pytest.approx(power, abs=0.002)


def power_of_mcnemar(n, discordant, diff):
    m = np.arange(1, n + 1)
    most_losses = stats.binom.ppf(0.025, m, 0.5) - 1
    found = stats.binom.cdf(most_losses, m, (discordant - diff) / 2 / discordant)
    return stats.binom.pmf(m, n, discordant) @ found


@pytest.mark.parametrize(
    ("discordant", "diff"), [(0.2, 0.02), (0.2, 0.1), (0.05, 0.03), (0.4, 0.3)]
)
def test_accuracy_needs_what_mcnemars_exact_test_does(discordant, diff):
    df = passes(2000, round(1000 * discordant))
    found = pe.power_analysis(df, **AB, metrics="accuracy", diff=diff).row(0, named=True)
    assert 0.78 <= power_of_mcnemar(found["n_needed"], discordant, diff) <= 0.85
    assert 0.78 <= power_of_mcnemar(2000, discordant, found["detectable"]) <= 0.83


def test_units_are_counted_with_per_and_rows_with_cluster():
    asked, copies = {**AB, "metrics": "mae", "diff": 0.05}, pl.concat([errors(300)] * 4)
    plain = pe.power_analysis(errors(300), **asked)
    per, clustered = (
        pe.power_analysis(copies, **asked, **{by: "row"}) for by in ("per", "cluster")
    )
    assert (per["n"].item(), clustered["n"].item(), per.columns) == (300, 1200, plain.columns)
    assert per["n_needed"].item() == pytest.approx(plain["n_needed"].item(), rel=0.1)
    assert clustered["n_needed"].item() == pytest.approx(4 * plain["n_needed"].item(), rel=0.1)
    assert (
        "cluster='user'"
        in pe.power_analysis(copies.rename({"row": "user"}), **asked)["note"].item()
    )


def test_repeats_add_nothing_and_folds_double_the_size():
    df, asked = (
        errors(400).with_columns(fold=pl.col("row") % 5),
        {**AB, "metrics": "mae", "diff": 0.03},
    )
    twice = pl.concat(df.with_columns(repeat=n) for n in range(2))
    plain = pe.power_analysis(df.drop("fold"), **asked, cluster="row")
    found = pe.power_analysis(twice, **asked, cluster="row", folds="fold", repeats="repeat")
    assert found["n", "n_needed"].row(0) == (
        400,
        pytest.approx(2 * plain["n_needed"].item(), rel=0.01),
    )


@pytest.mark.parametrize(
    ("df", "asked", "note", "has_size"),
    [
        (errors(50).with_columns(b="a"), {}, "no variation", False),
        (errors(200), {"diff": 0.5}, "number is rough", True),
        (errors(200), {"metrics": ["mae", "rmse"], "diff": {"rmse": 0.1}}, "no number", False),
        (passes(500, 1), {"metrics": "accuracy"}, "seldom disagree", True),
        (pl.concat([errors(50).with_columns(repeat=n) for n in (0, 1)]), {}, "repeats=", True),
        (
            errors(500).with_columns(
                pl.col("a") + pl.col("row") // 50 % 3, date=pl.col("row").cast(pl.Date)
            ),
            {},
            "months, as cluster=",
            True,
        ),
        (passes(5, 1), {"metrics": "accuracy"}, "too small to find any", True),
    ],
)
def test_notes(df, asked, note, has_size):
    found = pe.power_analysis(df, **{**AB, "metrics": "mae", "diff": 0.1, **asked})
    assert note in found["note"][0]
    assert (found["n_needed"][0] is not None) == has_size


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"diff": 0}, "other than 0"),
        ({"diff": 2}, r"lies in \[0, 1\]"),
        ({"diff": {"f1": 0.1}}, "names 'f1'"),
        ({"power": 80}, "between 0 and 1"),
        ({"metrics": "tp"}, "depends on the number of rows"),
    ],
)
def test_bad_arguments_are_refused(asked, message):
    with pytest.raises(pe.InputError, match=message):
        pe.power_analysis(passes(50, 5), **{**AB, "metrics": "accuracy", "diff": 0.1, **asked})
