import polars as pl
import pytest

from polars_eval._cli.command import Failure
from polars_eval._cli.gate import Requirement, failures


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("recall>=0.75", 0),
        ("recall>0.75", 1),
        ("recall<=.75", 0),
        ("recall<7.5e-1", 1),
        (" recall == 0.75 ", 0),
        ("recall>=0.7500000001", 1),
        ("n>=9", 1),
        ("n_missing==0", 0),
        ("n_positive>=4", 0),
    ],
)
def test_comparisons(report, condition, code):
    """Three of the four positives score above 0.5."""
    assert report(f"--truth y --pred new --metrics recall --require '{condition}'").code == code


def test_each_failing_row_is_named_and_the_report_still_printed(report):
    result = report(
        "--truth y --pred old --pred new --by country --metrics f1 --format json "
        "--require 'roc_auc>=0.75' --require 'f1>0.4' --require 'roc_auc<1'"
    )
    assert result.code == 1
    assert [row["roc_auc"] for row in result.rows] == [0.75, 1, 0.5, 0.75]
    assert result.err.splitlines() == [
        "failed: roc_auc<1 for country='DE', model='new': roc_auc is 1.0",
        "failed: roc_auc>=0.75 for country='NA', model='old': roc_auc is 0.5",
    ]


def test_a_required_metric_joins_the_preset_without_changing_it(report):
    """With labels, the preset's AUC is null; asked for by name it would be an error."""
    content = "y,p\nspam,spam\nspam,ham\nham,ham\nham,ham\n"
    result = report("--truth y --pred p --positive spam --format json --require 'mcc>0.5'", content)
    [row] = result.rows
    assert (result.code, row["roc_auc"], row["recall"]) == (0, None, 0.5)
    assert row["mcc"] == pytest.approx(2 / 12**0.5)


def test_multiclass_f1_is_the_presets_macro_average(report):
    content = "y,p\ncat,cat\ndog,cat\nowl,owl\n"
    result = report("--truth y --pred p --format json --require 'f1>0.55'", content)
    assert result.code == 0
    assert result.rows[0]["f1"] == pytest.approx((2 / 3 + 0 + 1) / 3)


def test_null_fails(report):
    content = "y,p,g\n1,0.9,a\n0,0.1,a\n1,0.9,\n"
    result = report("--truth y --pred p --by g --metrics roc_auc --require 'roc_auc>0'", content)
    assert result.code == 1
    assert result.err.startswith("failed: roc_auc>0 for g=null, model='p': roc_auc is null (")


def test_a_segment_without_predictions_fails(report):
    content = "y,p,g\n1,0.9,a\n0,,b\n"
    result = report("--truth y --pred p --by g --metrics fp --require 'fp<=0'", content)
    assert result.code == 1
    assert "g='b', model='p': no row could be used" in result.err


def test_a_pass_on_part_of_the_rows_says_so(report):
    result = report("--truth y --pred p --metrics mae --require 'mae<1'", "y,p\n1,1\n9,NA\n")
    assert result.code == 0
    assert "left out" in result.err
    assert result.err.endswith("passed: mae<1\n")


def test_no_rows_is_no_pass(report):
    assert report("--truth y --pred p --by g --require 'mae<1'", "y,p,g\n").code == 2
    assert failures(pl.DataFrame(), [Requirement.parse("mae<1")]) == [
        Failure("mae<1", "the report has no rows")
    ]


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7, 1.1])
@pytest.mark.parametrize(
    ("comparison", "code"), [(">=", 0), ("<=", 0), ("==", 0), (">", 1), ("<", 1)]
)
def test_rounding_does_not_decide(report, weight, comparison, code):
    """Twelve of fifteen rows of one weight are found, so recall is 0.8 whatever the weight."""
    content = "y,p,w\n" + f"1,0.9,{weight}\n" * 12 + f"1,0.1,{weight}\n" * 3
    options = f"--truth y --pred p --weight w --metrics recall --require 'recall{comparison}0.8'"
    assert report(options, content).code == code


@pytest.mark.parametrize(
    ("condition", "value", "passes"),
    [
        ("recall>=0.8", 0.7999999999999999, True),
        ("recall>0.8", 0.8000000000000002, False),
        ("r2>0", 2e-16, False),
        ("mcc>=0", -2e-17, True),
        ("mae<=0", 1e-15, False),
        ("mae<1e-20", 5e-21, True),
        ("n>=1000000000000", 999_999_999_999, False),
    ],
)
def test_only_rounding_is_forgiven(condition, value, passes):
    required = Requirement.parse(condition)
    assert (required.failure_reason({"n": 1, required.column: value}) is None) == passes
