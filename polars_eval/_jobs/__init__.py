"""What all frame verbs share: their arguments, their metrics, and how they run."""
