"""scripts/gridengine-dump.sh, with stand-ins for clients that misbehave."""

import pytest

from grid.dumps import DETAILS, GLOBAL, HEALTHY, SETTINGS, SHARES, stand_in_commands, write_dumps
from grid.site import DUMP_SCRIPT
from rig.processes import run


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_dumps_are_readable_by_all_whatever_the_umask(tmp_path):
    path = stand_in_commands(tmp_path / "bin", HEALTHY)
    folder = tmp_path / "new folder"

    result = run(["sh", "-c", 'umask 077; exec "$@"', "sh", DUMP_SCRIPT, folder], {"PATH": path})

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert contents(folder) == HEALTHY
    assert folder.stat().st_mode & 0o777 == 0o755
    assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o644}


@pytest.mark.parametrize(
    ("script", "seconds", "complaint"),
    [
        ("echo halftime; echo no qmaster >&2; exit 1", 60, "no qmaster"),
        ("true", 60, "qconf printed nothing"),
        ("echo halftime; exec sleep 600", 3, "qconf took more than 3 s"),
    ],
    ids=["fails", "prints nothing", "hangs"],
)
def test_a_bad_command_keeps_its_old_dump_and_spoils_no_other(tmp_path, script, seconds, complaint):
    path = stand_in_commands(tmp_path / "bin", HEALTHY, qconf=script)
    folder = write_dumps(tmp_path / "dumps", dict.fromkeys(HEALTHY, "old"))

    result = run([DUMP_SCRIPT, folder, seconds], {"PATH": path})

    assert result.returncode == 1
    assert complaint in result.stderr
    assert contents(folder) == HEALTHY | {SETTINGS: "old", GLOBAL: "old"}


@pytest.mark.parametrize(
    "script",
    ["echo '<VA_value>hunter2'; exit 1", "echo '<?xml?>'; echo '<comunication_error >'"],
    ids=["fails halfway", "exits with 0 though qmaster is down"],
)
def test_bad_details_leave_nothing_behind(tmp_path, script):
    qstat = f"case $1 in -j) {script};; *) echo '<job_info/>';; esac"
    path = stand_in_commands(tmp_path / "bin", HEALTHY, qstat=qstat)
    folder = write_dumps(tmp_path / "dumps", {DETAILS: "old"})

    result = run([DUMP_SCRIPT, folder], {"PATH": path})

    assert result.returncode == 1
    assert f"{folder / DETAILS} is unchanged" in result.stderr
    assert contents(folder).keys() == HEALTHY.keys()
    assert contents(folder)[DETAILS] == "old"
    assert "hunter2" not in result.stderr


def test_sge_share_mon_is_found_under_sge_root(tmp_path):
    path = stand_in_commands(tmp_path / "bin", HEALTHY)
    utilities = tmp_path / "sge/utilbin/lx-amd64"
    utilities.mkdir(parents=True)
    (tmp_path / "bin/sge_share_mon").rename(utilities / "sge_share_mon")

    run([DUMP_SCRIPT, tmp_path / "dumps"], {"PATH": path, "SGE_ROOT": tmp_path / "sge"})

    assert contents(tmp_path / "dumps")[SHARES] == HEALTHY[SHARES]


@pytest.mark.parametrize("arguments", [[], ["--verbose"], ["dumps", "0"], ["dumps", "1m"]])
def test_bad_arguments_show_the_usage(arguments):
    result = run([DUMP_SCRIPT, *arguments])

    assert result.returncode == 2
    assert result.stderr.startswith("Usage:")
