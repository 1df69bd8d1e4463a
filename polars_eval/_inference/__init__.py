"""Intervals, comparisons and tests.

Each verb has a file here. It describes the rows with a `Design`, and hands its metrics to an
`Estimator`, which picks the `evidence` to keep and one of the `methods` to apply to it.
"""
