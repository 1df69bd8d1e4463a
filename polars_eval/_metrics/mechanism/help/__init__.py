"""Builds a metric's help from its own docstring, its family and the texts that metrics share."""
