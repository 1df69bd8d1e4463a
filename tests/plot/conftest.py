import pytest
from altair.utils.schemapi import debug_mode


@pytest.fixture(autouse=True)
def validate_each_chart_once():
    """Altair checks every part as it is made, and `to_dict` the whole again. The last is enough."""
    with debug_mode(False):
        yield
