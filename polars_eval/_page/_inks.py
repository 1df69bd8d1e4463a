"""The palette of colours, or inks, and the means to keep a model in one colour across a page."""

import colorsys
import itertools
from typing import Any

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
PALETTE = [
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#8563c7", "#a6674f", "#8a9a1b", "#d6246e"),
]


def ink(slot: int) -> str:
    """The colour at a position in the palette. Colours beyond `PALETTE` are generated."""
    if slot < len(PALETTE):
        return PALETTE[slot]
    rgb = colorsys.hls_to_rgb(0.57 + 0.382 * slot, 0.34 + 0.11 * (slot % 3), 0.7)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


class ModelInk(str):
    """A colour tagged with the model that it stands for. Altair and JSON see a plain string."""

    model: str

    @classmethod
    def of(cls, color: str, model: str) -> "ModelInk":
        own = cls(color)
        own.model = model
        return own


class PageInks:
    """Gives each model one colour in all the charts of a page.

    Each chart picks its colours independently. On a page, a model keeps the first colour that it
    was given, or gets the first free one if another model has that.
    """

    def __init__(self) -> None:
        self._of_model: dict[str, str] = {}

    def recolor(self, part: Any) -> Any:
        """A copy of a chart's specification, or of a part of it, in the page's colours."""
        if isinstance(part, dict):
            return {key: self.recolor(value) for key, value in part.items()}
        if isinstance(part, list | tuple):
            return [self.recolor(item) for item in part]
        if not isinstance(part, ModelInk):
            return part
        if part.model not in self._of_model:
            offered = itertools.chain([part], map(ink, itertools.count()))
            taken = self._of_model.values()
            self._of_model[part.model] = next(color for color in offered if color not in taken)
        return self._of_model[part.model]
