"""P-values adjusted for the number of tests. A null is no test."""

import polars as pl


def holm(p: pl.Expr) -> pl.Expr:
    """Bounds the chance of any false alarm."""
    ordered = p.sort(nulls_last=True)
    adjusted = (ordered * (p.count() + 1 - ordered.cum_count())).cum_max()
    return _in_order_of(p, adjusted)


def benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """Bounds the expected share of false alarms among the alarms."""
    ordered = p.sort(nulls_last=True)
    adjusted = (ordered * p.count() / ordered.cum_count()).cum_min(reverse=True)
    return _in_order_of(p, adjusted)


def _in_order_of(p: pl.Expr, adjusted: pl.Expr) -> pl.Expr:
    return adjusted.gather(p.arg_sort(nulls_last=True).arg_sort()).clip(upper_bound=1.0)
