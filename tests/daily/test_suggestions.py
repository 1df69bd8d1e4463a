import polars as pl
import pytest
from sklearn.metrics import get_scorer_names

import polars_eval as pe

ROWS = pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7], "auc_1": [0.1, 0.9]})


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("pr_auc", "'average_precision'?"),
        ("MAP", "'average_precision'? Give it retrieval=True."),
        ("auc", "'roc_auc'?"),
        ("neg_mean_absolute_error", "'mae'?"),
        ("neg_root_mean_squared_error", "'rmse'?"),
        ("neg_log_loss", "'log_loss'?"),
        ("brier_score_loss", "'brier'?"),
        ("precision_score", "'precision'?"),
        ("f1_macro", "'f1'? Give it average='macro'."),
        ("precision@10", "'precision_at_k'? Give it k=10."),
        ("ndcg_cut_5", "'ndcg'? Give it k=5."),
        ("tpr", "'recall'?"),
        ("acuracy", "'accuracy'?"),
    ],
)
def test_a_peers_name_leads_to_the_same_metric(theirs, ours):
    for call in (
        lambda: pe.report(ROWS, truth="y", pred="p", metrics=theirs),
        lambda: pe.scorer(theirs),
        lambda: getattr(pl.col("p").eval, theirs),
        lambda: getattr(pe, theirs),
    ):
        with pytest.raises((pe.InputError, AttributeError)) as raised:
            call()
        assert f"Did you mean {ours}" in str(raised.value)


def test_every_negated_scorer_of_scikit_learn_is_known():
    for name in [name for name in get_scorer_names() if name.startswith("neg_")]:
        with pytest.raises(pe.InputError, match="Did you mean") as raised:
            pe.Metric(name)
        assert pe.catalog().filter(name=str(raised.value).split("'")[3])["better"].item() == "lower"


def test_options_and_columns_are_suggested_too():
    with pytest.raises(pe.InputError, match="Did you mean 'positive'"):
        pe.f1("p", truth="y", pos_label=1)
    with pytest.raises(pe.InputError, match="Did you mean 'auc_1'"):
        pe.report(ROWS, truth="y", pred="auc", metrics="mae")
