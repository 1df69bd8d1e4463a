"""From a frame and two models to an honest estimate of each, and then the final model.

Run: python examples/cross_validation.py (needs scikit-learn)
"""

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import polars_eval as pe

data = load_breast_cancer()
features = data.feature_names.tolist()
tumours = pl.DataFrame(data.data, schema=features).with_columns(malignant=data.target == 0)

# The scaler is inside the pipeline, so each fold fits it on its training rows alone.
models = {
    "logit": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
}

cv = pe.KFold(5, stratify="malignant", repeats=2)
out_of_fold = pe.cross_predict(tumours, models, truth="malignant", features=features, cv=cv)

# Naming the fold and repeat columns says that these predictions are out-of-fold.
scoring = {"truth": "malignant", "pred": list(models), "folds": "fold", "repeats": "repeat"}
print(pe.table(pe.cv_summary(out_of_fold, **scoring, metrics=["roc_auc", "f1"])))
print(pe.table(pe.compare(out_of_fold, **scoring, metrics="roc_auc", reference="tree")))

# A training score far above the test score is overfitting.
scores = pe.cross_validate(
    tumours, models, truth="malignant", features=features, metrics="roc_auc", cv=cv
)
print(pe.table(scores.group_by("model", maintain_order=True).agg(pl.mean("train", "test"))))

# The models of the folds are thrown away. The estimate is for this one, fitted on all rows.
final = models["logit"].fit(tumours.select(features), tumours["malignant"])
print(f"Final model: {final[-1].coef_.size} coefficients, fitted on {tumours.height} rows")
