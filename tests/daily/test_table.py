import sys

import polars as pl
import pytest

import polars_eval as pe

ROWS = pl.DataFrame(
    {"y": [0, 1] * 20, "old": [0.2, 0.9, 0.6, 0.4] * 10, "new": [0.1, 0.8, 0.3, 0.7] * 10}
)
LONG_NOTE = "roc_auc: only one class; average_precision: no positives; recall: no positives"


def every_form(table):
    return [str(table), repr(table), table.to_markdown(), table.to_latex(), table._repr_html_()]


def cells(table):
    return [line.split() for line in str(table).splitlines()[2:]]


def test_no_column_is_hidden():
    report = ROWS.lazy().eval.report(truth="y", pred=["old", "new"], metrics="binary")
    header, _, old, _ = str(report.eval.table()).splitlines()
    assert header.split() == report.collect_schema().names()
    assert old.split()[:5] == ["old", "40", "0", "20", "0.750"]


@pytest.mark.parametrize(
    ("names", "merged"),
    [
        ("metric value lower upper method", "value"),
        ("reference value reference_value diff lower upper", "diff"),
        ("rank value lower upper diff", "value"),
        ("threshold fpr tpr lower upper", "tpr"),
        ("reference value lower upper p_value", None),  # these bounds are of a dropped diff
        ("n lower upper", None),
    ],
)
def test_bounds_stand_beside_what_they_bound(names, merged):
    known = {merged: 0.8371, "lower": 0.8236, "upper": 0.85}
    table = pe.table(pl.DataFrame({name: [known.get(name, 0.5)] for name in names.split()}))
    for text in every_form(table):
        assert ("0.837 [0.824, 0.850]" in text) == ("[0.824" in text) == (merged is not None)
    assert merged is None or f"{merged} [lower, upper]" in str(table)


def test_a_comparison_shows_its_difference():
    found = ROWS.eval.compare(truth="y", pred="new", reference="old", metrics="accuracy")
    assert "0.50 [{:.2f}, {:.2f}]".format(*found.select("lower", "upper").row(0)) in str(
        pe.table(found, digits=2)
    )


def test_rounding_does_not_mislead():
    values = [0.0, -0.0, 1.0, 0.99996, 4.2e-9, -0.00031, 1234.56789, 1e20, float("inf"), None]
    shown = "0.000 0.000 1.000 0.99996 4.2e-09 -0.00031 1234.568 1.000e+20 inf –"
    assert [cell for [cell] in cells(pe.table(pl.DataFrame({"v": values})))] == shown.split()
    assert cells(pe.table(pl.DataFrame({"threshold": [0.123456789]}))) == [["0.123456789"]]


def test_close_keys_stay_apart():
    runs = pl.DataFrame({"rate": [0.0012, 0.0014], "y": 1, "p": 2})
    report = runs.eval.report(truth="y", pred="p", metrics="mae", by="rate")
    assert [(row[0], row[-1]) for row in cells(pe.table(report))] == [
        ("0.0012", "1.000"),
        ("0.0014", "1.000"),
    ]


def test_joiners_and_wide_spaces_are_text():
    label = "a\u200cb\u00a0c\u3000d"
    assert label in str(pe.table(pl.DataFrame({"g": [label]})))


def test_a_note_is_whole():
    table = pe.table(pl.DataFrame({"g": list("abc"), "note": [LONG_NOTE, None, LONG_NOTE]}))
    assert all(LONG_NOTE in text.replace("\\_", "_") for text in every_form(table))
    assert cells(table)[:3] == [["a", "(1)"], ["b"], ["c", "(1)"]]
    assert table.to_latex().startswith(r"\begin{tabular}{lp{0.3\linewidth}}")


def test_a_narrow_terminal_gets_the_columns_in_parts(monkeypatch):
    report = ROWS.eval.report(truth="y", pred=["old", "new"], metrics="binary")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    text = str(pe.table(report))
    assert max(map(len, text.splitlines())) <= 60
    headers = [part.splitlines()[0].split() for part in text.split("\n\n")]
    assert {header[0] for header in headers} == {"model"}
    assert [name for header in headers for name in header[1:]] == report.columns[1:]


@pytest.mark.parametrize(
    ("text", "markdown", "latex"),
    [
        ("007", "007", "007"),
        ("1e5", "1e5", "1e5"),
        ("a|b", r"a\|b", r"a\textbar{}b"),
        ("[0, 40)", r"\[0, 40)", "{}[0, 40)"),
        ("_a_b* $5", r"\_a_b\* \$5", r"\_a\_b* \$5"),
        ("<i>&", "&lt;i&gt;&amp;", r"\ensuremath{<}i\ensuremath{>}\&"),
        ("a\n\x1b", r"a\\n\\x1b", r"a\textbackslash{}n\textbackslash{}x1b"),
    ],
)
def test_text_stays_text(text, markdown, latex):
    table = pe.table(pl.DataFrame({text: [text]}))
    assert table.to_markdown().count(f"| {markdown} ") == 2
    assert table.to_latex().count(f" {latex} ") == 2
    assert str(table).splitlines()[2] == repr(text)[1:-1]
    assert "<i>" not in table._repr_html_()


def test_any_frame_is_shown():
    odd = pl.select(d=pl.date(2024, 1, 2), s=pl.struct(a=1), items=[1, 2], flag=True, nothing=None)
    assert cells(pe.table(odd.to_arrow())) == [
        ["2024-01-02", "{'a':", "1}", "[1,", "2]", "True", "–"]
    ]
    assert all("flag" in text for text in every_form(pe.table(odd.clear())))
    assert str(pe.table(pl.DataFrame())) == ""


def test_a_long_frame_says_that_it_is_cut():
    table = pe.table(pl.select(i=pl.int_range(1_000_000)))
    assert str(table).endswith("4999\n\nThe first 5,000 of 1,000,000 rows.")


def test_a_page_takes_it(tmp_path):
    found = pl.DataFrame({"g": ["<i>"], "value": [0.5], "lower": [0.25], "upper": [None]})
    found = found.with_columns(note=pl.lit(LONG_NOTE))
    pe.save_html({"Found": pe.table(found.cast({"upper": pl.Float64}), 2)}, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "0.50 [0.25, –]" in page
    assert "&lt;i&gt;" in page
    assert f"<p>(1) {LONG_NOTE}</p>" in page


@pytest.mark.parametrize("digits", [-1, 2.5, 10**9, None])
def test_bad_digits_are_refused(digits):
    with pytest.raises(pe.InputError, match="digits"):
        pe.table(ROWS, digits)
