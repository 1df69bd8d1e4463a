"""What was released keeps working. Each JSON file here is one release, written by `record.py`."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

import polars_eval as pe
from tests.release import record

HERE = Path(__file__).parent
RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("*.json"))}


def described(pieces):
    """Each parameter's kind, position if it has one, and default if it has one."""
    kind, found = "positional-only" if "/" in pieces else "positional", {}
    for piece in pieces:
        name, is_optional, default = piece.partition("=")
        if piece == "/":
            kind = "positional"
        elif piece.startswith("*"):
            kind = "keyword-only"
            if piece != "*":
                found[name] = ("variadic", None, "")
        else:
            position = None if kind == "keyword-only" else len(found)
            found[name] = (kind, position, default if is_optional else None)
    return found


def breaks(released, current):
    """The parameters that make a released call fail, or mean something else."""
    old, new = described(released), described(current)

    def is_kept(name):
        *place, default = old[name]
        return name in new and [*new[name][:2]] == place and default in (None, new[name][2])

    now_required = [name for name in new if name not in old and new[name][2] is None]
    return [name for name in old if not is_kept(name)] + now_required


@pytest.mark.parametrize("release", RELEASES)
def test_signatures_are_kept(release):
    current, broken = record.signatures(), {}
    for name, released in RELEASES[release]["signatures"].items():
        if name in current:
            if changed := breaks(released, current[name]):
                broken[name] = changed
        elif find_spec("distributed") or not name.startswith("pe.distributed."):
            broken[name] = "is gone"
    assert broken == {}


def test_results_keep_their_columns_in_order_and_type():
    current = record.schemas()
    for name, release in RELEASES.items():
        assert {call: current.get(call) for call in release["schemas"]} == release["schemas"], name


# Only the first release's names: a user's metric may take the name of any later built-in.
@pytest.mark.parametrize("name", RELEASES["f81d594"]["metrics"])
def test_a_released_metric_cannot_be_redefined(name):
    with pytest.raises(pe.InputError, match="built-in"):
        pe.define_metric(better="lower", name=name)(lambda truth, pred: pred - truth)


def released(a, b=1, *, c, d=2): ...


def annotated(a: int, b: int = 1, *, c: str, d: int = 2) -> None: ...


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        (annotated, []),
        (lambda a, b=1, *, d=2, e=None, c: 0, []),
        (lambda a=0, b=1, *, c=None, d=2, **more: 0, []),
        (lambda a, b=1, *, c: 0, ["d"]),
        (lambda a, b=1, *, c, **more: 0, ["d"]),
        (lambda a, b=1, *, c, d=3: 0, ["d"]),
        (lambda a, b=1, *, c, d: 0, ["d"]),
        (lambda a, b=1, *, c, d=2, e: 0, ["e"]),
        (lambda a, *, b=1, c, d=2: 0, ["b"]),
        (lambda a, /, b=1, *, c, d=2: 0, ["a"]),
        (lambda a, e=0, b=1, *, c, d=2: 0, ["b"]),
        (lambda z, b=1, *, c, d=2: 0, ["a", "z"]),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(current, broken):
    assert breaks(record.parameters(released), record.parameters(current)) == broken
