"""What the page says when the data is not the usual two columns of probabilities."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import LOGIT, NEW, OLD, ROWS, Y, top


def test_logits_get_a_threshold_and_labels_have_no_auc():
    pred = {"logit": "logit", "baseline": pl.col("old") > 0.5}
    page = pe.dashboard(ROWS, truth="y", pred=pred, cost={"fp": 1, "fn": 4})
    logit, label = pages.figures(page, "logit"), pages.figures(page, "baseline")
    cut = float(pages.tiles(page)["Flag scores above"][0].replace("−", "-"))
    assert (logit["F1"], logit["ROC AUC"]) == (
        f"{metrics.f1_score(Y, cut < LOGIT):.3f}",
        f"{metrics.roc_auc_score(Y, LOGIT):.3f}",
    )
    _, fp, fn, _ = metrics.confusion_matrix(Y, OLD > 0.5).ravel()
    assert (label["ROC AUC"], label["Total cost"]) == ("–", str(fp + 4 * fn))
    assert "Calibration" not in pages.headings(page)


def test_long_form_has_a_threshold_per_model_and_a_cost_per_row():
    long = ROWS["y", "half", "old", "logit"].unpivot(index=["y", "half"], variable_name="model")
    shared = {"truth": "y", "pred": "value", "by": ["model", "half"], "cost": {"fp": 1, "fn": 4}}
    page = pe.dashboard(long[100:], **shared, threshold={"old": 0.2, "logit": 0})
    for name, truth, flagged in (("old", Y[100:], OLD[100:] > 0.2), ("logit", Y, LOGIT > 0)):
        cost = (flagged & ~truth).mean() + 4 * (~flagged & truth).mean()
        assert pages.figures(page, name)["Cost per row"] == f"{cost:.3f}"
    assert "Each model has rows of its own" in pages.warnings(page)


def test_models_that_share_no_rows_are_ranked_with_a_caveat():
    pred = {name: pl.when(half=half).then(name) for half, name in enumerate(["old", "new"])}
    page = top(ROWS, truth="y", pred=pred)
    auc = metrics.roc_auc_score(Y[1::2], NEW[1::2])
    assert pages.tiles(page)["ROC AUC of “new”"][0] == f"{auc:.3f}"
    assert "Each model has rows of its own" in pages.warnings(page)
    assert "left out" not in pages.warnings(page)


def test_reversed_scores_with_gaps_and_a_model_with_no_rows():
    later = pl.int_range(pl.len()) >= 60
    pred = {"m": pl.when(later).then(1 - pl.col("new")), "none": pl.lit(None)}
    page = pe.dashboard(ROWS, truth="y", pred=pred)
    assert pages.tiles(page)["ROC AUC"][0] == f"{metrics.roc_auc_score(Y[60:], -NEW[60:]):.3f}"
    for said in (
        "60 rows (10.0%) are left out",
        "may be reversed",
        "no rows to evaluate for “none”",
    ):
        assert said in pages.warnings(page)


@pytest.mark.parametrize("more", [{}, {"cost": {"fp": 1}, "by": "half"}], ids=["plain", "cost"])
def test_one_class(more):
    page = pe.dashboard(ROWS.filter(~pl.col("y")), truth="y", pred=["old", "new"], **more)
    assert pages.verdict(page) == "These rows cannot show how good a model is."
    assert pages.warnings(page) == "The truth has only one class."
    assert pages.figures(page, "new")["ROC AUC"] == "undefined"
    assert not {"Ranking", "Comparison"} & {*pages.headings(page)}


@pytest.mark.parametrize("rows", [ROWS.clear(), ROWS.with_columns(w=0)], ids=["none", "weightless"])
def test_no_rows(rows):
    page = pe.dashboard(rows, truth="y", pred="new", by="half", weight="w")
    assert pages.headings(page) == ["Summary"]
    assert "There are no rows to evaluate" in page.to_html()


def test_one_class_of_many_can_be_the_positive():
    shown = pages.tiles(top(ROWS, truth="animal", pred="shares", positive="dog"))
    is_dog, score = pages.CLASS == 1, pages.SHARES[:, 1]
    assert shown["ROC AUC"][0] == f"{metrics.roc_auc_score(is_dog, score):.3f}"
    found = metrics.recall_score(is_dog, score > float(shown["Flag scores above"][0]))
    assert shown["Dog cases found"][0] == f"{found:.1%}"


def test_classes_that_are_never_predicted_or_seldom_found_are_named():
    y = np.repeat([1.0, 2.0, 3.0], [80, 20, 3])
    rows = pl.DataFrame({"y": y, "p": np.repeat([1.0, 2.0, 1.0], [80, 4, 19])})
    page = pe.dashboard(rows, truth="y", pred="p", task="multiclass")
    assert "(multiclass classification)" in page.subtitle
    assert pages.warnings(page) == "“p” never predicts “3”. “p” finds only 20.0% of the “2” cases."


def test_long_names_that_differ_in_the_middle_stay_apart():
    far, near = (
        f"{'gradient boosting ' * 2}trained on {n}{' with early stopping' * 2}" for n in "AB"
    )
    page = top(ROWS, truth="value", pred={far: pl.col("guess") + 9, near: "guess"})
    assert re.match("Use “[^”]*on B", pages.verdict(page))
    assert any(re.match("Lead over “[^”]*on A", label) for label in pages.tiles(page))


def test_expressions_are_not_called_by_their_first_column():
    page = top(ROWS.unnest("shares"), truth="animal", pred=pl.struct(pages.CLASSES))
    assert pages.verdict(page).startswith("“model” is clearly better")
    page = pe.dashboard(
        ROWS,
        truth=pl.col("amount") > 20,
        pred=1 - pl.col("new"),
        weight=(1 / pl.col("w")).alias("inverse"),
        cost={"fp": pl.col("w") * 0.2 + 1, "fn": pl.col("amount")},
    )
    assert "Predictions of a formula of amount" in page.subtitle
    assert page.subtitle.endswith("weighted by inverse")
    prices = "a formula of w for each false alarm, plus the amount of each missed positive case"
    assert prices in pages.blocks(page, "Summary", "verdict")[0].caption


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
        ({"truth": "value", "pred": pl.struct("guess", "amount")}, "for a quantile forecast"),
        ({"truth": "amount", "pred": pl.concat_list("guess", "value")}, "for a quantile forecast"),
        ({"weight": "w", "counts": "w"}, "not both"),
        ({"counts": "new"}, "must be whole numbers"),
        ({"repeats": "half"}, "'half' names repeats that hold different rows"),
        ({"truth": None}, "metrics= that need none"),
        ({"metrics": []}, "`metrics` is empty"),
        ({"metrics": "log_loss", "pred": "logit"}, "Column 'logit'"),
        ({"per": "half", "cost": {"fp": 1}}, "name those units with cluster="),
        ({"if_undefined": 0}, "for the units of `per`"),
        ({"time": pl.when("y").then("half")}, "Column 'half'"),
        ({"by": "halve"}, "Did you mean 'half'"),
        ({"by": {"model": "amount"}}, "Column 'amount' names 39 models"),
        ({"by": {"model": "animal"}, "threshold": {"cat": 0.5}}, "'dog', which has no `threshold`"),
    ],
)
def test_bad_input_names_its_column(arguments, message):
    with pytest.raises(pe.InputError, match=message) as error:
        pe.dashboard(ROWS, **{"truth": "y", "pred": "new"} | arguments)
    assert "average=" not in str(error.value)


def test_an_argument_without_effect_warns_once_and_stays_off_the_page():
    labels = ROWS.head(60).select("y", flag=pl.col("new") > 0.5)
    with pytest.warns(UserWarning, match="threshold= has no effect") as warned:
        page = pe.dashboard(labels, truth="y", pred="flag", threshold=0.3)
    assert len(warned) == 1
    assert "no effect" not in repr(page.sections)
