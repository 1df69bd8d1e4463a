"""Saved summaries: what they hold, their file, and how they merge."""
