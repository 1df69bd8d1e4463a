"""Files give the same rows however they were saved, or one message that says where they differ."""

import gzip
import io
import json
import re
import time
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from polars_eval import InputError
from polars_eval._cli.reading import ReadRequest, read_files, source, status

CLEAN = "y,p,shop\n0,0.25,007\n1,0.75,NA\n1,,Côte\n"
ROWS = pl.DataFrame({"y": [0, 1, 1], "p": [0.25, 0.75, None], "shop": ["007", "NA", "Côte"]})


@pytest.fixture
def notes():
    return []


@pytest.fixture
def scan(tmp_path, monkeypatch, notes):
    """Save each content as a file, `a`, `b` and so on, and scan them all."""
    monkeypatch.chdir(tmp_path)
    Path("scratch").mkdir()

    def scan(*contents, patterns=None, **request):
        names = list("abc"[: len(contents)])
        for name, content in zip(names, contents, strict=True):
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        request = ReadRequest(**{"truth": "y", "pred": ["p"], **request})
        with read_files(patterns or names, request, tmp_path / "scratch", notes.append) as frame:
            return frame

    return scan


@pytest.fixture
def read(scan):
    return lambda *contents, **request: scan(*contents, **request).collect()


def written(method, frame=ROWS):
    file = io.BytesIO()
    getattr(frame, method)(file)
    return file.getvalue()


SAME_ROWS = {
    "clean": CLEAN,
    "parquet": written("write_parquet"),
    "parquet with bytes": written("write_parquet", ROWS.cast({"shop": pl.Binary})),
    "ipc": written("write_ipc"),
    "ipc stream": written("write_ipc_stream"),
    "ndjson": written("write_ndjson"),
    "ndjson with a mark": b"\xef\xbb\xbf" + written("write_ndjson"),
    "ndjson in utf-16": written("write_ndjson").decode().encode("utf-16"),
    "ndjson with NaN": written("write_ndjson").replace(b"null", b"NaN"),
    "ndjson with NA": written("write_ndjson").replace(b"null", b'"NA"'),
    "ndjson with spaces": written("write_ndjson").replace(b'"NA"', b'" NA "'),
    "ndjson with separate accents": written("write_ndjson").decode().replace("ô", "o\u0302"),
    "gzipped ndjson": gzip.compress(written("write_ndjson")),
    "gzipped csv": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"0\.(\d+)", r'"0,\1"', CLEAN),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "mark before a quote": CLEAN.replace("y,", '"y",').encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ô", "o\u0302"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": 'Scores, by shop; "final"\nshop,all\n\n' + CLEAN,
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "separator rows": CLEAN + ",,\n",
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("y,p,shop", " Y,P ,SHOP"),
    "all quoted": '"y","p","shop"\n"0","0.25","007"\n"1","0.75","NA"\n"1","","Côte"\n',
    "unnamed index": ",y,p,shop\n0,0,0.25,007\n1,1,0.75,NA\n2,1,,Côte\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": CLEAN.replace("\n", ",\n").replace("shop,", "shop"),
    "repeated header": CLEAN.replace("1,0.75", "y,p,shop\n1,0.75"),
    "exponents": CLEAN.replace("0.25", "2.5E-01"),
    "stray quotes": 'y,p,shop,item\n0,0.25,007,5" nail\n1,0.75,NA,x\n1,,Côte,6" nail\n',
    "breaks in cells": 'y,p,shop,"a\nb"\n0,0.25,007,"1,\n2"\n1,0.75,NA,x\n1,,Côte,x\n',
    **{word: CLEAN.replace(",,", f",{word},") for word in ["NA", "NaN", "nan", "#N/A", "NULL"]},
}


@pytest.mark.parametrize("content", SAME_ROWS.values(), ids=SAME_ROWS)
def test_same_rows_however_saved(read, content):
    assert_frame_equal(read(content, by=["shop"]), ROWS)


