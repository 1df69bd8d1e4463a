"""Options in a metric's name, such as "fbeta(beta=2)", mean what they do in a `Metric`."""

import pickle

import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score

import polars_eval as pe
from tests.everything.calls import EVALUATING_VERBS, parameters, plain_arguments, rows_of

TEXT, METRIC = "fbeta(beta=2)", pe.Metric("fbeta", beta=2)
ROWS, GIVEN = rows_of("scores"), {"truth": "y", "pred": "p"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("f1()", {}),
        ("f1 (average=macro, classes=[a, 'b c'])", {"average": "macro", "classes": ["a", "b c"]}),
        ("f1(positive=true,threshold=-1e-3)", {"positive": True, "threshold": -0.001}),
        ("f1(positive='a(b), c')", {"positive": "a(b), c"}),
    ],
)
def test_the_spelling(text, options):
    assert pe.Metric(text) == pe.Metric("f1", **options)


@pytest.mark.parametrize(
    "verb", [v for v in EVALUATING_VERBS if {"metric", "metrics"} & parameters(v).keys()]
)
def test_every_verb(verb):
    known = parameters(verb)
    given = plain_arguments(verb, "scores") | ({"resamples": 20} if "resamples" in known else {})
    given.pop("metric", None)
    argument = "metrics" if "metrics" in known else "metric"
    found, expected = (getattr(pe, verb)(ROWS, **given | {argument: m}) for m in (TEXT, METRIC))
    if verb == "summarize":
        found, expected = found.report(metrics=TEXT), expected.report()
    assert_frame_equal(found, expected)


def test_other_places_that_name_a_metric():
    found, expected = (pe.best_threshold(ROWS, **GIVEN, maximize=m) for m in (TEXT, METRIC))
    assert_frame_equal(found, expected)
    found, expected = (
        pe.compare(ROWS, **GIVEN, reference="q", metrics=TEXT, margin={name: 0.9}, resamples=20)
        for name in (TEXT, "fbeta")
    )
    assert_frame_equal(found, expected)
    models = {"logit": LogisticRegression()}
    found, expected = (
        pe.cross_validate(ROWS, models, truth="y", features="p", metrics=m, cv=2)
        for m in (TEXT, METRIC)
    )
    assert_frame_equal(found.drop("fit_seconds"), expected.drop("fit_seconds"))
    value = pe.score("fbeta(threshold=0.3)", truth=ROWS["y"], pred=ROWS["p"], beta=2)
    assert value == pytest.approx(fbeta_score(ROWS["y"], ROWS["p"] > 0.3, beta=2))
    assert repr(pickle.loads(pickle.dumps(pe.scorer(TEXT)))) == repr(pe.scorer(METRIC))


def test_columns_spell_out_the_options_only_to_tell_metrics_apart():
    def columns(metrics):
        return [name for name in pe.report(ROWS, **GIVEN, metrics=metrics).columns if "f" in name]

    assert columns([TEXT, "f1"]) == ["fbeta", "f1"]
    assert columns([TEXT, "fbeta(beta=0.5)"]) == [TEXT, "fbeta(beta=0.5)"]
    assert columns(["f1", "f1(threshold=0.3)"]) == ["f1", "f1(threshold=0.3)"]
    assert columns({"f2": TEXT}) == ["f2"]
    both = [TEXT, "fbeta(beta=0.5)"]
    assert_frame_equal(
        pe.summarize(ROWS, **GIVEN, metrics=both).report(metrics=both[1]).select(both[1]),
        pe.report(ROWS, **GIVEN, metrics=both).select(both[1]),
    )


def test_a_user_s_metric_is_planned_anew_each_time():
    factor = [1]

    @pe.define_metric(better="lower")
    def scaled_gap(truth, pred, *, power=1):
        return factor[0] * (pred - truth).abs() ** power

    before = pe.report(ROWS, **GIVEN, metrics="scaled_gap(power=2)")["scaled_gap"].item()
    factor[0] = 3
    after = pe.report(ROWS, **GIVEN, metrics="scaled_gap(power=2)")["scaled_gap"].item()
    assert after == pytest.approx(3 * before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (text, "cannot be read; give each option once")
            for text in ("ndcg(10)", "ndcg(k=10", "ndcg(", "ndcg(k=1,k=2)", "ndcg(k=int('1'))")
        ),
        ("ndcg(k=5),ndcg(k=10)", "as a list"),
        ("ndcg(k=5)(k=10)", "cannot be read"),
        ("ndgc(k=10)", "no metric 'ndgc'. Did you mean 'ndcg'"),
        ("ndcg(top=10)", "no option 'top'"),
        ("ndcg(k=ten)", "`k` must be"),
        ("retrieval(k=10)", "preset 'retrieval' takes no options"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(pe.InputError, match=message):
        pe.report(ROWS, **GIVEN, metrics=text)
