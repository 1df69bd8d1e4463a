"""The verbs that report values: tables of metrics, curves and sweeps."""