REFUSED = {
    "a word among numbers": ("y,p\n0,0.2\n1,oops\n", "a: column 'p' has 'oops' on line 3"),
    "lines count titles and blanks": ('T\ny,p,x\n\n0,0.2,"a\nb"\n1,oops,c\n', "'oops' on line 6"),
    "and do so in a scan": ("T\ny,p\n\n\n0,0.2\n\n1,oops\n", "'oops' on line 7"),
    "infinity": ("y,p\n0,0.2\n1,inf\n", "'inf' on line 3"),
    "percentages": ("y,p\n0,20%\n1,70%\n", "'20%' on line 2"),
    "thousands": ('y,p\n"1,234.5",1\n', "column 'y' has '1,234.5' on line 2"),
    "comma or thousands": ('y,p\n12,1\n"1,234",1\n', "'1,234' on line 3, where ',' could mark"),
    "point or thousands": ("y;p\n12;1\n1.234;1\n", "'1.234' on line 3, where '.' could mark"),
    "both marks": ("y;p\n12;0,5\n1.234;1\n", "column 'y' has '1.234' on line 3"),
    "a word among Booleans": ("y,p\nTRUE,0.2\n?,0.3\n", "'TRUE' on line 2 but '?' on line 3"),
    "Namibia or a gap": ("y,p\nDE,DE\nNA,DE\n", "'NA' on line 3, which could be a code"),
    "long row": ("y,p,x\n0,0.2,a\n1,0,7,b\n", "line 3 has 4 cells, but the header has 3"),
    "long row, empty end": ("y,p,x\n0,0.2,\n1,0,7,\n", "line 3 has 4 cells"),
    "unquoted decimal commas": ("y,p\n0,0,2\n1,0,7\n", "line 2 has 3 cells"),
    "short row": ("y,p,x\n0,0.2,a\n1,0.", "line 3 has 2 cells, but the header has 3"),
    "open quote": ('y,p,x\n0,0.2,"a\n1,0.7,b\n', "line 2 has a quote"),
    "totals": ("id,y,p\na,1,0.2\nb,1,0.7\nTotal,2,0.9\n", "line 4, the last, looks like"),
    "misspelt column": (
        "y,pp\n0,0.2\n",
        "no column 'p'. Did you mean 'pp'? The columns are 'y', 'pp'.",
    ),
    "no header": ("0;0.2\n1;0.7\n", "no column 'y'. The columns are '0', '0.2'"),
    "column twice": ("y,p,p\n0,0.2,0.3\n", "'p' could be column 2 ('p') and column 3 ('p')"),
    "empty column": ("y,p\n0,\n1,NA\n", "Column 'p' has no values"),
    "header only": ("y,p\n", "no data rows"),
    "header and blanks": ("y,p\n\n", "no data rows"),
    "empty": ("", "the file is empty"),
    "workbook": (b"PK\x03\x04\x14\x00", "this is not text"),
    "unmarked utf-16": (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
    "unknown encoding": ("y,p\n、,、\n".encode("shift_jis"), "--encoding"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "a cannot be read"),
    "cut parquet": (written("write_parquet")[:-9], "a cannot be read"),
    "R's row names": ('"y","p"\n"1",0,0.2\n"2",1,0.7\n', "save with row.names = FALSE"),
    "R's spaces": ('"y" "p"\n"1" 0 0.2\n', "separated by spaces"),
    "a header of 1 MB": ("y,p" + "," * 10**6 + "\n1,0.5\n", "500,000 characters"),
    "nested arrays": ('{"y":1,"p":1,"x":' + "[" * 5000 + "]" * 5000 + "}", "900 levels"),
    "nested objects": ('{"y":1,"p":1,"x":' + '{"a":' * 5000 + "1" + "}" * 5001, "900 levels"),
    "json array": (written("write_json"), "one JSON array"),
    "cut ndjson": ('{"y":0,"p":0.2}\n\n{"y":1,"p"', "line 3 is not a whole JSON object"),
    "log line in ndjson": ('Scoring...\n{"y":0,"p":0.2}\n', "line 1 is not a whole JSON object"),
    "a Boolean among scores": (
        '{"y":0,"p":0.2}\n{"y":1,"p":true}\n',
        "column 'p' has 'true' on record 2",
    ),
    "a word in ndjson": ('{"y":0,"p":0.2}\n{"y":1,"p":"oops"}\n', "'oops' on record 2"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_doubt_is_an_error_that_says_where(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


@pytest.mark.parametrize(
    ("cells", "as_value", "as_segment"),
    [
        ("1 2 10", [1, 2, 10], [1, 2, 10]),
        ("007 7", [7, 7], ["007", "7"]),
        ("1.10 1.1", [1.1, 1.1], ["1.10", "1.1"]),
        ("1 NA", [1, None], ["1", "NA"]),
        ("TRUE false", [True, False], [True, False]),
        ("True 0", [True, False], ["True", "0"]),
        ("None mild", ["None", "mild"], ["None", "mild"]),
        ("spam NA", ["spam", None], ["spam", "NA"]),
    ],
)
def test_types_follow_the_role(read, cells, as_value, as_segment):
    rows = read("y,p,g\n" + "".join(f"{cell},1,{cell}\n" for cell in cells.split()), by=["g"])
    expected = pl.DataFrame({"y": as_value, "g": as_segment})
    assert_frame_equal(rows.drop("p"), expected)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("y;p\n1,234;1\n", {}, [1.234]),
        ("y;p\n1.234;0.5\n", {}, [1.234]),
        ("y;p\n1.234;1\n", {"decimal": "."}, [1.234]),
        ("y\tp\n1,234\t1\n", {"decimal": ","}, [1.234]),
        ("y,p\nNA,1\n007,1\n3+,1\n,1\n", {"text": ["y"]}, ["NA", "007", "3+", None]),
        ("y,p\nда,1\n".encode("cp1251"), {"encoding": "cp1251"}, ["да"]),
        ("Y,y,p\n1,2,3\n", {}, [2]),
        ("g,y,p\nTotal,1,1\nTotal,2,1\n", {}, [1, 2]),
        ("id,y,p\na,1,1\nb,,\n", {}, [1, None]),
    ],
)
def test_what_settles_a_doubt(read, content, options, expected):
    assert read(content, **options)["y"].to_list() == expected


def test_a_column_may_be_named_self(read):
    assert read("y,self\n1,0.5\n", pred=["self"]).rows() == [(1, 0.5)]


def test_weights_are_never_labels(read):
    with pytest.raises(InputError, match="column 'w' has 'heavy' on line 2"):
        read("y,p,w\n0,0.2,heavy\n", weight="w")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN, []),
        (CLEAN.encode("cp1252"), ["a: not UTF-8, so read as Windows-1252"]),
        ("Scores\n" + CLEAN, ["a: the header is on line 2"]),
        ("y,p\nspam,1\nNA,1\n", ["a: column 'y' has 'NA' on line 3, read as missing"]),
    ],
)
def test_assumptions_are_told(read, notes, content, expected):
    read(content)
    assert [note.partition(";")[0] for note in notes] == expected


