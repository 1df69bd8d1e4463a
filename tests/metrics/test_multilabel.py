"""A truth with any number of labels a row."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import polars_eval as pe

NAMES = ["pop", "jazz", "rock", "folk", "ska"]
AVERAGES = ("micro", "macro", "weighted", "samples")
SCORES = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
}
RNG = np.random.default_rng(0)
TRUTH = RNG.random((40, 5)) < [0.5, 0.3, 0.3, 0.2, 0]  # the last label never occurs
CHANCES = expit(RNG.normal(size=TRUTH.shape) + TRUTH - 0.8) * [1, 1, 1, 0.4, 0.4]
WEIGHT = RNG.random(40)


def listed(has, names=NAMES):
    return pl.Series([[names[at] for at in np.flatnonzero(row)] for row in has])


def fields(values, names=NAMES):
    return pl.DataFrame(values, names, orient="row").to_struct()


def report(y, p, metrics, **more):
    return pl.DataFrame({"y": y, "p": p}).eval.report(truth="y", pred="p", metrics=metrics, **more)


@pytest.mark.parametrize(
    ("y", "p", "classes"),
    [
        (listed(TRUTH), listed(CHANCES > 0.5), NAMES),
        (listed(TRUTH).cast(pl.List(pl.Categorical)), fields(CHANCES), None),
        (listed(TRUTH, range(5)), CHANCES.astype(np.float32), range(5)),
        (
            fields(TRUTH[:, [2, 0, 1, 4, 3]], ["rock", "pop", "jazz", "ska", "folk"]),
            fields(CHANCES),
            None,
        ),
        (fields(TRUTH * 1), listed(CHANCES > 0.5), None),
        (TRUTH * 1, (CHANCES > 0.5) * 1, None),
        (TRUTH.tolist(), CHANCES.tolist(), NAMES),
    ],
)
def test_every_form_agrees_with_scikit_learn(y, p, classes):
    metrics = {f"f1 {average}": pe.Metric("f1", average=average) for average in AVERAGES}
    expected = [sk.f1_score(TRUTH, CHANCES > 0.5, average=a, zero_division=0) for a in AVERAGES]
    metrics |= {"accuracy": "accuracy", "hamming_loss": "hamming_loss"}
    expected += [score(TRUTH, CHANCES > 0.5) for score in (sk.accuracy_score, sk.hamming_loss)]
    found = report(y, p, metrics, classes=classes)
    assert found.select(metrics.keys()).row(0) == pytest.approx(expected)
    assert "f1 macro: labels that never occur count as 0" in found["note"].item()


@pytest.mark.filterwarnings("ignore:No positive class found")
@pytest.mark.parametrize("average", AVERAGES)
def test_every_average_with_weights_and_a_threshold(average):
    options = {"average": average, "sample_weight": WEIGHT}
    cut = {"y_true": TRUTH, "y_pred": CHANCES > 0.45, "zero_division": 0, **options}
    expected = {name: score(**cut) for name, score in SCORES.items()}
    expected["average_precision"] = sk.average_precision_score(TRUTH, CHANCES, **options)
    metrics = [pe.Metric(name, average=average) for name in expected]
    metrics.append(pe.Metric("fbeta", beta=2, average=average))
    expected["fbeta"] = sk.fbeta_score(**cut, beta=2)
    found = report(
        listed(TRUTH), fields(CHANCES), metrics, threshold=0.45, weight=pl.lit(pl.Series(WEIGHT))
    )
    assert found.select(expected.keys()).row(0, named=True) == pytest.approx(expected)


def test_auc_leaves_out_what_has_one_class():
    metrics = {average: pe.Metric("roc_auc", average=average) for average in AVERAGES}
    found = report(TRUTH, CHANCES, metrics).row(0, named=True)
    some = TRUTH.any(axis=1)
    expected = {
        "micro": sk.roc_auc_score(TRUTH, CHANCES, average="micro"),
        "macro": sk.roc_auc_score(TRUTH[:, :4], CHANCES[:, :4]),
        "weighted": sk.roc_auc_score(TRUTH[:, :4], CHANCES[:, :4], average="weighted"),
        "samples": sk.roc_auc_score(TRUTH[some], CHANCES[some], average="samples"),
    }
    assert {average: found[average] for average in AVERAGES} == pytest.approx(expected)
    assert "macro: labels for which it is undefined are left out" in found["note"]


def test_binned_rankings_bound_their_error_and_streaming_works():
    df = pl.DataFrame({"y": TRUTH[:, :4], "p": CHANCES[:, :4]})
    given = {"truth": "y", "pred": "p", "metrics": pe.Metric("roc_auc", average="macro")}
    value, error = df.eval.report(**given, approx_bins=6).select("roc_auc", "roc_auc_error").row(0)
    assert 0 < abs(value - sk.roc_auc_score(TRUTH[:, :4], CHANCES[:, :4])) <= error
    f1 = df.eval.intervals(
        **given | {"metrics": pe.Metric("f1", average="macro")}, method="streaming"
    )
    assert (
        f1["lower"][0]
        < sk.f1_score(TRUTH[:, :4], CHANCES[:, :4] > 0.5, average="macro")
        < f1["upper"][0]
    )


def test_class_report():
    df = pl.DataFrame({"y": listed(TRUTH), "p": fields(CHANCES)})
    found = df.eval.class_report(truth="y", pred="p")
    assert found["label"].to_list() == sorted(NAMES)
    expected = sk.precision_recall_fscore_support(
        TRUTH, CHANCES > 0.5, labels=np.argsort(NAMES), average=None, zero_division=np.nan
    )
    np.testing.assert_allclose(
        found.select("precision", "recall", "f1", "support"), np.transpose(expected)
    )


def test_lists_are_sets_and_an_empty_one_is_not_missing():
    y, p = [["a", "a", "b"], [], None, ["a", None]], [["b", "a"], ["c"], ["a"], ["a"]]
    found = report(y, p, ["accuracy", "hamming_loss", pe.Metric("f1", average="macro")])
    assert found.row(0)[1:6] == pytest.approx((2, 2, 0.5, 1 / 6, 2 / 3))
    assert "declare all with classes=" in found["note"].item()
    assert report([["a"], []], [[], []], pe.Metric("recall", average="micro"))["recall"].item() == 0


def test_an_array_of_text_holds_labels():
    top_two = pl.Series([["a", "c"], ["a", "b"]], dtype=pl.Array(pl.String, 2))
    assert report([["a"], ["b"]], top_two, "hamming_loss")["hamming_loss"].item() == pytest.approx(
        1 / 3
    )


def test_each_model_in_long_form_has_its_threshold():
    df = pl.DataFrame({"y": TRUTH, "p": CHANCES}).join(
        pl.DataFrame({"model": ["a", "b"]}), how="cross"
    )
    cuts = {"a": 0.3, "b": 0.6}
    found = df.eval.report(truth="y", pred="p", by="model", threshold=cuts, metrics="hamming_loss")
    expected = [sk.hamming_loss(TRUTH, cut < CHANCES) for cut in cuts.values()]
    assert found["hamming_loss"].to_list() == pytest.approx(expected)


def test_a_thousand_labels_with_intervals():
    rng, names = np.random.default_rng(0), [f"tag {n}" for n in range(1000)]
    truth = rng.random((150, 1000)) < 0.1
    chances = expit(rng.normal(size=truth.shape) + 2 * truth - 1.5)
    df = pl.DataFrame({"y": listed(truth, names), "p": fields(chances, names)})
    metrics = [pe.Metric("f1", average="macro"), pe.Metric("roc_auc", average="macro")]
    found = df.eval.intervals(truth="y", pred="p", metrics=metrics, resamples=20)
    ranks, n = chances.argsort(axis=0).argsort(axis=0) + 1, truth.sum(axis=0)
    auc = ((ranks * truth).sum(axis=0) - n * (n + 1) / 2) / (n * (150 - n))
    expected = [sk.f1_score(truth, chances > 0.5, average="macro"), auc.mean()]
    assert found["value"].to_list() == pytest.approx(expected)
    assert found.select(pl.col("value").is_between("lower", "upper", "none").all()).item()


@pytest.mark.parametrize(
    ("y", "p", "arguments", "message"),
    [
        (TRUTH, CHANCES, {"metrics": "f1"}, "with the metric's option average="),
        (TRUTH, CHANCES, {"metrics": "roc_auc"}, "with the metric's option average="),
        (TRUTH, CHANCES, {"metrics": "mcc"}, "must hold one label a row here"),
        (TRUTH, CHANCES, {"metrics": pe.Metric("specificity", average="macro")}, "one label a row"),
        (TRUTH, CHANCES, {"positive": 1}, "positive= does not apply"),
        (TRUTH, CHANCES[:, 0], {}, "put a model's columns together"),
        (TRUTH, CHANCES[:, :4], {}, "differ in the labels '4'"),
        (TRUTH, CHANCES * 9, {}, "pass threshold="),
        (CHANCES, CHANCES, {}, "'y' holds 0.\\d+, but an indicator is 0 or 1"),
        (TRUTH, TRUTH * 3, {}, "'p' holds 3.0, but an indicator is 0 or 1; pass threshold="),
        ((TRUTH * 1).tolist(), (TRUTH * 1).tolist(), {}, "look like indicators"),
        ([[1, 0], [0, 1]], [[0, 1], [0, 1]], {}, "look like indicators"),
        (["a", "b"], [["a"], ["a", "b"]], {}, "make the truth a List too"),
        (CHANCES, CHANCES, {"metrics": "mae"}, "give each output a row of its own"),
        (
            [["a"], ["b"]],
            [[0.1, 0.2], [0.3]],
            {"classes": ["a", "b"], "metrics": pe.Metric("roc_auc", average="samples")},
            "has a row of 1 values for 2 labels",
        ),
        (listed(TRUTH), CHANCES, {}, "name the class of each position with classes="),
        (
            listed(TRUTH),
            fields(CHANCES[:, 1:], NAMES[1:]),
            {},
            "the label 'pop', which is not among",
        ),
        (listed(TRUTH, range(5)), fields(CHANCES), {}, "'pop' cannot match the whole numbers"),
        (listed(TRUTH), listed(TRUTH, range(5)), {}, "their labels never match"),
        ([["a"], [""]], [["a"], []], {}, "'y' holds the empty label"),
        (
            listed(TRUTH),
            listed(TRUTH),
            {"metrics": pe.Metric("roc_auc", average="macro")},
            "a score for each",
        ),
        (
            [0, 1],
            [0, 1],
            {"metrics": pe.Metric("f1", average="samples")},
            "needs a truth with several",
        ),
    ],
)
def test_bad_input(y, p, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        report(y, p, **{"metrics": "accuracy"} | arguments)


@pytest.mark.parametrize("verb", ["confusion_matrix", "roc_curve", "threshold_sweep", "dashboard"])
def test_verbs_of_one_label_refuse(verb):
    with pytest.raises(pe.InputError, match=r"must hold one label a row here|dashboard cannot"):
        getattr(pe, verb)(
            pl.DataFrame({"y": listed(TRUTH), "p": fields(CHANCES)}), truth="y", pred="p"
        )


def test_a_ranking_metric_over_folds():
    df = pl.DataFrame({"y": listed(TRUTH), "p": fields(CHANCES)})
    df, metric = (
        df.with_columns(fold=pl.int_range(pl.len()) % 2),
        pe.Metric("roc_auc", average="micro"),
    )
    found = pe.cv_summary(df, truth="y", pred="p", metrics=metric)["pooled"].item()
    assert found == pytest.approx(sk.roc_auc_score(TRUTH, CHANCES, average="micro"))
