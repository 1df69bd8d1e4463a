"""The page that `dashboard` returns, with the choices that the command line tells its user of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from polars_eval._page import Page


@dataclass(frozen=True, repr=False)
class Dashboard(Page):
    """A page that knows the thresholds that it picked, and the metric that ranks its models."""

    _picked: Mapping[str, float] = field(default_factory=dict)
    _ranked_by: str | None = None
