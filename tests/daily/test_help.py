import doctest
import inspect
import pydoc
import re

import polars as pl
import pytest

import polars_eval as pe
from polars_eval._help import complete_help
from polars_eval._metrics.mechanism.declaration import BUILT_IN
from polars_eval._metrics.mechanism.help.docstring import Docstring
from polars_eval._metrics.mechanism.help.examples import example
from polars_eval._namespace import VERBS


def unexplained(function):
    """The arguments that have no entry, and that the text does not mention either."""
    doc = function.__doc__
    listed = ", ".join(re.findall(r"^([\w, ]+)\n    \S", doc, re.M)).split(", ")
    names = inspect.signature(function).parameters
    return [name for name in names if name not in listed and f"`{name}" not in doc]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_metric_explains_its_options_and_has_an_example_that_runs(name):
    function, names = getattr(pe, name), {}
    assert function.__doc__.startswith(BUILT_IN[name].doc.splitlines()[0])
    assert unexplained(function) == []
    assert ">>> " in function.__doc__
    if ">>> " not in BUILT_IN[name].doc:  # otherwise it is a doctest
        exec(doctest.script_from_examples(example(name, BUILT_IN[name])), names)
        assert names["value"] is not None


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_explains_its_arguments_in_both_spellings(name):
    function, method = getattr(pe, name), getattr(pl.DataFrame().eval, name)
    assert unexplained(function) == []
    assert (method.__name__, method.__doc__) == (name, function.__doc__)
    given, own = (inspect.signature(f).parameters.values() for f in (method, function))
    assert [(p.name, p.default) for p in given] == [(p.name, p.default) for p in own][1:]


def test_what_help_shows():
    def shown(method):
        """Newer versions of Python give each argument a line, and its type no quotes."""
        text = " ".join(pydoc.plain(pydoc.render_doc(method)).split())
        return text.replace("( ", "(").replace("'", "")

    f1 = shown(pl.col("p").eval.f1)
    for part in ("f1(truth: str | Expr,", "2TP / (2TP + FP + FN)", '"macro" (each class alike)'):
        assert part in f1
    assert "hand_till" not in f1
    report = shown(pl.LazyFrame().eval.report)
    assert "partial" not in report
    assert "report(*, truth: str | Expr | None = None" in report
    assert "The positive class, which a score speaks for" in report


def test_a_verb_gets_the_shared_texts_by_its_signature():
    def refit(frame, *, weight=None, by=None, own=1):
        """Fits again.

        Parameters
        ----------
        own
            Its own.
        """

    doc = " ".join(complete_help(refit).split())
    assert re.match(r"Fits again. Parameters .* weight A col.* by What `group_by`.* own Its", doc)


def test_a_verb_borrows_the_texts_that_it_is_declared_to():
    sweep, best, page = (
        Docstring.parse(verb.__doc__).parameters["cost"]
        for verb in (pe.threshold_sweep, pe.best_threshold, pe.dashboard)
    )
    assert best == sweep
    assert page.startswith(sweep)
    assert page != sweep


def test_a_users_metric_keeps_its_own_help():
    @pe.define_metric(better="lower")
    def off_by(truth, pred, *, k: "int" = 1, beta=2):
        """Mine."""
        return (pred - truth).abs() > k

    method = pl.col("p").eval.off_by
    assert method.__doc__ == off_by.__doc__ == "Mine."
    assert list(inspect.signature(method).parameters) == ["truth", "weight", "k", "beta"]
