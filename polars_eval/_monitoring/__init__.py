"""Evaluation over time: summaries that are saved and merged, alerts, and drift."""