@pytest.mark.parametrize(
    ("header", "whole", "last"),
    [("y,p\n", "1,2\n", "1,2.5\n"), ("", '{"y":1,"p":2}\n', '{"y":1,"p":2.5}\n')],
    ids=["csv", "ndjson"],
)
def test_decimals_after_a_million_whole_numbers(scan, header, whole, last):
    rows = scan(header + whole * 1_000_001 + last)
    assert rows.select(pl.col("p").sum()).collect().item() == 2_000_004.5


@pytest.mark.parametrize(
    "form", ["clean", "crlf", "all quoted", "titles", "blank rows", "parquet", "ipc", "ndjson"]
)
def test_clean_files_are_scanned_in_place(scan, form):
    assert "SCAN" in scan(SAME_ROWS[form]).explain()
    assert list(Path("scratch").iterdir()) == []


def test_very_wide_file(read):
    others = "".join(f",x{i}" for i in range(20_000))
    assert read(f"y,p{others}\n1,0.5{others}\n").rows() == [(1, 0.5)]


def test_each_file_is_read_in_its_own_way(read):
    rows = read("y,p,g\n0,1,7\n", "G;P;Y\n007;0,5;TRUE\n", '{"y":1,"p":null,"g":null}', by=["g"])
    assert rows.rows() == [(0, 1.0, "7"), (1, 0.5, "007"), (1, None, None)]


def test_a_file_without_rows_adds_none(read):
    assert_frame_equal(read("y,p,shop\n", CLEAN, by=["shop"]), ROWS)


def test_files_that_disagree_on_a_column(read):
    with pytest.raises(InputError, match="Column 'y' holds numbers in a but text in b"):
        read("y,p\n1,0.5\n", "y,p\nspam,0.5\n")


