"""Cross-validates two models on scikit-learn's breast-cancer data, and writes demo.html."""

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_eval as pe

data = load_breast_cancer()
features = data.feature_names.tolist()
tumours = pl.DataFrame(data.data, features).with_columns(malignant=data.target == 0)

models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "naive_bayes": GaussianNB(),
}
out_of_fold = tumours.eval.cross_predict(
    models, truth="malignant", features=features, cv=pe.KFold(5, stratify="malignant")
)

scored = {"truth": "malignant", "pred": list(models)}
metrics = ["roc_auc", "log_loss", "precision", "recall", "f1"]
per_fold = out_of_fold.eval.report(**scored, metrics=metrics, by="fold")
summary = out_of_fold.eval.cv_summary(**scored, metrics=metrics)
with pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=130, float_precision=3):
    print(per_fold, summary, sep="\n")

page = {
    "Pooled over folds": summary,
    "ROC": out_of_fold.eval.roc_curve(**scored).pipe(pe.plot.roc),
    "Threshold sweep": out_of_fold.eval.threshold_sweep(**scored).pipe(pe.plot.threshold_sweep),
    "Per fold": per_fold,
}
pe.save_html(page, "demo.html", title="Breast cancer: two models, five folds")
print("Wrote demo.html")
