import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from tests.references import sample


def matrix(y, p, **arguments):
    result = pl.DataFrame({"y": y, "p": p}).eval.confusion_matrix(truth="y", pred="p", **arguments)
    return result.drop("model").rows()


def test_binary_cells_are_tn_fp_fn_tp_with_zeros():
    cells = [(False, False, 2), (False, True, 0), (True, False, 0), (True, True, 0)]
    assert matrix([0, 0], [0.1, 0.5]) == cells
    assert matrix([0, 0], [0, 0]) == cells
    assert matrix(["z", "z"], ["z", "z"], positive="a") == cells
    assert [row[2] for row in matrix(["a", "a", "z"], ["a", "z", "z"], positive="a")] == [
        1,
        0,
        1,
        1,
    ]


def test_an_enum_keeps_its_order_and_unused_classes():
    labels = pl.Series(["hi", "lo"], dtype=pl.Enum(["lo", "mid", "hi"]))
    assert [row[1] for row in matrix(labels, labels)[:3]] == ["lo", "mid", "hi"]


def test_every_group_has_every_cell():
    assert len(matrix(["a", "b"], ["a", "c"], by=pl.col("y").alias("g"))) == 2 * 9


@pytest.mark.parametrize("weight", [None, "w"])
def test_against_scikit_learn(weight):
    df = sample("labels", 200)
    given = {"y_true": df["y"], "y_pred": df["p"], "sample_weight": weight and df["w"]}
    cells = df.eval.confusion_matrix(truth="y", pred="p", weight=weight)
    assert cells["count"].to_list() == sk.confusion_matrix(**given).ravel().tolist()
    assert cells["count"].dtype == (pl.Float64 if weight else pl.Int64)
    classes = df.eval.class_report(truth="y", pred="p", weight=weight)
    assert classes.columns == ["model", "label", "support", "precision", "recall", "f1", "note"]
    np.testing.assert_allclose(
        classes.select("precision", "recall", "f1", "support").to_numpy().T,
        sk.precision_recall_fscore_support(**given, average=None),
    )


def test_class_probabilities_predict_their_likeliest_class():
    df = sample("classes", 90)
    names = np.array(df["p"].struct.fields)
    guess = names[df["p"].to_numpy().argmax(axis=1)]
    assert matrix(df["y"], df["p"]) == matrix(df["y"], guess)
