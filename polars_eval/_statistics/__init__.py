"""The statistics of each group's rows that metrics are computed from, mergeable across batches."""
