"""Chooses among four models on scikit-learn's breast-cancer data, and writes demo.html."""

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import polars_eval as pe

data = load_breast_cancer()
features = data.feature_names.tolist()
tumours = pl.DataFrame(data.data, features).with_columns(malignant=data.target == 0)
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
    "naive_bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(random_state=0),
}
cv = pe.KFold(5, stratify="malignant", repeats=3)
fitting = {"truth": "malignant", "features": features, "cv": cv}
scoring = {"truth": "malignant", "pred": list(models)}

oof = tumours.eval.cross_predict(models, **fitting)
board = oof.eval.leaderboard(**scoring, metric="roc_auc", folds="fold", repeats="repeat")
scores = tumours.eval.cross_validate(models, **fitting, metrics="roc_auc", train_sizes=4)
print(pe.table(board))

one_repeat = oof.filter(repeat=0)
page = {
    "Which could be the best": pe.plot.leaderboard(board),
    "The same in figures": pe.table(board),
    "Which overfit": pe.plot.cross_validation(scores),
    "Whether more rows would help": pe.plot.learning_curve(scores),
    "How they rank": pe.plot.roc(one_repeat.eval.roc_curve(**scoring)),
    "Where to cut": pe.plot.threshold_sweep(one_repeat.eval.threshold_sweep(**scoring)),
}
pe.save_html(page, "demo.html", title="Breast cancer: choosing among four models")

winner, expected = board.select("model", "after_selection").row(0)
final = models[winner].fit(tumours.select(features), tumours["malignant"])
print(f"Refitted {winner} on all rows; expect an AUC of {expected:.3f}. Wrote demo.html")
