"""Intervals for the cases where DeLong's and the bootstrap's cover too seldom."""
