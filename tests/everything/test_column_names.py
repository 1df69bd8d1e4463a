"""A column named `*` or `^p$` is that column, and no pattern."""

import math

import polars as pl
import pytest
from polars.selectors import by_name

import polars_eval as pe
from tests.everything.calls import EVALUATING_VERBS, parameters, plain_arguments, rows_of

ROLES = {"truth": "y", "pred": "p", "by": "g", "weight": "w", "cluster": "unit", "per": "unit"}
ROLES |= {"folds": "part", "over": "site", "across": "site", "period": "day", "columns": "p"}
ROLES |= {"reference": "q"}


def results(verb, rows, given):
    result = getattr(pe, verb)(rows, **given)
    if verb != "summarize":  # worst_rows goes on with the frame's own columns
        return [result[:, :3] if verb == "worst_rows" else result]
    merged, by = pe.Summary.merge([result]), given["by"][0]
    periods = {"period": given["by"][1], "reference_rows": by_name(given["by"][1]) < 6}
    return [merged.report(by=by), merged.drift(by=by, **periods)]


@pytest.mark.parametrize("verb", EVALUATING_VERBS)
def test_every_argument_of_every_verb(verb):
    """Each column is named by a pattern that matches another, apart from one that is named `*`."""
    rows, known = rows_of("scores"), parameters(verb)
    given = plain_arguments(verb, "scores") | {r: c for r, c in ROLES.items() if r in known}
    given |= {"resamples": 20} if "resamples" in known else {}
    given |= {"level": 0.95} if verb == "disparity" else {}
    given.pop("per" if verb != "report" else "cluster", None)
    given |= {"pred": ["p", "q"]} if "pred" in known else {}
    given |= {"by": ["g", "day"]} if verb == "summarize" else {}
    expected = results(verb, rows, given)
    for starred in ("g", "p", "y"):
        names = {name: f"^{name}$" for name in ROLES.values()} | {starred: "*"}
        columns = [rows[old].alias(new) for old, new in names.items()]
        decoys = rows.with_columns(pl.exclude("day").reverse())

        def renamed(value, names=names):
            return [*map(renamed, value)] if isinstance(value, list) else names[value]

        awkward = given | {role: renamed(given[role]) for role in ROLES.keys() & given.keys()}
        for found, plain in zip(
            results(verb, decoys.hstack(columns), awkward), expected, strict=True
        ):
            assert found.columns == [
                names.get(name, name) if name == "g" else name for name in plain.columns
            ]
            numbers = pl.selectors.numeric()
            assert found.select(numbers).to_numpy() == pytest.approx(
                plain.select(numbers).to_numpy(), nan_ok=True
            )


def test_expressions():
    df = pl.DataFrame({"*": [1, 2], "^a$": [2, 5], "a": [9, 9], "ab": [1, 3]})
    assert df.select(pe.mae("*", truth="^a$")).to_dicts() == [{"*_mae": 2.0}]
    assert df.select(pl.col("ab").eval.mae("^a$", weight="*")).item() == pytest.approx(5 / 3)
    assert df.select(pe.median_ae("^a$", truth="*")).item() == 2


def test_classes_and_labels():
    shares = pl.DataFrame({"*": [0.5, 0.1], "^a$": [0.3, 0.8], "a": [0.2, 0.1]}).to_struct()
    df = pl.DataFrame(
        {"y": ["*", "^a$"], "tags": [["*"], ["^a$", "a"]], "p": shares, "day": [0, 1]}
    )
    given = {"truth": "y", "pred": "p", "metrics": "log_loss"}
    summary = pe.summarize(df, **given, by="day")
    for found in (pe.report(df, **given), summary.report()):
        assert found["log_loss"].item() == pytest.approx(-math.log(0.5 * 0.8) / 2)
    moved = summary.drift(period="day", reference_rows=pl.col("day") == 0)
    assert moved["column"].to_list() == ["p.*", "p.^a$", "p.a"]
    labels = pe.class_report(df, truth="tags", pred="p", threshold=0.4)
    assert labels.select("label", "recall").rows() == [("*", 1), ("^a$", 1), ("a", 0)]


def test_a_pattern_that_names_no_column_still_selects():
    df = pl.DataFrame({"y": [1, 2], "p_old": [2, 5], "p_new": [1, 3]})
    assert df.select(pe.mae("^p_.*$", truth="y")).row(0) == (2.0, 0.5)
    assert pe.report(df, truth="y", pred="^p_.*$", metrics="mae")["mae"].to_list() == [2.0, 0.5]
