"""A history in each format, which every later version must read and carry on."""

import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from faults.test_clock_steps import clock, serve  # noqa: F401
from harness.history import DAY, HOUR, MONDAY, epoch, sql
from harness.yarn import wait_until_served
from rig.waiting import equals, wait_for

FORMATS = [1, 2]
NEWEST = FORMATS[-1]
each_format = pytest.mark.parametrize("version", FORMATS)


def folder_of(version):
    return Path(__file__).with_name(f"format-{version}")


def old_file(history, version):
    shutil.copy(folder_of(version) / "history.db", history.path)
    return history


def known_part(found, expected):
    """Fields may be added at any depth, but no row or step."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {field: known_part(found[field], expected[field]) for field in expected}
    if isinstance(found, list) and isinstance(expected, list):
        return [known_part(*pair) for pair in zip(found, expected, strict=True)]
    return found


def check_reports(history, version):
    for line in (folder_of(version) / "reports.jsonl").read_text().splitlines():
        report = json.loads(line)
        rows = history.report(*report["arguments"])["rows"]

        assert known_part(rows, report["rows"]) == report["rows"], report["arguments"]


def rewriting(history):
    """The arguments of a command that writes to it, but only a sample that it has."""
    header, row, *_ = history.export("-l", "metric=gpu_duty_cycle").splitlines()
    return ["history", "import", history.file_of(f"{header}\n{row}\n")]


def check_is_migrated(history):
    assert sql(history.path, "PRAGMA user_version") == [(NEWEST,)]
    assert sql(history.path, "PRAGMA auto_vacuum") == [(2,)]  # So it can shrink.
    assert sql(history.path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(history.path, "SELECT count(*) FROM uptime") != [(0,)]


@each_format
def test_gives_the_reports_that_it_gave_and_reading_changes_no_byte(history, version):
    check_reports(old_file(history, version), version)
    history.export()
    history.output("history", "backup", history.sibling("backup").path)

    assert history.path.read_bytes() == (folder_of(version) / "history.db").read_bytes()
    assert sql(history.path, "PRAGMA user_version") == [(version,)]


@each_format
def test_gives_the_same_once_it_has_been_written_to(history, version):
    before = old_file(history, version).export()

    history.output(*rewriting(history))

    check_is_migrated(history)
    check_reports(history, version)
    assert history.export() == before


@each_format
def test_is_restored_whole(history, version):
    backup = old_file(history.sibling("backup"), version)

    history.output("history", "restore", backup.path)

    check_is_migrated(history)
    assert history.export() == backup.export()


@each_format
def test_totals_carry_on_from_its_checkpoint(yarn, new_adapter, history, version):
    def booked():
        rows = history.preemptions("--from", MONDAY, "--to", "2100-01-01", "--step", "52w")
        return rows["root.a"]["containers"]

    old_file(history, version)
    before = booked()
    yarn.list_application(3, "a", start=MONDAY, end=MONDAY + HOUR, tasks=1)

    adapter = new_adapter(yarn.config(history.path, retention="36500d")).start()

    wait_until_served(adapter, 5 + 1, "queue_preempted_containers")
    wait_for(booked, equals(before + 1))


@each_format
def test_a_first_start_years_later_deletes_nothing(yarn, history, clock, serve, version):  # noqa: F811
    """Nothing tells that from a clock that is years ahead."""
    samples = old_file(history, version).samples()
    end = max(epoch(it["time"]) + float(it["seconds"]) for it in samples)
    past = ["--to", int(end) + DAY, "-l", "source!=new"]
    before = history.export(*past)
    config = yarn.config(history.path)
    config["sources"][0]["name"] = "new"
    clock.set_off_by(800 * DAY)

    serve(config)

    wait_for(lambda: history.samples("-l", "source=new"))
    assert history.export(*past) == before


def test_format_2_keeps_what_no_report_shows(history):
    samples = old_file(history, 2).samples("-l", "metric in (custom_backlog,hpa_load)")

    figures = ["metric", "value", "seconds", "result.topic"]
    assert [[it[name] for name in figures] for it in samples] == [
        ["custom_backlog", "1500", "1800", "orders"],
        ["custom_backlog", "2.25", "1800", "orders"],
        ["hpa_load", "100", "1800", ""],
        ["hpa_load", "380", "1800", ""],
    ]


def test_a_migration_that_is_killed_at_any_write_loses_nothing(history, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is missing: run scripts/test.sh, which installs it")
    before = old_file(history, 1).export()
    command = rewriting(history)
    trace = tmp_path / "trace"
    strace = ["strace", "-qq", "-o", trace, "-e", "trace=pwrite64,ftruncate,?unlink,unlinkat"]
    history.output(*command, launcher=strace)
    calls = Counter(line.partition("(")[0] for line in trace.read_text().splitlines())
    # A page of the log takes two writes, so an odd stride falls both between and inside pages.
    points = [
        (call, number)
        for call, count in calls.items()
        for number in range(1, count + 1, 7 if call == "pwrite64" else 1)
    ]

    versions = set()
    for call, number in points:
        killed = old_file(history.sibling(f"{call}-{number}"), 1)
        inject = ["-e", f"inject={call}:signal=KILL:when={number}"]
        assert killed.run(*command, launcher=strace + inject).returncode == -signal.SIGKILL

        assert killed.export() == before, killed.path
        versions.add(sql(f"file:{killed.path}?mode=ro", "PRAGMA user_version")[0][0])
        killed.output(*command)
        check_is_migrated(killed)
        assert killed.export() == before, killed.path
    assert versions == {1, NEWEST}


@pytest.mark.parametrize("room", [4096, 36_000, 48_000, 80_000])
def test_a_migration_that_fills_the_disk_loses_nothing(history, room):
    before = old_file(history, 1).export()
    command = rewriting(history)

    assert history.run(*command, launcher=["prlimit", f"--fsize={room}"]).returncode in (0, 1)

    assert history.export() == before
    history.output(*command)
    check_is_migrated(history)
    assert history.export() == before
