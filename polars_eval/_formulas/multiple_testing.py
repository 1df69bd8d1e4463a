"""P-values adjusted for the number of tests. A null p-value does not count as a test."""

import polars as pl


def holm(p: pl.Expr) -> pl.Expr:
    """Holm's (1979) step-down adjustment, which bounds the chance of any false alarm.

    The i-th smallest of m p-values is multiplied by m − i + 1, and none may then fall below an
    earlier one. It holds however the tests depend on each other.
    """
    ordered = p.sort(nulls_last=True)
    adjusted = (ordered * (p.count() + 1 - ordered.cum_count())).cum_max()
    return _in_order_of(p, adjusted)


def benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """Benjamini and Hochberg's (1995) adjustment, which bounds the false discovery rate.

    The i-th smallest of m p-values is multiplied by m / i, and none may then exceed a later one.
    It assumes tests that are independent or positively dependent.
    """
    ordered = p.sort(nulls_last=True)
    adjusted = (ordered * p.count() / ordered.cum_count()).cum_min(reverse=True)
    return _in_order_of(p, adjusted)


def _in_order_of(p: pl.Expr, adjusted: pl.Expr) -> pl.Expr:
    return adjusted.gather(p.arg_sort(nulls_last=True).arg_sort()).clip(upper_bound=1.0)
