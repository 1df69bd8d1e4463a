import gc

import pytest

from polars_eval._metrics.mechanism.declaration import DECLARED


def pytest_collection_finish():
    """Or each garbage collection walks through thousands of tests and their libraries."""
    gc.freeze()
    gc.set_threshold(20_000)  # planning makes many small objects, of which few are in cycles


@pytest.fixture(autouse=True)
def _forget_custom_metrics():
    """A metric that a test or a doctest defines must not turn up in another's catalogue."""
    before = dict(DECLARED)
    yield
    DECLARED.clear()
    DECLARED.update(before)
