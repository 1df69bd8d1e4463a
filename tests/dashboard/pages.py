"""Synthetic predictions, and ways to read a page without a browser."""

import json
import re

import numpy as np
import polars as pl

SIZE = 600
CLASSES = ["cat", "dog", "eel"]

_random = np.random.default_rng(0)
Y = _random.random(SIZE) < 0.3
LOGIT = 2.5 * Y - 1.6 + _random.normal(size=SIZE)
NEW = 1 / (1 + np.exp(-LOGIT))
OLD = 1 / (1 + np.exp(1.2 - 0.8 * Y - _random.normal(size=SIZE)))
WEIGHT = _random.integers(1, 4, SIZE)
AMOUNT = _random.integers(1, 40, SIZE)
CLASS = _random.integers(3, size=SIZE)
SHARES = _random.dirichlet(np.ones(3), SIZE) * 0.7 + 0.3 * np.eye(3)[CLASS]
VALUE = _random.normal(100, 20, SIZE)
GUESS = _random.normal(VALUE, 5)

ROWS = pl.DataFrame(
    {
        "y": Y,
        "old": OLD,
        "new": NEW,
        "logit": LOGIT,
        "w": WEIGHT,
        "amount": AMOUNT,
        "half": np.arange(SIZE) % 2,
        "animal": np.array(CLASSES)[CLASS],
        "shares": pl.DataFrame(SHARES, CLASSES).to_struct(),
        "value": VALUE,
        "guess": GUESS,
    }
)


def headings(page):
    return [section.heading for section in page.sections]


def blocks(page, heading, kind):
    (section,) = (each for each in page.sections if each.heading.startswith(heading))
    return [block for block in section.blocks if block.kind == kind]


def verdict(page):
    return blocks(page, "Summary", "verdict")[0].text


def tiles(page):
    """The summary's large figures as {label: (value, detail)}."""
    return {t.label: (t.value, t.detail) for t in blocks(page, "Summary", "verdict")[0].tiles}


def numbers(text):
    """The numbers in a text, apart from the level of its interval."""
    found = re.findall(r"−?\d[\d,]*\.?\d*", text.replace("95% interval", ""))
    return [float(each.replace("−", "-").replace(",", "")) for each in found]


def findings(page):
    return " ".join(blocks(page, "Summary", "points")[0].items)


def warnings(page):
    return " ".join(blocks(page, "Summary", "notices")[0].items)


def methods(page):
    return " ".join(item for each in blocks(page, "How this page", "points") for item in each.items)


def table(page, heading):
    """A section's table as {column: cells}."""
    return {column.name: column.cells for column in blocks(page, heading, "table")[0].columns}


def headline(page, model):
    """A model's headline figures as {metric: text}."""
    cells = table(page, "Headline")
    names = (name.removesuffix(" (lower is better)") for name in cells["Metric"])
    return dict(zip(names, cells[model], strict=True))


def chart_rows(page, heading):
    """All the data in a section's charts."""
    specs = (json.loads(block.json) for block in blocks(page, heading, "chart"))
    return [row for spec in specs for rows in spec["datasets"].values() for row in rows]
