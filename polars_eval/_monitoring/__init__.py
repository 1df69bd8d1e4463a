"""Evaluation over time: alerts when a metric becomes worse, and drift of a distribution."""
