"""A plain, correct call on ordinary rows has no note. A warning would fail any test."""

import polars as pl
import pytest

import polars_eval as pe
from tests.everything.calls import EVALUATING_VERBS, KINDS, outcome_of, plain_arguments, rows_of
from tests.references import CASES, sample

PRESETS = {
    "binary": "scores",
    "multiclass": "named labels",
    "regression": "amounts",
    "retrieval": "grades",
    "quantile": "quantiles",
}


def ordinary(rows):
    """Without what the samples have to test other notes: no labels, wide bands and heavy tails."""
    if rows.schema["y"].is_float() and rows["y"].max() > 10 and rows.schema["p"].is_float():
        models = pl.selectors.by_name("p", "q", require_all=False).as_expr()
        y = pl.col("y").clip(upper_bound=12)
        return rows.with_columns(y, models.clip(y - 3, y + 3))
    if rows.schema["y"] == pl.List:
        return rows.filter(pl.col("y").list.len().is_between(1, 3))
    is_forecast = rows.schema["y"].is_float() and rows.schema["p"] == pl.Struct
    return rows.with_columns(pl.col("y") * 1.5) if is_forecast else rows


@pytest.mark.parametrize("kind", dict.fromkeys(case.kind for case in CASES))
def test_every_metric(kind):
    """The gain of a flexible fit is left out: for a good model it is noise, and a note says so."""
    rows, notes = ordinary(sample(kind, 3000)), {}
    for case in (case for case in CASES if case.kind == kind and not case.declared.fits_noise):
        note = pe.report(rows, truth=case.truth, pred="p", metrics=case.metric)["note"].item()
        notes |= {str(case): note} if note else {}
    assert notes == {}


@pytest.mark.parametrize("verb", EVALUATING_VERBS)
def test_every_verb(verb):
    kinds = ["scores", "named labels", "amounts"] if verb != "report" else KINDS
    found = {
        kind: outcome_of(getattr(pe, verb), rows_of(kind, 2400), **plain_arguments(verb, kind))
        for kind in kinds
    }
    assert not found["scores"].is_refused
    # The samples' sites differ only by chance, which is what disparity is meant to say.
    notes = {note for each in found.values() for note in each.notes}
    assert {note for note in notes if verb != "disparity" or "chance may" not in note} == set()


@pytest.mark.parametrize(("preset", "kind"), PRESETS.items())
def test_every_preset_with_the_arguments_that_suit_it(preset, kind):
    """Also with a few nulls, and with the ids that most frames have."""
    row = pl.int_range(pl.len())
    rows = ordinary(rows_of(kind, 1200)).with_columns(
        pl.when(row % 50 > 0).then("y"), pl.when(row % 49 > 0).then("p"), row_id=row
    )
    suits = {
        "binary": {"threshold": 0.4, "positive": 1, "weight": "w"},
        "retrieval": {"per": pl.col("unit") // 10},
    }.get(preset, {})
    rows = rows.with_columns(user_id="unit") if preset != "retrieval" else rows
    given = plain_arguments("report", kind) | suits | {"metrics": preset}
    assert pe.report(rows, **given)["note"].to_list() == [None, None]
    assert pe.intervals(rows, **given, resamples=50)["note"].drop_nulls().to_list() == []
