"""Synthetic predictions, and ways to read a page without a browser."""

import json
import re

import numpy as np
import polars as pl

from polars_eval._dashboard.facts.gather import Facts
from polars_eval._dashboard.facts.study import Study
from polars_eval._dashboard.sections.summary import summary
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._page import Notices, Page, Section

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


COST = {"fp": 5, "fn": "amount"}


def top(frame, **arguments):
    """A page of the summary and its further warnings alone, which is quicker than the whole."""
    given = dict.fromkeys(("task", "cost", "metrics")) | arguments
    facts = Facts(Study.of(frame.lazy(), given))
    opening, more = summary(facts, Vocabulary(facts), "")
    return Page([opening, Section("More warnings", [Notices(more)])])


def headings(page, *, folded=None):
    return [each.heading for each in page.sections if folded in (None, each.folded)]


def blocks(page, heading, kind):
    section = next(each for each in page.sections if each.heading.startswith(heading))
    return [block for block in section.blocks if block.kind == kind]


def verdict(page):
    return blocks(page, "Summary", "verdict")[0].text


def tiles(page):
    """The summary's large figures as {label: (value, detail)}."""
    return {t.label: (t.value, t.detail) for t in blocks(page, "Summary", "verdict")[0].tiles}


def numbers(text):
    found = re.findall(r"−?\d[\d,]*\.?\d*", text)
    return [float(each.replace("−", "-").replace(",", "")) for each in found]


def warnings(page):
    """All warnings, those that are folded away too."""
    notices = (b for section in page.sections for b in section.blocks if b.kind == "notices")
    return " ".join(item for block in notices for item in block.items)


def prose(page, heading):
    return " ".join(block.text for block in blocks(page, heading, "paragraph"))


def table(page, heading):
    """A section's table as {column: cells}."""
    return {column.name: column.cells for column in blocks(page, heading, "table")[0].columns}


def figures(page, column):
    """A column of the table of all metrics, as {metric: text}."""
    cells = table(page, "All metrics")
    names = (name.removesuffix(" (lower is better)") for name in cells["Metric"])
    return dict(zip(names, cells[column], strict=True))


def chart_rows(page, heading):
    """All the data in a section's charts."""
    specs = (json.loads(block.json) for block in blocks(page, heading, "chart"))
    return [row for spec in specs for rows in spec["datasets"].values() for row in rows]


def errors(keys, sizes):
    """Rows whose errors have these sizes, on average."""
    random = np.random.default_rng(0)
    y = random.normal(100, 50, len(sizes))
    off = sizes * random.uniform(0.5, 1.5, len(y)) * random.choice([-1, 1], len(y))
    return pl.DataFrame({**keys, "y": y, "p": y + off})
