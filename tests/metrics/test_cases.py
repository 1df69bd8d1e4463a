"""Small inputs that other libraries get, or once got, wrong."""

from decimal import Decimal
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import polars_eval as pe


def close(expected):
    return None if expected is None else pytest.approx(expected, rel=1e-12, abs=1e-15)


def value(name, y, p, **options):
    """The metric as an expression, after checking that a report agrees."""
    df = pl.DataFrame({"y": y, "p": p})
    result = df.select(getattr(pe, name)("p", truth="y", **options)).item()
    row = df.eval.report(truth="y", pred="p", metrics=pe.Metric(name, **options)).row(0, named=True)
    assert row[name] == close(result)
    assert (row["note"] is None) == (result is not None)
    return result


def struct(**classes):
    return pl.DataFrame(classes).to_struct()


F32, U8 = pl.Float32, pl.UInt8
LOW_MID_HIGH = struct(low=[0.7, 0.2, 0.1], mid=[0.2, 0.6, 0.1], high=[0.1, 0.2, 0.8])
SCORES = [0.1, 0.4, 0.5, 0.8]


@pytest.mark.parametrize(
    ("name", "y", "p", "expected"),
    [
        ("roc_auc", [0, 0, 0, 1, 1, 1], [1.0, 0.0, 0.0, 1.0, 1.0, 0.0], 2 / 3),
        ("roc_auc", [1, 1], [0.3, 0.6], None),
        ("roc_auc", [-1, 1, -1, 1], SCORES, 0.75),
        ("roc_auc", [0.0, 1.0, 0.0, 1.0], [1, 4, 5, 8], 0.75),
        ("roc_auc", [0, 1], [-0.0, 0.0], 0.5),
        ("roc_auc", [0, 1, 0, 1], [-1.7e308, 5e-324, 1e-323, 1.7e308], 0.75),
        ("roc_auc", [0, 0, 1, 1], [0.0, 1.0, 1.7e308, 1.7e308], 1.0),
        ("roc_auc", [0, 1], [0.5, np.nextafter(0.5, 1)], 1.0),
        ("brier", [-1, 1, -1, 1], SCORES, 0.165),
        ("brier", ["a", "b"], struct(a=[0.9, 0.2], b=[0.1, 0.8]), 0.025),
        ("log_loss", [1, 1, 1], [0.9, 0.8, 0.6], 0.2797765635793423),
        ("log_loss", ["low", "mid", "high"], LOW_MID_HIGH, 0.36354803967297755),
        ("log_loss", [1], [0.0], 36.04365338911715),
        ("log_loss", [True], [1 + 1e-7], 0.0),
        ("kl_divergence", [-1.0, 1.0], [0.5, 0.5], np.log(2)),
        ("mse", pl.Series([10, 200], dtype=U8), pl.Series([30, 100], dtype=U8), 5200),
        ("mae", pl.Series([10, 200], dtype=U8), pl.Series([30, 100], dtype=U8), 60),
        ("mae", [Decimal("1.10"), Decimal("2.00")], [1, 3], 0.55),
        ("mse", [1, 2, 3, 4], [2, None, 5, 4], 5 / 3),
        ("mae", [None, None], [1.0, 2.0], None),
        (
            "r2",
            pl.Series([0, 1, 1, 3], dtype=F32) + 1e7,
            pl.Series([1, 1, 0, 3], dtype=F32) + 1e7,
            11 / 19,
        ),
        ("r2", [0.1, 0.1, 0.1], [0.1, 0.2, 0.3], None),
        ("pearson", [1, 2, 3], [0.1, 0.1, 0.1], None),
        ("mape", [0, 2, 4], [1, 2, 5], None),
        ("mape", [0, 2], [0, 2], None),
        ("smape", [0, 2], [0, 6], 0.5),
        ("f1", [0, 0, 0], [0.0, 0.0, 0.0], None),
        ("accuracy", [0, 0, 0], [0.0, 0.0, 0.0], 1),
        ("accuracy", [-1, 1, -1], [False, True, True], 2 / 3),
        ("accuracy", [0.0, 1.0, 1.0], [0, 1, 0], 2 / 3),
        (
            "accuracy",
            pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])),
            pl.Series(["a", "a"], dtype=pl.Categorical),
            0.5,
        ),
        ("accuracy", [True, False], struct(false=[0.2, 0.4], true=[0.8, 0.6]), 0.5),
        ("precision", [1, 0], [0.2, 0.1], None),
        ("recall", [1, 1, 0, 0], [0.9, 0.5, 0.5, 0.1], 0.5),
        ("mcc", ["a", "b", "c"], ["a", "a", "a"], None),
        ("balanced_accuracy", ["a", "a", "b"], ["a", "c", "b"], 0.75),
    ],
)
def test_awkward_input(name, y, p, expected):
    assert value(name, y, p) == close(expected)


