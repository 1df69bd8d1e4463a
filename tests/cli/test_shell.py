"""The installed command, in a real process."""

import gzip
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "command-line.md"
COMMAND = [sys.executable, "-m", "polars_eval._cli", "report", "-", "--truth", "y", "--pred", "p"]


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return "".join(re.findall(pattern, MANUAL.read_text(encoding="utf-8"), re.M | re.S))


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
def test_the_manuals_examples(tmp_path):
    (tmp_path / "scores.csv").write_text(blocks("csv"))
    lines = blocks("console").splitlines()
    shell = subprocess.run(
        "\n".join(line.removeprefix("$ ") for line in lines if line.startswith("$ ")),
        shell=True,
        cwd=tmp_path,
        env=os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.defpath},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert shell.stdout.splitlines() == [line for line in lines if not line.startswith("$ ")]


def test_gzip_on_stdin_and_utf_8_out_in_any_locale():
    process = subprocess.run(
        [*COMMAND, "--by", "g", "--metrics", "mae", "--format", "csv"],
        input=gzip.compress("y,p,g\n1,3,東京\n".encode()),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert process.stdout.decode().splitlines() == [
        "g,model,n,n_missing,mae,note",
        "東京,p,1,0,2.0,",
    ]


def test_a_closed_pipe_does_not_change_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [*COMMAND, "--metrics", "mae", "--require", "mae<3"],
        input="y,p\n1,3\n",
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, "passed: mae<3\n")
