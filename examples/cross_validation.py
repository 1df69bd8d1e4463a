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

out_of_fold = pe.cross_predict(
    tumours, models, truth="malignant", features=features, cv=pe.KFold(10, stratify="malignant")
)
summary = pe.cv_summary(
    out_of_fold, truth="malignant", pred=list(models), metrics=["roc_auc", "log_loss", "f1"]
)
with pl.Config(float_precision=3):
    print(summary.select("model", "metric", "pooled", "mean", "std"))

# The models of the folds are thrown away. The estimate is for this one, fitted on all rows.
final = models["logit"].fit(tumours.select(features), tumours["malignant"])
print(f"Final model: {final[-1].coef_.size} coefficients, fitted on {tumours.height} rows")
