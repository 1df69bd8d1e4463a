"""What the page says when the data is not the usual two columns of probabilities."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import LOGIT, NEW, OLD, ROWS, Y

AUC = f"{metrics.roc_auc_score(Y, NEW):.3f}"


def test_logits_are_only_ranked_and_labels_only_decide():
    pred = {"logit": "logit", "baseline": pl.col("old") > 0.5}
    page = pe.dashboard(ROWS, truth="y", pred=pred, cost={"fp": 1, "fn": 4})
    logit, label = pages.headline(page, "logit"), pages.headline(page, "baseline")
    assert (logit["ROC AUC"], logit["F1"]) == (AUC, "–")
    assert (label["ROC AUC"], label["F1"]) == ("–", f"{metrics.f1_score(Y, OLD > 0.5):.3f}")
    assert "“logit” gives scores outside 0 to 1" in pages.warnings(page)
    _, fp, fn, _ = metrics.confusion_matrix(Y, OLD > 0.5).ravel()
    assert f"“baseline” costs {fp + 4 * fn}, against {4 * Y.sum()} for" in pages.findings(page)
    assert not {"Calibration", "Model comparison"} & {*pages.headings(page)}


def test_long_form_has_a_threshold_per_model_and_no_test():
    long = ROWS["y", "new", "logit"].unpivot(index="y", variable_name="model")
    thresholds = {"new": 0.2, "logit": 0}
    page = pe.dashboard(long, truth="y", pred="value", by="model", threshold=thresholds)
    for name, flagged in (("new", NEW > 0.2), ("logit", LOGIT > 0)):
        shown = pages.headline(page, name)
        assert (shown["Rows used"], shown["F1"]) == ("600", f"{metrics.f1_score(Y, flagged):.3f}")
    assert "cannot be paired" in pages.blocks(page, "Model comparison", "paragraph")[0].text


def test_reversed_scores_with_gaps_are_judged_beside_the_baseline_of_their_own_rows():
    pred = {
        "m": pl.when(pl.int_range(pl.len()) >= 60).then(1 - pl.col("new")),
        "none": pl.lit(None),
    }
    said = pages.warnings(pe.dashboard(ROWS, truth="y", pred=pred))
    truth, score = Y[60:], 1 - NEW[60:]
    assert "60 rows (10.0%) were left out" in said
    assert f"ROC AUC, {metrics.roc_auc_score(truth, score):.3f}, is under 0.5" in said
    accuracy = metrics.accuracy_score(truth, score > 0.5)
    assert f"commonest class: {accuracy:.3f} against {1 - truth.mean():.3f}." in said
    assert "no rows to evaluate for “none”" in said


def test_one_class():
    page = pe.dashboard(ROWS.filter(~pl.col("y")), truth="y", pred="new", cost={"fp": 1})
    assert pages.verdict(page) == "These rows cannot show how good a model is."
    assert pages.warnings(page).startswith("The truth has only one class")
    assert pages.headline(page, "new")["ROC AUC"] == "undefined"
    assert "Ranking" not in pages.headings(page)


@pytest.mark.parametrize("rows", [ROWS.clear(), ROWS.with_columns(w=0)], ids=["none", "weightless"])
def test_no_rows(rows):
    page = pe.dashboard(rows, truth="y", pred="new", by="half", weight="w")
    assert pages.headings(page) == ["Summary"]
    assert "There are no rows to evaluate" in page.to_html()


def test_of_hundreds_of_segments_the_weakest_are_shown_and_the_small_counted():
    # Segment k has 40 rows that are all off by k, and the last 50 have just one.
    key = np.r_[np.arange(250).repeat(40), np.arange(250, 300)]
    rows = pl.DataFrame({"n": key, "y": np.arange(len(key)) + 0.5}).with_columns(
        pl.col("n").replace(249, None), p=pl.col("y") + pl.col("n")
    )
    page = pe.dashboard(rows, truth="y", pred="p", by="n")
    assert pages.table(page, "Segments")["n"] == ["(missing)", *map(str, range(248, 229, -1))]
    assert "50 of 300 segments are too small to judge" in pages.warnings(page)
    assert "runs from 0.000 (0) to 249 ((missing))" in pages.findings(page)


def test_a_segment_where_the_leader_fails_is_named():
    region = np.where(np.arange(600) < 120, "north", "south")
    new = np.where(region == "north", 1 - NEW, NEW).round(0).astype(bool)
    rows = pl.DataFrame({"y": Y, "region": region, "old": OLD > 0.3, "new": new})
    said = pages.warnings(pe.dashboard(rows, truth="y", pred=["old", "new"], by="region"))
    north, south = metrics.f1_score(Y[:120], new[:120]), metrics.f1_score(Y[120:], new[120:])
    old = metrics.f1_score(Y[:120], OLD[:120] > 0.3)
    assert f"a worse F1 than “old” in north ({north:.3f} against {old:.3f})." in said
    assert f"where region = north ({north:.3f} against {south:.3f} elsewhere)." in said


def test_one_class_of_many_can_be_the_positive():
    page = pe.dashboard(ROWS, truth="animal", pred="shares", positive="dog")
    is_dog, shown = pages.CLASS == 1, pages.headline(page, "shares")
    assert shown["ROC AUC"] == f"{metrics.roc_auc_score(is_dog, pages.SHARES[:, 1]):.3f}"
    assert shown["F1"] == f"{metrics.f1_score(is_dog, pages.SHARES.argmax(axis=1) == 1):.3f}"


def test_a_class_that_is_never_predicted_is_named():
    rows = pl.DataFrame({"y": [1.0, 2.0, 3.0, 3.0], "p": [1.0, 2.0, 2.0, 1.0]})
    page = pe.dashboard(rows, truth="y", pred="p", task="multiclass")
    assert page.subtitle.startswith("Multiclass classification, as asked")
    assert "“p” never predicts the class “3”." in pages.warnings(page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "ranking"}, "no task 'ranking'"),
        ({"task": "regression", "threshold": 0.3}, "threshold= serves a binary task"),
        ({"truth": "value", "pred": "guess", "cost": {"fp": 1}}, "'value' suggests regression"),
        ({"truth": "animal"}, "Column 'animal' holds text labels; name the positive class"),
        ({"truth": "animal", "positive": "cow"}, "Column 'animal' has no label 'cow'"),
        ({"truth": "amount", "task": "binary"}, "Column 'amount' .* positive="),
        ({"truth": "animal", "pred": "shares", "task": "binary"}, "positive="),
        ({"pred": pl.col("new") * np.nan}, "Column 'new' holds NaN"),
        ({"weight": -pl.col("w")}, "Column 'w' holds the negative weight"),
        ({"truth": "half", "task": "multiclass"}, "Column 'new' holds .* whole number"),
        ({"truth": pl.concat_list("animal")}, "'animal' holds several labels a row"),
        ({"truth": "value", "pred": pl.struct("guess", "amount")}, "cannot show quantiles"),
        ({"truth": "amount", "pred": pl.concat_list("guess", "value")}, "cannot show quantiles"),
        ({"weight": "w", "counts": "w"}, "not both"),
        ({"counts": "new"}, "must be whole numbers"),
        ({"repeats": "half"}, "'half' names repeats that hold different rows"),
        ({"by": "halve"}, "Did you mean 'half'"),
        ({"by": {"model": "amount"}}, "Column 'amount' names 39 models"),
        ({"by": {"model": "animal"}, "threshold": {"cat": 0.5}}, "'dog', which has no `threshold`"),
    ],
)
def test_bad_input_names_its_column(arguments, message):
    with pytest.raises(pe.InputError, match=message) as error:
        pe.dashboard(ROWS, **{"truth": "y", "pred": "new"} | arguments)
    assert "average=" not in str(error.value)


def test_a_model_does_not_lead_by_skipping_the_hard_rows():
    score = 1 / (1 + np.exp(-LOGIT - np.random.default_rng(0).normal(0, 0.7, len(Y))))
    easy = abs(NEW - 0.5) > 0.35
    whole, shared = (metrics.roc_auc_score(Y[rows], NEW[rows]) for rows in (slice(None), easy))
    assert whole < metrics.roc_auc_score(Y[easy], score[easy]) < shared
    rows = ROWS.with_columns(picky=pl.when(pl.Series(easy)).then(pl.Series(score)))
    said = pages.findings(pe.dashboard(rows, truth="y", pred=["picky", "new"]))
    assert said.startswith(f"“new” has the highest ROC AUC, {shared:.3f}, on the {easy.sum()} rows")
    assert f"on its own rows, where it has {whole:.3f}" in said


def test_models_that_share_no_rows_are_ranked_with_a_caveat():
    pred = {name: pl.when(half=half).then(name) for half, name in enumerate(["old", "new"])}
    long = ROWS["y", "old", "new"].unpivot(index="y", variable_name="model")
    for page in (
        pe.dashboard(ROWS, truth="y", pred=pred),
        pe.dashboard(long, truth="y", pred="value", by="model"),
    ):
        assert pages.findings(page).startswith("“new” has the highest ROC AUC")
        assert "Each model is measured on its own rows" in pages.findings(page)


def test_an_argument_without_effect_warns_once_and_stays_off_the_page():
    labels = ROWS.head(60).select("y", flag=pl.col("new") > 0.5)
    with pytest.warns(UserWarning, match="threshold= has no effect") as warned:
        page = pe.dashboard(labels, truth="y", pred="flag", threshold=0.3)
    assert len(warned) == 1
    assert "no effect" not in repr(page.sections)


def test_a_threshold_that_only_some_figures_use_draws_no_note():
    row = pl.int_range(120)
    df = pl.select(y=row % 2, p=(row * 37 % 60 + row % 2 * 30) / 100, g=row // 60)
    page = pe.dashboard(df, truth="y", pred="p", threshold=0.3, by="g")
    assert "= has no effect" not in page.to_html()
