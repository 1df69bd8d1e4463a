import polars as pl
import pytest

from polars_eval._inputs.task import infer_task


@pytest.mark.parametrize(
    ("truth", "preds", "task"),
    [
        ([True, False], [[-3.0, 2.0]], "binary"),
        ([-1, 1], [[-3.0, 2.0]], "binary"),
        ([1, 2], [[0.2, 0.9]], "binary"),
        (["ham", "spam"], [[0.2, 0.9]], "binary"),
        ([0, 1], [[{"0": 0.5, "1": 0.5}] * 2], "binary"),
        (["a", "b"], [[{"a": 0.5, "b": 0.5}] * 2], "multiclass"),
        (["a", "b"], [["a", "a"]], "multiclass"),
        ([1, 2, 3], [[1.0, 3.0, 3.0]], "multiclass"),
        ([1, 2, 3], [[1, 3, 3], [1.5, 2.0, 2.5]], "regression"),
        ([0.1, 0.7], [[0.2, 0.9]], "regression"),
        (range(60), [range(60)], "regression"),
    ],
)
def test_the_task_follows_from_the_columns(truth, preds, task):
    models = {f"p{n}": values for n, values in enumerate(preds)}
    assert infer_task(pl.LazyFrame({"y": truth, **models}), "y", list(models)) == task
