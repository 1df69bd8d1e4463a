"""What an interval can rest on: the rows, buckets of rows, units, or the scores of folds."""
