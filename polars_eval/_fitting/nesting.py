"""The estimators inside a pipeline or a meta-estimator, found by scikit-learn's conventions."""

from collections.abc import Iterator, Mapping
from typing import Any


def is_pipeline(estimator: Any) -> bool:
    return hasattr(estimator, "steps") and hasattr(estimator, "named_steps")


def wrapped_in(estimator: Any) -> list[Any]:
    """The inner estimators that a meta-estimator fits on the features that it is given."""
    if hasattr(estimator, "n_estimators"):  # bagging and boosting draw and weigh rows themselves
        return []
    found = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    for name in ("estimators", "transformer_list"):
        members = getattr(estimator, name, None)
        if isinstance(members, list):
            found += [member[1] for member in members if isinstance(member, tuple)]
    return [each for each in found if hasattr(each, "fit")]


def first_to_read(estimator: Any) -> Iterator[Any]:
    """Yields the innermost estimators that get the features before any step transforms them."""
    if is_pipeline(estimator):
        inner = [step for _, step in estimator.steps if hasattr(step, "fit")][:1]
    else:
        inner = wrapped_in(estimator)
    if not inner:
        yield estimator
    for each in inner:
        yield from first_to_read(each)


def predictors(estimator: Any) -> Iterator[Any]:
    """Yields the estimator and all those nested in it, except for a pipeline's earlier steps."""
    yield estimator
    inner = [estimator.steps[-1][1]] if is_pipeline(estimator) else wrapped_in(estimator)
    for each in inner:
        yield from predictors(each)


def candidates(search: Any) -> list[Any]:
    """The estimators among the values that a parameter search tries."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", [])
    return [
        value
        for grid in ([grids] if isinstance(grids, Mapping) else grids)
        for values in grid.values()
        if isinstance(values, list | tuple)
        for value in values
        if hasattr(value, "fit")
    ]


def decider(fitted: Any) -> Any:
    """The estimator that makes the final prediction, inside any fitted pipelines and searches."""
    if is_pipeline(fitted):
        return decider(fitted.steps[-1][1])
    return decider(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else fitted
