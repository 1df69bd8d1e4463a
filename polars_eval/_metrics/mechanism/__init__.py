"""The machinery that turns a formula into a metric: declarations, views and expressions."""
