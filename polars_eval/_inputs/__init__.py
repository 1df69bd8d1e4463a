"""Turns what the user passed into checked, typed columns."""
