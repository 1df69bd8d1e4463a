"""Fits maps that repair a model's probabilities, and applies them."""
