"""A metric's help: its own docstring, with what all metrics share written around it."""
