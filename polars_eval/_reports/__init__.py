"""The frame verbs, one to a module, and what they share."""
