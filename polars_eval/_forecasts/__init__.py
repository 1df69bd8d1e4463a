"""The `naive_scale` verb, which gives the scales that MASE and RMSSE divide by."""
