"""The chart of a leaderboard."""

from typing import Any

from polars_eval._formatting import number
from polars_eval._inputs.frames import Frame
from polars_eval.plot._dot_marks import add_diamonds, fade
from polars_eval.plot._dots import Dot, dot_chart
from polars_eval.plot._layout import varying
from polars_eval.plot._results import Columns, besides_metric, read_result, subset
from polars_eval.plot._style import Chart


def leaderboard(
    board: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Leaderboard",
) -> Chart:
    """The models from best to worst, with intervals. Those that cannot be the best are faded.

    A diamond marks `after_selection`: the winner's value, corrected for selection bias.

    Parameters
    ----------
    board
        The result of `leaderboard`.
    color, facet
        By default models get rows and colours, and the other keys get panels.
    title
        The chart's title.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": 1, "a": [1, 1, 0] * 20, "b": [0, 0, 1] * 20})
    >>> board = pe.leaderboard(df, truth="y", pred=["a", "b"], metric="accuracy")
    >>> chart = pe.plot.leaderboard(board)
    """
    result = read_result(
        board,
        "leaderboard",
        labels=["metric", "could_be_best"],
        numbers=["value", "lower", "upper", "after_selection"],
        chosen=[besides_metric(color), besides_metric(facet)],
    )
    result.require_unique("metric")
    rows, keys = result.rows, subset(result.rows, [*result.keys, "metric"])
    if facet is None:
        facet = [name for name in varying(keys) if name not in ("model", *besides_metric(color))]
    is_out = [could is False for could in rows["could_be_best"]]
    remarks = ["Faded: cannot be the best"] if any(is_out) else []
    if rows["could_be_best"].all(ignore_nulls=False) and "model" in varying(keys):
        remarks = ["Any of them could be the best"]
    if rows["after_selection"].count():
        remarks.append("Diamond: the winner, after selection")

    dots = [_dot(row) for row in rows.iter_rows(named=True)]
    chart = dot_chart(dots, keys, color=color, facet=facet, title=title, remark=". ".join(remarks))
    fade(chart, is_out)
    add_diamonds(chart, rows["after_selection"].to_list())
    return chart


def _dot(row: dict[str, Any]) -> Dot:
    value, lower, upper = row["value"], row["lower"], row["upper"]
    text = number(value)
    if lower is not None and upper is not None:
        text += f" [{number(lower)}, {number(upper)}]"
    if row["after_selection"] is not None:
        text += f", expect {number(row['after_selection'])}"
    verdicts = {True: "could be the best", False: "cannot be the best"}
    figures = [f"{name} {number(row[name])}" for name in ("rank", "diff", "n") if name in row]
    details = ", ".join(filter(None, [verdicts.get(row["could_be_best"]), *figures]))
    return Dot(value, text, lower, upper, details, row.get("note"))
