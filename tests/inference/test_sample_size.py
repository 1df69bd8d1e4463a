import pytest
from scipy import stats

import polars_eval as pe


@pytest.mark.parametrize(
    ("arguments", "rows"), [((0.5, 0.05), 385), ((0.5, 0.03), 1068), ((0.5, 0.05, 0.99), 664)]
)
def test_the_textbook_sizes(arguments, rows):
    assert pe.required_test_size(*arguments) == rows


def test_near_one_a_flawless_test_just_meets_the_margin():
    def margin(n):
        return 1 - stats.binomtest(n, n).proportion_ci(method="wilson").low

    n = pe.required_test_size(expected=0.999, margin=0.02)
    assert margin(n) <= 0.02 < margin(n - 1)


@pytest.mark.parametrize("bad", [{"expected": 90}, {"margin": 0.0}, {"level": 1.0}])
def test_bad_arguments(bad):
    with pytest.raises(pe.InputError, match=f"`{next(iter(bad))}` must be"):
        pe.required_test_size(**bad)
