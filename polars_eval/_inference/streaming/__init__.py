"""Intervals in one pass, by a grouped jackknife.

Rows are dealt at random into 32 buckets, which are summarised apart. The metric is then worked out
without each bucket in turn. That assumes independent rows or clusters, and a metric that is smooth.
"""
