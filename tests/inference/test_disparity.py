import polars as pl
import pytest
from fairlearn import metrics as fair

import polars_eval as pe


def disparity(df, metrics, across, **options):
    return pe.disparity(df, truth="y", pred="new", metrics=metrics, across=across, **options)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("across", [["g"], ["g", "odd"]])
def test_it_agrees_with_fairlearn(scores, across, weight):
    df = scores.with_columns(odd=pl.col("user") % 2)
    found = disparity(df, ["flag_rate", "recall", "fpr"], across, weight=weight)
    labels = [column.cast(pl.Int64).to_numpy() for column in (df["y"], df["new"] > 0.5)]
    options = {
        "sensitive_features": df[across].to_pandas(),
        "sample_weight": weight and df[weight].to_numpy(),
    }
    diff, ratio = found["diff"], found["ratio"]
    assert diff[0] == pytest.approx(fair.demographic_parity_difference(*labels, **options))
    assert ratio[0] == pytest.approx(fair.demographic_parity_ratio(*labels, **options))
    assert diff[1] == pytest.approx(fair.equal_opportunity_difference(*labels, **options))
    assert diff[1:].max() == pytest.approx(fair.equalized_odds_difference(*labels, **options))


DF = pl.DataFrame({"g": [1, 1, 2, 2, None, 3], "y": [1, 1, 1, 1, 1, 0], "new": [1, 0, 1, 1, 0, 0]})


def test_null_is_a_group_and_an_undefined_group_is_left_out():
    assert disparity(DF, "recall", "g").drop("model", "metric").row(0, named=True) == {
        "min": 0.0,
        "max": 1.0,
        "diff": 1.0,
        "ratio": 0.0,
        "min_group": None,
        "max_group": 2,
        "note": "recall: no positives in 1 of 4 groups, left out; chance may explain the gap",
    }


def test_several_columns_name_a_group_by_a_struct():
    assert disparity(DF, "recall", ["g", "y"])["max_group"].item() == {"g": 2, "y": 1}


def test_one_group_shows_no_parity():
    found = disparity(DF, "accuracy", "g", by="y")
    assert found["y", "diff", "ratio", "note"].rows() == [
        (0, None, None, "accuracy: only one group to compare"),
        (1, 1.0, 0.0, "accuracy: chance may explain the gap"),
    ]


def test_a_ratio_of_negative_values_is_null():
    found = disparity(DF, "bias", "g")
    assert found["diff", "ratio", "note"].row(0) == (
        1,
        None,
        "bias: a ratio needs positive values; chance may explain the gap",
    )
