"""The methods that turn a sample of rows into bounds and a p-value, one to a file."""
