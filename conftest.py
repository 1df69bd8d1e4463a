import pytest

from polars_eval._metrics.mechanism.declaration import DECLARED


@pytest.fixture(autouse=True)
def _forget_custom_metrics():
    """A metric that a test or a doctest defines must not turn up in another's catalogue."""
    before = dict(DECLARED)
    yield
    DECLARED.clear()
    DECLARED.update(before)
