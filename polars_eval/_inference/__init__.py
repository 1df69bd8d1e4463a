"""Intervals, comparisons and tests. To a metric's formula, a resample is one more summary row."""
