"""What metrics need to know of each group's rows, in forms that merge across batches."""
