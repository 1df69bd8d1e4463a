"""The declaration mechanism, and one module of declarations per family of metrics."""
