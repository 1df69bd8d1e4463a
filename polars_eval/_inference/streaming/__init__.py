"""Intervals in one pass: buckets of rows are a finer key, and each is left out in turn."""
