"""Verbs that turn a task's own layout of predictions into the rows that metrics score."""