def test_overlapping_globs_read_each_file_once(read):
    rows = read("y,p\n0,1\n", "y,p\n1,2\n", patterns=["*", "./a", "**/b"])
    assert rows.rows() == [(0, 1), (1, 2)]


@pytest.mark.parametrize("form", ["clean", "parquet", "ipc", "ndjson"])
def test_a_name_with_brackets_is_not_a_glob(read, form):
    content = SAME_ROWS[form]
    Path("run [1]").write_bytes(content.encode() if form == "clean" else content)
    assert_frame_equal(read(patterns=["run [1]"], by=["shop"]), ROWS)


@pytest.mark.parametrize(
    ("pattern", "message"), [("*.csv", "No file matches"), ("scratch", "is a folder")]
)
def test_every_pattern_must_match_a_file(read, pattern, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, patterns=["a", pattern])


def test_ndjson_may_mix_booleans_with_0_and_1(read):
    rows = read('{"y":true,"p":0.9,"z":1}\n{"y":0,"p":0.2,"z":false}\n{"y":1,"p":null}\n')
    assert rows.rows() == [(True, 0.9), (False, 0.2), (True, None)]


def test_an_accent_far_into_a_file_still_settles_its_encoding(read):
    content = "y,p,g\n" + "0,0.25,a\n" * 200_000 + "1,0.5,Côte\n"
    assert read(content.encode("cp1252"), by=["g"])["g"][-1] == "Côte"


def test_ndjson_segments_are_tidied_and_stay_text(read):
    records = [json.dumps({"y": 1, "p": 1, "g": g}) for g in [" 7 ", "7", "", None]]
    assert read("\n".join(records), by=["g"])["g"].to_list() == ["7", "7", None, None]


@pytest.mark.parametrize(
    ("first", "last"),
    [(None, 2), (1, 2.5), (1, "NA"), (0, True), ({"a": 1}, {"a": 0.5, "b": 0.5}), ([1], [0.5])],
)
def test_ndjson_types_do_not_depend_on_how_far_apart_records_are(read, first, last):
    def ends(count):
        records = [{"y": 1, "p": p} for p in [first] * count + [last]]
        return read("\n".join(map(json.dumps, records)))[[0, -1]]

    assert_frame_equal(ends(5000), ends(1))


def test_unused_ndjson_fields_stay_out_of_the_scan(scan):
    records = [{"y": 1, "p": 0.5, f"k{i}": 1, "x": {f"k{i}": 1}} for i in range(2000)]
    rows = scan("\n".join(map(json.dumps, records)))
    assert re.search(r"PROJECT \S+/2 COLUMNS", rows.explain())
    assert rows.collect().rows() == [(1, 0.5)] * 2000


def test_a_line_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "LONGEST_LINE", 2 << 20)
    assert read("y,p,x\n1,0.5," + "a" * 1_500_000).rows() == [(1, 0.5)]
    with pytest.raises(InputError, match="a line is longer than 2 MB"):
        read("y,p,x\n1,0.5," + "a" * 4_000_000)


def test_gzip_is_refused_only_when_both_large_and_very_repetitive(read, monkeypatch):
    repeated = gzip.compress(b"y,p\n" + b"1,0.5\n" * 300_000)
    assert read(repeated).height == 300_000
    monkeypatch.setattr(source, "_ALWAYS_UNPACKED", 1 << 20)
    monkeypatch.setattr(source, "_GREATEST_EXPANSION", 100)
    varied = gzip.compress(b"y,p\n" + b"".join(b"1,%d\n" % n for n in range(200_000)), 1)
    assert read(varied).height == 200_000
    with pytest.raises(InputError, match="unpack it first"):
        read(repeated)


def test_a_terminal_is_shown_how_far_a_long_read_is(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(status, "_PATIENCE", 0)
    monkeypatch.setattr(status, "is_watched", lambda: True)
    (tmp_path / "a").write_bytes(b"1234")
    with status.status_line() as line, (tmp_path / "a").open("rb", buffering=0) as file:
        file.read(1)
        line.name, line.file = "a.csv", file
        shown, deadline = "", time.monotonic() + 30
        while "25%" not in shown and time.monotonic() < deadline:
            time.sleep(0.05)
            shown += capsys.readouterr().err
    assert "reading a.csv, 25% of this pass" in shown
