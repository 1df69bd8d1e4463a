"""The tests of `weak_segments`, which sets each segment of the rows against the rest."""
