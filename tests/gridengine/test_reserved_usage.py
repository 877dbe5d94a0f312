"""Cells that charge for the slots a job holds, and the settings from which the report learns so."""

from collections import Counter
from contextlib import ExitStack
from functools import partial

import pytest

from grid.asking import Report, config, rfc3339, run_report
from grid.cell import HOST_NAME
from grid.dumps import GLOBAL, HEALTHY, SETTINGS, global_settings, make_older
from grid.records import DAY, NOW, Job, write_accounting
from grid.site import spin
from rig.waiting import equals, wait_for

CHARGED, RECORDED = "SHARETREE_RESERVED_USAGE", "ACCT_RESERVED_USAGE"
SWITCHES = [f"{CHARGED}=true", f"{RECORDED}=true", f"{CHARGED}=true,{RECORDED}=true"]


@pytest.fixture(scope="module")
def sites(new_site):
    """A cell for each of SWITCHES. Alice holds slots idly, bob uses one, and carol starts tasks."""
    task = f"qrsh -inherit {HOST_NAME} sleep 3"
    with ExitStack() as stack:
        running = {}
        for switches in SWITCHES:
            site = running[switches] = stack.enter_context(new_site(switches))
            site.submit("alice", "sleep 5", "-pe", "smp", 4)
            site.submit("bob", f"{spin(1)}; sleep 3")
            site.submit("carol", f"{task} & {task}; sleep 2", "-pe", "mpi", 4)
        yield running


@pytest.mark.parametrize("switches", SWITCHES)
def test_cpu_is_what_the_scheduler_charges(sites, new_adapter, tmp_path, switches):
    site = sites[switches]
    wait_for(site.jobs, equals([]), timeout=120)
    accounting = {"accounting": [str(site.accounting)]}
    from_dumps = new_adapter(config(directory=site.dump(tmp_path / "dumps"), **accounting))
    running = new_adapter(config(run=True, timeout="60s", **accounting))

    def agree():
        charged = Counter()
        for row in site.share_rows():
            charged[row["user_name"]] += float(row["ltcpu"]) if row["user_name"] else 0
        cpu = Report("--config", from_dumps.config).column("cpu")
        assert cpu == pytest.approx(dict(+charged), abs=0.1)
        return cpu

    # Accounting and the scheduler each hear of a job's end in their own time.
    cpu = wait_for(agree, lambda cpu: len(cpu) == 3, timeout=20)

    assert (cpu["alice"] >= 4 * 5) if CHARGED in switches else (cpu["alice"] < 1)
    on_the_host = partial(site.adapter, "report", "shares")
    assert Report("--config", running.config, run=on_the_host).column("cpu") == cpu


@pytest.fixture
def report_with(reading, tmp_path):
    """Alice held nine slots and used little. Bob used all of one."""

    def arguments(dumps, form=Job.classic):
        alice = Job("alice", cpu=4, times=(2, 1), seconds=100, slots=9)
        bob = Job("bob", cpu=96, times=(90, 7), seconds=100)
        file = write_accounting(tmp_path / "accounting", form(alice), form(bob))
        return ["--config", reading(dumps, accounting=[str(file)]).config, "--at", rfc3339(NOW)]

    return arguments


@pytest.mark.parametrize("form", [Job.classic, Job.univa, Job.json_line])
@pytest.mark.parametrize(
    ("execd_params", "shares", "named"),
    [
        (f"{CHARGED}=true", (90, 10), CHARGED),
        (f"KEEP_ACTIVE=false, \\\n   {CHARGED.lower()}=1 {RECORDED}=false", (90, 10), CHARGED),
        (f"{RECORDED}=TRUE", (3, 97), RECORDED),
        (f"{CHARGED}=true,{RECORDED}=true", (4, 96), None),
        (f"{CHARGED}=false", (4, 96), None),
        ("none", (4, 96), None),
    ],
    ids=["charged", "wrapped", "recorded", "both", "off", "none"],
)
def test_one_switch_alone_changes_cpu_and_is_noted(report_with, form, execd_params, shares, named):
    report = Report(*report_with(HEALTHY | {GLOBAL: global_settings(execd_params)}, form))

    assert report.column("share") == dict(zip(["alice", "bob"], shares, strict=True))
    notes = [note for note in report["notes"] if "reserved" in note.lower()]
    assert [named in note and "mem cannot be rebuilt" in note for note in notes] == [True] * bool(
        named
    )


@pytest.mark.parametrize("form", [Job.classic, Job.univa])
def test_a_tight_parallel_job_holds_one_slot_for_each_record(reading, tmp_path, form):
    tasks = [Job(seconds=30, slots=4, pe_task=task) for task in ["1.node1", "2.node1"]]
    loose = Job("bob", number=2, seconds=60, slots=4)
    jobs = [*tasks, loose, Job(seconds=60, slots=4)]
    file = write_accounting(tmp_path / "accounting", *map(form, jobs))
    adapter = reading(
        HEALTHY | {GLOBAL: global_settings(f"{CHARGED}=true")}, accounting=[str(file)]
    )

    report = Report("--config", adapter.config, "--at", rfc3339(NOW))

    assert report.column("cpu") == {"alice": 30 + 30 + 60, "bob": 4 * 60}


def test_the_switch_holds_under_other_weights_and_half_lives(report_with):
    arguments = report_with({GLOBAL: global_settings(f"{CHARGED}=true")})

    report = Report(*arguments, "--half-life", "0", "--weights", "cpu=1")

    assert report.column("share") == {"alice": 90, "bob": 10}


def test_a_folder_without_the_global_settings_works_and_says_so(report_with):
    report = Report(*report_with({SETTINGS: HEALTHY[SETTINGS]}))

    assert report.column("share") == {"alice": 4, "bob": 96}
    assert GLOBAL in report.notes


def test_global_settings_that_are_something_else_are_an_error(report_with):
    result = run_report(*report_with(HEALTHY | {GLOBAL: HEALTHY[SETTINGS]}))

    assert (result.returncode, result.stdout) == (2, "")
    assert GLOBAL in result.stderr


@pytest.mark.parametrize("name", [SETTINGS, GLOBAL])
def test_settings_older_than_max_age_are_dated(report_with, tmp_path, name):
    arguments, file = report_with(HEALTHY), tmp_path / "dumps" / name
    assert "settings are" not in Report(*arguments).notes

    make_older(file, 90 * DAY)

    assert f"settings are those of {rfc3339(int(file.stat().st_mtime))}" in Report(*arguments).notes