def test_ties_in_every_row_order():
    for rows in permutations(zip([1, 0, 1, 0], [0.9, 0.4, 0.4, 0.4], strict=True)):
        assert value("average_precision", *zip(*rows, strict=True)) == 0.75


def test_large_counts_do_not_overflow():
    sizes = [90_000, 90_000, 10_000, 10_000]
    y, p = np.repeat([1, 0, 0, 1], sizes), np.repeat([1, 0, 1, 0], sizes)
    assert value("mcc", y, p) == pytest.approx(0.8)
    assert value("mcc", y, p.astype(float)) == pytest.approx(0.8)


def test_a_named_positive_is_never_flipped():
    y, p = ["churn", "stay", "churn", "stay"], [0.8, 0.5, 0.4, 0.1]
    assert value("roc_auc", y, p, positive="churn") == 0.75
    assert value("roc_auc", y, p, positive="stay") == 0.25
    assert value("roc_auc", [True, False, True, False], p, positive=False) == 0.25
    assert value("recall", [0, 0, 1], [0, 1, 1], positive=0) == 0.5


def test_float32_scores_meet_a_float32_threshold():
    p = pl.Series([0.3, 0.1], dtype=pl.Float32)
    assert value("tp", [1, 1], p, threshold=0.3) == (p > 0.3).sum() == 0
    assert value("tp", [1, 1], p.cast(pl.Float64), threshold=0.3) == 1


def test_an_integer_is_a_score_once_there_is_a_threshold():
    assert value("recall", [1, 1, 0], [700, 500, 650], threshold=600) == 0.5


def test_an_ignored_class_lowers_the_average():
    y, p = ["a", "a", "b", "c"], ["a", "a", "b", "a"]
    assert value("precision", y, p, average="macro") == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert value("f1", [0.0, 1.0, 2.0], [0.0, 1.0, 1.0], average="macro") == pytest.approx(5 / 9)


def test_lists_and_arrays_take_their_classes_from_the_argument():
    rows = [[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8], [0.5, None, 0.5]]
    for p in (pl.Series(rows), pl.Series(rows, dtype=pl.Array(pl.Float64, 3))):
        result = value("log_loss", [30, 10, 20, 20], p, classes=[30, 10, 20])
        assert result == pytest.approx(0.36354803967297755)


def test_a_class_absent_from_the_truth_is_left_out_of_auc():
    p = struct(a=[0.6, 0.3, 0.5], b=[0.3, 0.6, 0.2], c=[0.1, 0.1, 0.3])
    assert value("roc_auc", ["a", "b", "b"], p) == (1 + 0.5) / 2


def test_classes_tied_at_the_cut_count_by_their_chance():
    assert value("top_k_accuracy", ["c"], struct(a=[0.5], b=[0.25], c=[0.25]), k=2) == 0.5


