"""Runs `polars-eval` as a module."""

from polars_eval._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
