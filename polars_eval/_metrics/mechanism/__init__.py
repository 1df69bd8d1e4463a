"""How a formula becomes a metric: its declaration, its view of the rows, its expression."""
