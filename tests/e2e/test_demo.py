"""The demo prints what the README says it does, and every command that it suggests works."""

import html
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from rig.adapter import BINARY
from rig.processes import Process, run

DEMO = Path(__file__).with_name("demo.py")


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "scratch").mkdir()
    return {"USAGE_ADAPTER": BINARY.absolute(), "TMPDIR": tmp_path / "scratch", "HOME": tmp_path}


@pytest.fixture
def path_without_kubernetes(tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in ["bash", "curl", "sed", "setpriv"]:
        (folder / program).symlink_to(shutil.which(program))
    return folder


def demo_command(environment):
    return [sys.executable, DEMO, "--report", environment["HOME"] / "report.html"]


def keep_and_try_everything(environment, log_file):
    """Returns what the demo printed, and what its suggestions did."""
    demo = Process([*demo_command(environment), "--keep"], log_file, environment)
    try:
        demo.wait_for(lambda: "try:" in demo.log and demo.log.endswith('"\n'))
        shown, _, suggestions = demo.log.partition("try:")
        tried = run(["bash", "-ec", suggestions], environment)
        assert tried.returncode == 0, tried.stderr

        demo.terminate()
        assert demo.exit_code() == 0
        assert os.listdir(environment["TMPDIR"]) == []
        return shown, tried.stdout
    finally:
        demo.kill()


def test_with_kubernetes(control_plane_programs, environment, tmp_path):
    shown, tried = keep_and_try_everything(environment, tmp_path / "demo.log")

    assert " 34 / 50\n" in shown
    assert "5 current / 5 desired" in shown
    assert '"value":"34"' in shown
    assert "inference-4" in tried


def test_without_kubernetes(environment, path_without_kubernetes, tmp_path):
    environment["PATH"] = path_without_kubernetes

    shown, tried = keep_and_try_everything(environment, tmp_path / "demo.log")

    assert '"value":"34"' in shown
    assert "inference-4" in tried
    assert "Failure" not in tried


def test_ends_by_itself_having_shown_yarn_a_generated_month_and_its_simulation(
    environment, path_without_kubernetes
):
    demo = run(demo_command(environment), environment | {"PATH": path_without_kubernetes})

    assert demo.returncode == 0, demo.stderr
    assert '"value":"34"' in demo.stdout
    usage, preemptions, _, month, _, _, simulation, _ = demo.stdout.split("$ usage-adapter ")[1:]
    assert re.search(r"\b100\b", usage), usage
    for queue, containers in {"root.a": "3", "root.b": "0", "root.c": "1"}.items():
        [row] = [line for line in preemptions.splitlines() if queue in line]
        assert containers in row.split()

    page = environment["HOME"] / "report.html"
    assert page.as_uri() in demo.stdout
    for report in [month, page.read_text()]:
        assert "source generated" in report and "root.c" in report

    page = page.with_name("demo-simulate.html")
    assert page.as_uri() in demo.stdout
    [advised] = re.findall(r"averageValue: \S+", simulation)
    assert advised in html.unescape(page.read_text())
