"""Whatever is printed names only options that the command has."""

import re
from pathlib import Path

import pytest

PYTHON = re.compile(r"(?<!\()\b(?!penalty|eps)[a-z_]+=|`|\bp[el]\.\w|Struct|\bdict\b|cast|\(\)")
CLASSES = "y,a,b\ncat,0.2,0.8\ndog,0.6,0.4\n"


@pytest.mark.parametrize(
    ("options", "content", "advice"),
    [
        ("--pred p --metrics roc_auc", "y,p\nspam,0.9\nham,0.2\n", "--positive"),
        ("--pred p --metrics f1", "y,p\n1,3.5\n0,-2.5\n", "--threshold"),
        ("--pred p --metrics quantile", "y,p\n1,1.5\n", "--quantile 0.9=q90"),
        ("--pred p --metrics 'crps(quantiles=[0.1,0.9])'", "y,p\n1,1.5\n", "--quantile 0.9=q90"),
        ("--pred p --metrics crps", '{"y":1,"p":[0.5,1.5]}\n', "(quantiles=[0.1,0.5,0.9])"),
        ("--pred p --metrics mae", '{"y":1,"p":[0.5,1.5]}\n', "(quantiles=[0.1,0.5,0.9])"),
        ("--pred p --metrics ndcg", "y,p,query\n1,0.5,a\n1,0.4,b\n", "--per query"),
        ("--pred p --metrics nothing", "y,p\n1,1\n", "--help lists"),
        ("--pred p --metrics 'f1(weight=w)'", "y,p\n1,1\n", "--weight"),
        ("--pred p --by note --metrics mae", "y,p,note\n1,1,a\n", "rename it in the file"),
        ("--pred p --metrics log_loss", '{"y":0,"p":[0.4,0.6]}\n', "--class-probability"),
        ("--pred p --metrics log_loss", '{"y":0,"p":{"a":0.4,"b":0.6}}\n', "as the truth does"),
        ("--pred p --metrics 'top_k_accuracy(k=2)'", "y,p\n1,0.5\n", "--class-probability"),
        ("--pred p --metrics roc_auc --average macro", "y,p\n1,0.5\n", "--class-probability"),
        ("--class-probability cat=a --class-probability owl=b", CLASSES, "--class-probability"),
        ("--class-probability cat=a --class-probability dog=b --metrics f1", CLASSES, "--average"),
        ("--pred p --positive 0 --metrics accuracy", "y,p\n0,0.0\n1,1.0\n", "as integers"),
        ("--pred p --metrics binary --require 'f1>0'", "y,p\n1,3.5\n0,-2.5\n", "--threshold"),
    ],
)
def test_errors_and_notes(report, options, content, advice):
    result = report(f"--truth y {options} --format csv", content)
    printed = result.out + result.err.replace("model=", "")
    assert advice in printed
    assert not PYTHON.search(printed)


def test_a_files_name_is_left_alone(report):
    Path("cast,weight=1.csv").write_text("y,p\n1,x1\n")
    result = report("cast,weight=1.csv --truth y --pred new")
    assert result.err.startswith("error: cast,weight=1.csv: ")
