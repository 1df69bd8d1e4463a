import pytest

from polars_eval._dashboard.facts import estimates


@pytest.fixture(autouse=True)
def methods_of_large_pages(request, monkeypatch):
    """Spares the tests a thousand resamples of every metric, unless they ask for those."""
    if "default_methods" not in request.fixturenames:
        monkeypatch.setattr(estimates, "SMALL", 0)
        monkeypatch.setattr(estimates, "MOST_RESAMPLES", 50)


@pytest.fixture
def default_methods():
    """Lets a small page use the methods that it would outside the tests."""