def test_kappa_penalises_by_the_enums_order():
    scale = pl.Enum(["low", "mid", "high"])
    y, p = [0, 1, 2, 2, 1, 0], [0, 2, 2, 0, 1, 1]
    names = scale.categories
    for penalty in ("linear", "quadratic"):
        expected = value("cohen_kappa", y, p, penalty=penalty)
        for pred in (names[p], names[p].cast(scale)):
            assert value(
                "cohen_kappa", names[y].cast(scale), pred, penalty=penalty
            ) == pytest.approx(expected)


def test_token_perplexity_weighs_every_token_alike():
    df = pl.DataFrame({"logp": [[None, np.log(0.5), np.log(0.5)], [np.log(1 / 16)], [], None]})
    assert df.select(pl.col("logp").eval.token_perplexity()).item() == pytest.approx(4)
    assert df.eval.report(pred="logp", metrics="token_perplexity").row(0)[1:3] == (3, 1)


def test_weighted_variance_survives_a_large_mean():
    rng = np.random.default_rng(0)
    y, noise, w = rng.normal(size=(3, 1000)).round(3)
    small = pl.DataFrame({"y": y, "p": y + noise, "w": abs(w)})
    r2 = pe.r2("p", truth="y", weight="w")
    large = small.with_columns(pl.col("y", "p") + 1e8)
    assert large.select(r2).item() == pytest.approx(small.select(r2).item(), abs=1e-7)


def test_a_light_group_after_a_heavy_one_keeps_its_precision():
    df = pl.DataFrame({"y": [0, 1, 0, 1] * 2, "p": SCORES * 2, "w": [1e15] * 4 + [1e-3] * 4})
    result = df.group_by("w", maintain_order=True).agg(auc=pe.roc_auc("p", truth="y", weight="w"))
    assert result["auc"].to_list() == pytest.approx([0.75, 0.75])


def test_ndcg_with_huge_weights_equals_its_copies():
    df = pl.DataFrame({"y": [1, 3, 2], "p": [0.9, 0.5, 0.1], "w": [90_000, 70_000, 50_000]})
    discount = 1 / np.log2(np.arange(210_000) + 2)
    gains = np.repeat(df["y"], df["w"])
    expected = gains @ discount / (np.sort(gains)[::-1] @ discount)
    assert df.select(pe.ndcg("p", truth="y", weight="w")).item() == pytest.approx(
        expected, rel=1e-10
    )


def test_literals_and_aggregates_serve_as_predictions():
    df = pl.DataFrame({"g": [0, 0, 1, 1], "y": [0, 1, 1, 1]})
    result = df.group_by("g", maintain_order=True).agg(
        auc=pe.roc_auc(pl.lit(0.3), truth="y", weight=pl.lit(2)),
        brier=pe.brier(pl.lit(0.25), truth="y"),
        mse=pe.mse(pl.col("y").mean(), truth="y"),
    )
    assert result.rows() == [(0, 0.5, 0.3125, 0.25), (1, None, 0.5625, 0.0)]


def test_a_metric_composes_with_other_expressions():
    df = pl.DataFrame({"y": [0, 1, 0, 1], "p": SCORES})
    auc = pl.col("p").eval.roc_auc("y")
    result = df.select(pl.when(pl.col("y") == 1).then(auc * 2).otherwise(pe.mae("p", truth="y")))
    assert result.to_series().to_list() == pytest.approx([0.35, 1.5, 0.35, 1.5])


def test_bad_values_in_rows_that_do_not_count_are_harmless():
    df = pl.DataFrame({"y": [0, 1, 7, None], "p": [0.2, 0.9, 5.0, np.nan], "w": [1, 1, 0, 1]})
    assert df.select(pe.brier("p", truth="y", weight="w")).item() == pytest.approx(0.025)


def test_fields_that_name_their_classes_are_never_taken_by_position():
    for names in (["False", "True"], ["0.0", "1.0"]):
        p = struct(**dict(zip(names, [[0.2], [0.8]], strict=True)))
        assert value("log_loss", [True], p, classes=[True, False]) == close(-np.log(0.8))


def test_false_matches_minus_one():
    assert value("recall", [True, False, False], [1, -1, 1], positive=False) == 0.5
