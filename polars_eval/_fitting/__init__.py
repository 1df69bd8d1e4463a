"""Fitting estimators on folds and asking them for predictions."""
