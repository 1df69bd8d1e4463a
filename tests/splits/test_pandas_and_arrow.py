"""pandas frames and Arrow tables, in the metric verbs and through splits."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import cohen_kappa_score

import polars_eval as pe
from polars_eval._inputs import foreign_columns
from polars_eval._inputs.frames import as_lazy

PLAIN = {"y": [1.0, 2.0, 3.0, 4.0], "p": [2.0, 2.0, 3.0, 7.0]}
MAE = {"truth": "y", "pred": "p", "metrics": "mae"}
STAMPS = pd.date_range("2024-01-01", periods=4, tz="+05:30")
ODD_PANDAS = {
    "offset": STAMPS,
    "offset objects": pd.Series(list(STAMPS.to_pydatetime()), dtype=object),
    "huge": [2**70, 1, 2, 3],
    "mixed": [7, 7, "7b", "7b"],
    "complex": [1j, 2j, 3j, 4j],
    "objects": [object()] * 4,
    "mixed categories": pd.Categorical([1, "a", 1, "a"], ordered=True),
    "ragged": [[1], ["a"], [1], [{}]],
    "sparse": pd.arrays.SparseArray([0, 0, 1, 0]),
    "periods": pd.period_range("2024-01", periods=4, freq="M"),
}
ODD_ARROW = {
    "offset": pa.array(STAMPS),
    "decimal256": pa.array([Decimal(10**50 + 1)] * 4, pa.decimal256(60, 0)),
    "list of them": pa.array([[Decimal(1)]] * 4, pa.list_(pa.decimal256(60, 0))),
    "interval": pa.array([(1, 1, 1)] * 4, pa.month_day_nano_interval()),
    "union": pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [pa.array([1] * 4)]),
}
ODD = {
    **{f"pandas {name}": pd.DataFrame({"odd": v, **PLAIN}) for name, v in ODD_PANDAS.items()},
    **{f"arrow {name}": pa.table({"odd": v, **PLAIN}) for name, v in ODD_ARROW.items()},
}


@pytest.mark.parametrize("frame", ODD.values(), ids=ODD)
def test_an_odd_column_stops_nothing_and_survives_a_split(frame, capfd):
    assert pe.report(frame, **MAE)["mae"].item() == 1
    folded = pe.with_folds(frame, 2)
    odd = frame["odd"].tolist() if isinstance(frame, pd.DataFrame) else frame["odd"].to_pylist()
    if folded["odd"].dtype.base_type() != pl.Enum:
        assert folded["odd"].to_list() == odd
    assert "panic" not in capfd.readouterr().err


def test_only_the_columns_that_are_used_are_converted(monkeypatch):
    converted, convert = set(), foreign_columns._to_arrow

    def spy(values):
        converted.update([values.name] if len(values) else [])
        return convert(values)

    monkeypatch.setattr(foreign_columns, "_to_arrow", spy)
    frame = pd.DataFrame({"text": list("abcd"), "number": range(4), **PLAIN})
    pe.report(frame, **MAE)
    list(pe.KFold(2, stratify="y").split(frame))
    pe.cross_validate(frame, {"m": DummyRegressor()}, truth="y", features="p", metrics="mae", cv=2)
    assert converted == {"y", "p"}


def test_filters_and_slices_apply():
    lazy = as_lazy(pd.DataFrame(PLAIN))
    assert lazy.filter(pl.col("y") > 2).select("p").collect()["p"].to_list() == [3, 7]
    assert lazy.head(3).filter(pl.col("y") > 2).collect().rows() == [(3, 3)]
    assert lazy.select(pl.len()).collect().item() == 4


@pytest.mark.parametrize("library", ["pandas", "arrow"])
def test_a_repeated_name_is_an_error_only_where_it_is_used(library):
    names, columns = ["a", "a", "y", "p"], [[0, 0, 1, 1], [5, 6, 7, 8], *PLAIN.values()]
    frame = pa.table(columns, names)
    frame = frame.to_pandas() if library == "pandas" else frame
    assert pe.report(frame, **MAE)["mae"].item() == 1
    with pytest.raises(pe.InputError, match="2 columns named 'a'"):
        pe.report(frame, **MAE, by="a")
    with pytest.raises(pe.InputError, match="2 columns named 'a'"):
        pe.with_folds(frame, 2, group="a")
    with pytest.warns(UserWarning, match="a_duplicated_0"):
        assert [c.to_list() for c in pe.with_folds(frame, 2).drop("fold")] == columns


@pytest.mark.parametrize("name", ["pandas mixed", "pandas huge", "pandas complex", "arrow union"])
def test_a_key_that_polars_cannot_hold_is_refused_by_name(name):
    with pytest.raises(pe.InputError, match="'odd' holds"):
        pe.report(ODD[name], **MAE, by="odd")
    with pytest.raises(pe.InputError, match="'odd' holds"):
        pe.with_folds(ODD[name], pe.KFold(2, group="odd"))


def test_odd_types_are_read_where_they_have_a_meaning():
    _, test = pe.train_test_split(ODD["pandas offset"], time="odd")
    assert test["odd"].to_list() == [STAMPS[-1]]
    wide = pa.table({**PLAIN, "y": pa.array(map(Decimal, "1234"), pa.decimal256(60, 2))})
    assert pe.report(wide, **MAE)["mae"].item() == 1


INDEXED = pd.DataFrame({"site": list("aabb"), "id": [9, 8, 7, 6], **PLAIN}).set_index(
    ["site", "id"]
)


def test_index_levels_can_be_used_by_name():
    assert pe.report(INDEXED, **MAE, by="site").select("site", "mae").rows() == [
        ("a", 0.5),
        ("b", 1.5),
    ]
    with pytest.warns(UserWarning, match=r"drops the index 'site', 'id'; call reset_index\(\)"):
        train, test = pe.train_test_split(INDEXED, test_size=0.5, group="site")
    assert {tuple(train["y"]), tuple(test["y"])} == {(1, 2), (3, 4)}
    assert train.columns == ["y", "p"]
    assert [list(test) for _, test in pe.LeaveOneOut("site").split(INDEXED)] == [[0, 1], [2, 3]]


def test_a_selector_does_not_make_the_index_a_feature():
    class Width(DummyRegressor):
        def predict(self, X):
            return [X.width] * X.height

    with pytest.warns(UserWarning, match="reset_index"):
        oof = pe.cross_predict(
            INDEXED, {"m": Width()}, truth="y", features=cs.exclude("y"), cv=2, group="id"
        )
    assert oof["m"].to_list() == [1] * 4
    assert as_lazy(INDEXED, {"by": pl.col("site", "y")}).collect_schema().names() == [
        *PLAIN,
        "site",
    ]


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
def test_ordered_categories_keep_their_order(convert):
    grades = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    y, p = (
        ["low", "low", "mid", "high", "high", "mid"],
        ["low", "mid", "mid", "high", "low", "high"],
    )
    frame = convert(pd.DataFrame({"y": [*y, None], "p": [*p, "low"]}, dtype=grades))
    kappa = {"kappa": pe.Metric("cohen_kappa", penalty="quadratic")}
    expected = cohen_kappa_score(y, p, labels=grades.categories, weights="quadratic")
    assert expected == pytest.approx(0.25)
    assert pe.report(frame, truth="y", pred="p", metrics=kappa)["kappa"][0] == pytest.approx(0.25)
    by = pe.report(frame, truth="y", pred="p", metrics="accuracy", by={"key": "y"})["key"]
    assert by.to_list() == ["low", "mid", "high", None]


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
@pytest.mark.parametrize(
    ("key", "labels"),
    [
        (pd.PeriodIndex(["2024-02", "2024-01", None, "2024-01"], freq="M"), ["2024-01", "2024-02"]),
        (pd.cut([101, 50, np.nan, 50], [0, 40, 100, 200]), ["(40, 100]", "(100, 200]"]),
    ],
    ids=["periods", "intervals"],
)
def test_periods_and_intervals_are_keys_as_pandas_prints_them(key, labels, convert):
    result = pe.report(convert(pd.DataFrame({"key": key, **PLAIN})), **MAE, by="key")
    assert result.select("key", "mae").rows() == [(labels[0], 1.5), (labels[1], 1), (None, 0)]


def test_a_dashboard_takes_periods_and_intervals(tmp_path):
    x = np.arange(200.0)
    month = pd.period_range("2024-01", periods=2, freq="M").repeat(100)
    frame = pd.DataFrame(
        {"y": x, "p": x + x % 3, "month": month, "age": pd.cut(x % 80, [-1, 40, 80])}
    )
    pe.dashboard(frame, truth="y", pred="p", by=["month", "age"]).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "2024-02" in page
    assert "(40, 80]" in page


MONTHS = pd.Series(pd.period_range("2023-11", periods=4, freq="M").repeat(2)[::-1])
BANDS = pd.Series(pd.interval_range(0, 20, 4).repeat(2)[::-1])


@pytest.mark.parametrize("spans", [MONTHS, BANDS], ids=["periods", "intervals"])
@pytest.mark.parametrize("form", [pd.Series, pd.Index, pd.Categorical, np.asarray, list])
def test_periods_and_intervals_serve_as_groups_and_strata(spans, form):
    values, X = form(spans.where(np.arange(8) > 1)), np.zeros((8, 1))
    tests = sorted(list(test) for _, test in pe.LeaveOneOut().split(X, groups=values))
    assert tests == [[0, 1], [2, 3], [4, 5], [6, 7]]
    for _, test in pe.KFold(2, stratify="y").split(X, values):
        assert list(test // 2) == [0, 1, 2, 3]


def test_groups_may_be_times_at_any_offset():
    times = pd.Series(pd.to_datetime(["2024-01-01 00:00+05:30", "2024-01-02 00:00+05:30"] * 2))
    splits = pe.LeaveOneOut().split(np.zeros((4, 1)), groups=times)
    assert [list(test) for _, test in splits] == [[0, 2], [1, 3]]


@pytest.mark.parametrize(("spans", "gap"), [(MONTHS, "1mo"), (BANDS, 5)], ids=["periods", "bands"])
@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: rows.astype({"t": "category"}),
        lambda rows: rows.set_index("t"),
        pa.table,
    ],
)
def test_periods_and_intervals_serve_as_time(spans, gap, form):
    rows = form(pd.DataFrame({"t": spans, "y": range(8)}))
    mean = {"m": lambda train, test: [train["y"].mean()] * test.height}
    cv = pe.TimeFolds(1, time="t", test_size=gap, gap=gap)
    assert pe.cross_validate(rows, mean, truth="y", metrics="bias", cv=cv)["test"].item() == 5
    [(_, test)] = pe.Holdout(time=pl.col("t")).split(rows)
    assert list(test) == [0, 1]
