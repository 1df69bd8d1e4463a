"""Getting the weights to the estimator that predicts, however deeply it is wrapped."""

import copy
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from polars_eval._fitting.nesting import candidates, is_pipeline, predictors, wrapped_in


def fit_with_weights(estimator: Any, X: Any, y: Any, weight: Any) -> None:
    """Fits the estimator so that the weights reach the part that predicts.

    This may change the estimator's metadata requests, so the caller must pass a copy.
    """
    sklearn = sys.modules.get("sklearn")
    if sklearn is not None and sklearn.get_config()["enable_metadata_routing"]:
        estimator.fit(X, y, sample_weight=weight)  # the user's own requests decide
    elif sklearn is not None and any(map(_needs_routing, predictors(estimator))):
        with sklearn.config_context(enable_metadata_routing=True):
            _request_weights(estimator)
            estimator.fit(X, y, sample_weight=weight)
    else:
        estimator.fit(X, y, **{_keyword(estimator): weight})


def _keyword(estimator: Any) -> str:
    """The keyword under which `fit` takes weights. A pipeline prefixes its last step's name."""
    if hasattr(estimator, "steps"):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_keyword(last_step)}"
    return "sample_weight"


def _needs_routing(estimator: Any) -> bool:
    """Whether the weights reach the inner estimators only by scikit-learn's metadata routing.

    Without routing, a meta-estimator passes weights only to a plain estimator, if at all.
    """
    inner = wrapped_in(estimator)
    if not (inner and _is_router(estimator)):
        return False
    sets_threshold = hasattr(estimator, "response_method")
    return sets_threshold or any(is_pipeline(each) or wrapped_in(each) for each in inner)


def _is_router(estimator: Any) -> bool:
    """Whether the estimator can route metadata to other estimators."""
    from sklearn.utils.metadata_routing import MetadataRouter

    with suppress(AttributeError, NotImplementedError):
        return isinstance(estimator.get_metadata_routing(), MetadataRouter)
    return False


def _request_weights(estimator: Any) -> None:
    """Sets metadata requests in place, so that the weights go to every part that predicts.

    Searches and calibrators are weighted too. Transformers are not, as in a plain pipeline.
    """
    from sklearn.utils.validation import has_fit_parameter

    for part in _parts(estimator):
        _request(part, "fit", False)
    for part in _predicting(estimator):
        is_router = _is_router(part)
        if not (is_router or part == "passthrough" or has_fit_parameter(part, "sample_weight")):
            raise TypeError(f"{type(part).__name__}.fit takes no sample_weight")
        _request(part, "fit", True)
        _request(part, "score", True)
        if is_router and getattr(part, "scoring", None) is not None:
            part.scoring = _weighted(part.scoring)


def _predicting(estimator: Any) -> Iterator[Any]:
    """Yields the parts that predict, including the candidates of a parameter search."""
    for part in predictors(estimator):
        yield part
        for candidate in candidates(part):
            if hasattr(candidate, "predict"):
                yield from _predicting(candidate)


def _parts(estimator: Any) -> Iterator[Any]:
    """Yields every part that can be fitted, including transformers and a search's candidates."""
    nested = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *nested):
        if hasattr(part, "fit") and not isinstance(part, type):
            yield part
            for candidate in candidates(part):
                yield from _parts(candidate)


def _request(part: Any, method: str, wanted: bool) -> None:
    """Sets whether a method of this part asks for `sample_weight`, if it can take any."""
    with suppress(AttributeError, TypeError):  # that method takes no weights
        getattr(part, f"set_{method}_request")(sample_weight=wanted)


def _weighted(scoring: Any) -> Any:
    """Returns a copy of a search's `scoring` whose scorers all ask for the weights."""
    from sklearn.metrics import get_scorer

    if isinstance(scoring, Mapping):
        return {name: _weighted(each) for name, each in scoring.items()}
    if isinstance(scoring, list | tuple | set):
        return {name: _weighted(name) for name in scoring}
    scorer = copy.deepcopy(get_scorer(scoring))
    _request(scorer, "score", True)
    return scorer
