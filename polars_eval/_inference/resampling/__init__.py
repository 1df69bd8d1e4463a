"""Drawing resamples, and working out metrics in many of them at once."""
