"""The installed command, in a real process."""

import contextlib
import errno
import gzip
import io
import os
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "command-line.md"
COMMAND = [sys.executable, "-m", "polars_eval._cli", "report", "-", "--truth", "y", "--pred", "p"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")


def blocks(language):
    pattern = rf"^```{language}\n(.*?)^```"
    return "".join(re.findall(pattern, MANUAL.read_text(encoding="utf-8"), re.M | re.S))


@posix_only
def test_the_manuals_examples(tmp_path):
    with contextlib.chdir(tmp_path):
        exec(blocks("python"), {})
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


@pytest.mark.parametrize(("platform", "code"), [("win32", 0), ("linux", 2)])
def test_on_windows_a_closed_pipe_is_an_invalid_argument(report, monkeypatch, platform, code):
    class Closed(io.StringIO):
        def write(self, _):
            patch.setattr(sys, "platform", platform)
            raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Closed())
        assert report("--truth y --pred new --require 'f1>0'").code == code


def in_a_shell(template, content, **options):
    command = template.format(shlex.join([*COMMAND, "--metrics", "mae"]))
    return subprocess.run(
        command, shell=True, input=content, text=True, capture_output=True, **options
    )


@posix_only
def test_a_short_write_is_an_error(tmp_path):
    content = "y,p,g\n" + "".join(f"1,3,{n}\n" for n in range(2000))
    shell = in_a_shell(
        "ulimit -f 40; PYTHONUNBUFFERED=1 {} --by g > out.txt", content, cwd=tmp_path
    )
    assert shell.returncode == 2
    assert shell.stderr.startswith("error: the output is incomplete")


@posix_only
def test_closed_standard_error_does_not_change_the_verdict():
    shell = in_a_shell("{} --require 'mae<3' --format csv 2>&-", "y,p\n1,3\n")
    assert (shell.returncode, shell.stdout) == (0, "model,n,n_missing,mae,note\np,1,0,2.0,\n")


@posix_only
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_one_line_and_no_copy(tmp_path, ending):
    with subprocess.Popen(
        COMMAND,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        text=True,
    ) as process:
        while not list(tmp_path.glob("*/*/copy")):  # it is waiting for its input
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(ending)
        assert process.wait(timeout=60) == -ending
        told = process.stderr.read()
    assert told == f"error: stopped by {ending.name}; the model was not judged.\n"
    assert list(tmp_path.glob("polars-eval-*")) == []


ON_A_SLOW_DISK = """
import os, signal, sys, time
from polars_eval._cli import main

os.fsync = lambda _: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(60))
main(sys.argv[1:])
"""


@posix_only
def test_a_signal_while_a_summary_is_written_leaves_no_draft(tmp_path):
    (tmp_path / "log.csv").write_text("y,p\n1,3\n")
    options = "summarize log.csv --truth y --pred p --metrics mae --out day.parquet"
    command = [sys.executable, "-c", ON_A_SLOW_DISK, *options.split()]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert ran.returncode == -signal.SIGTERM
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_on_windows_ctrl_c_exits_with_130(report, monkeypatch):
    def interrupted(_):
        patch.setattr(sys, "platform", "win32")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("polars_eval._cli.program._run", interrupted)
        patch.setattr(signal, "raise_signal", lambda _: pytest.fail("Windows would exit with 3"))
        assert report("").code == 130
