"""A message is worded for its audience, and holds no fix that they cannot follow."""

import ast
import pickle
import re
from pathlib import Path

import polars as pl
import pytest

import polars_eval as pe
from polars_eval._messages import Audience, Message, addressing, arg, kwarg, python, shell

FLAGS = frozenset({"weight", "positive", "overlap"})
SHELL = Audience("shell", FLAGS | {"eps"}, FLAGS)


@pytest.mark.parametrize(
    ("fixes", "in_python", "in_shell"),
    [
        (["pass " + kwarg("weight")], "; pass weight=", "; pass --weight"),
        (["pass " + kwarg("positive", "a b")], "; pass positive='a b'", "; pass --positive 'a b'"),
        (["pass " + kwarg("overlap", True)], "; pass overlap=True", "; pass --overlap"),
        (["pass " + kwarg("eps", 0.1)], "; pass eps=0.1", "; pass eps=0.1"),
        (["use " + kwarg("method", "auto")], "; use method='auto'", ""),
        (["raise " + arg("resamples"), "wait"], "; raise `resamples`, or wait", "; wait"),
        ([python("try pe.table"), shell("try --html")], "; try pe.table", "; try --html"),
        ([python("cast", shell="convert") + " it"], "; cast it", "; convert it"),
    ],
)
def test_fixes_are_worded_for_the_audience(fixes, in_python, in_shell):
    message = Message("'weight=; cast' is odd", *fixes)
    assert str(message) == f"'weight=; cast' is odd{in_python}"
    with addressing(SHELL):
        assert str(message) == f"'weight=; cast' is odd{in_shell}"
        assert str(pe.InputError(message.cause, *fixes)) == f"{message}."


def test_a_page_in_a_shell_advises_only_what_both_take():
    message = Message("odd", *(kwarg(name) for name in ("weight", "positive", "counts")))
    with addressing(SHELL.limited_to(["weight", "counts"])):
        assert str(message) == "odd; --weight"


def test_an_error_is_rebuilt_from_its_text_unchanged():
    error = pe.InputError("It is odd", "pass " + kwarg("weight"), hints=["Or not."])
    assert str(error) == "It is odd; pass weight=. Or not."
    assert str(pickle.loads(pickle.dumps(error))) == str(pe.InputError(str(error))) == str(error)


def test_a_column_named_like_a_message_keeps_its_name_in_a_note():
    df = pl.DataFrame({"y": [0, 1], "a; b": [-2.0, 3.0]})
    note = pe.report(df, truth="y", pred="a; b", metrics="binary", threshold=0)["note"].item()
    assert "brier: column 'a; b' runs from -2 to 3, but a probability lies in [0, 1]" in note


def test_a_remembered_plan_does_not_speak_to_an_earlier_audience():
    df = pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7]})

    def note():
        return pe.report(df, truth="y", pred="p", metrics="mae", positive=1)["note"].item()

    assert note().startswith("positive= has no effect")
    with addressing(SHELL):
        assert note().startswith("--positive has no effect")
    assert note().startswith("positive= has no effect")


SHARED = "_inputs _statistics _metrics _jobs _reports _inference _forecasts _monitoring _stored"
MAKERS = {"InputError", "UnfitPrediction", "Message", "error", "wrong_type", "forbid", "warn"}


def plain_texts(node):
    """The literal text within a message, apart from that which is marked as one medium's."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif getattr(getattr(node, "func", None), "id", None) not in ("python", "shell"):
        for child in ast.iter_child_nodes(node):
            yield from plain_texts(child)


def test_the_shared_packages_name_no_argument_in_plain_text():
    """Such a name would reach a shell or a page, whose reader may be unable to pass it."""
    root, found = Path(pe.__file__).parent, []
    for path in (path for package in SHARED.split() for path in (root / package).rglob("*.py")):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            function = getattr(call, "func", None)
            if getattr(function, "id", getattr(function, "attr", None)) in MAKERS:
                found += [(path.name, text) for text in plain_texts(call)]
    assert len(found) > 500
    assert [each for each in found if re.search(r"`|\b[a-z_]+=", each[1])] == []
