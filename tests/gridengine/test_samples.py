"""Output of real systems, from ../shared/samples. Each test runs with LF and with CRLF."""

from functools import partial

import pytest

from grid.asking import Report, config, refusal, rfc3339, value, values_by
from grid.dumps import JOBS, QUEUES, SETTINGS, SHARES, write_dumps

FINAL = 1798196899  # When the cell's last dumps were taken.
BUSY_USAGE = {"alice": 67, "bob": 11, "carol": 22}


@pytest.fixture
def reading(reading):
    """A share dump is as old as the time in it."""
    return partial(reading, maxAge="36500d")


@pytest.fixture
def accounting(sample, tmp_path):
    def copy(name):
        (tmp_path / "accounting").write_bytes(sample(name).encode())
        return tmp_path / "accounting"

    return copy


@pytest.mark.parametrize(
    ("name", "users", "project"),
    [
        ("default", BUSY_USAGE, 38),
        ("h", BUSY_USAGE, 38),
        ("n", BUSY_USAGE, 38),
        ("d", BUSY_USAGE, 38),
        ("final", {"alice": 53, "bob": 29, "carol": 18}, 31),
        ("final.u", {"alice": 53, "bob": 29, "carol": 18}, 31),
    ],
)
def test_share_mon(sample, reading, name, users, project):
    adapter = reading({SHARES: sample(f"share_mon.{name}.txt")})

    assert values_by(adapter, "share_usage", "user") == users
    assert value(adapter, "share_usage", "project=genomics") == project
    assert values_by(adapter, "share_entitlement", "user") == {"alice": 19, "bob": 19, "carol": 61}


@pytest.mark.parametrize("rows", [7, 8, 9])
def test_share_mon_cut_off_between_rows(sample, reading, rows):
    lines = sample("share_mon.n.txt").splitlines(keepends=True)

    assert "cut off" in refusal(reading({SHARES: "".join(lines[:rows])}), "share_usage")


def test_a_users_rows_apart_and_together(sample, reading):
    adapter = reading({SHARES: sample("share_mon.final.u.txt")})

    assert value(adapter, "share_usage", "user=alice,project=genomics") == 13
    assert value(adapter, "share_usage", "user=alice,project=NONE") == 40
    assert value(adapter, "share_usage") == 53
    assert value(adapter, "share_usage_of_entitlement", "user=alice") == 275
    assert value(adapter, "share_usage_of_entitlement", "project=genomics") == 46


def test_open_cluster_scheduler_share_mon(sample, reading):
    adapter = reading({SHARES: sample("public/ocs-9.0.share_mon.n.txt")})

    assert value(adapter, "share_entitlement", "user=user1") == 5
    assert value(adapter, "share_entitlement", "project=P2") == 48
    assert value(adapter, "share_usage", "user=user1") == 0


def test_qstat_of_a_busy_cell(sample, reading):
    adapter = reading({QUEUES: sample("qstat-g-c.xml"), JOBS: sample("qstat-f.xml")})

    assert values_by(adapter, "queue_usage", "queue") == {"all.q": 75, "gpu.q": 100}
    assert value(adapter, "queue_usage") == 78
    assert value(adapter, "queue_pending_slots") == 5


def test_qstat_with_execd_down(sample, reading):
    adapter = reading(
        {QUEUES: sample("qstat-g-c.execd-down.xml"), JOBS: sample("qstat-f.execd-down.xml")}
    )

    assert "slot" in refusal(adapter, "queue_usage")
    assert value(adapter, "queue_pending_slots") == 0


def test_accounting_totals_match_qacct(sample, accounting):
    report = Report.of(accounting("accounting"), at=FINAL)

    lines = [line.split() for line in sample("qacct-o.txt").splitlines()[2:]]
    for name, column in [("cpu", 4), ("mem", 5), ("io", 6)]:
        expected = {fields[0]: float(fields[column]) for fields in lines}
        assert report.column(name) == pytest.approx(expected, abs=0.0006)
    assert report["skipped_lines"] == 0


@pytest.fixture
def report_with(sample, accounting, new_adapter, tmp_path):
    def report(settings):
        dumps = write_dumps(tmp_path / "dumps", {SETTINGS: sample(settings)})
        adapter = new_adapter(config(directory=dumps, accounting=[str(accounting("accounting"))]))
        return Report("--config", adapter.config, "--at", rfc3339(FINAL))

    return report


def test_decayed_usage_matches_the_scheduler(sample, report_with):
    report = report_with("qconf-ssconf.txt")

    rows = [line.split("\t") for line in sample("share_mon.final.u.txt").splitlines()[2:] if line]
    expected = {user: sum(float(row[12]) for row in rows if row[3] == user) for user in BUSY_USAGE}
    assert report.column("decayed_usage") == pytest.approx(expected, rel=0.003)
    assert report.column("share") == {"alice": 53, "bob": 29, "carol": 18}
    assert (report["half_life_seconds"], report["weights"]["cpu"]) == (3600, 50)


def test_wrapped_weights_and_a_parallel_jobs_wallclock(report_with):
    report = report_with("qconf-ssconf.wrapped-line.txt")

    assert report["weights"] == {"cpu": 0, "mem": 0, "io": 0, "wallclock": 100}
    # Carol's three slots count once, for 24 s, though the job has three records.
    assert report.column("raw_usage") == {"alice": 212, "bob": 76, "carol": 3 * 24 + 151}


def test_accounting_of_five_flavours(accounting):
    file = accounting("public/apel-mixed-flavours.accounting")

    report = Report.of(file, at=1412933086, options=["--last", "1d"])

    cpu = {"user1": 0.09, "user2": 1026706.54, "user3": 1272.619, "user4": 50.796, "user5": 12.77}
    assert report.column("cpu") == pytest.approx(cpu, abs=0.001)
    assert report.column("windows")["user5"][-1]["usage"] == pytest.approx(12.77)
    assert report["skipped_lines"] == 0


def test_open_cluster_scheduler_accounting(accounting):
    file = accounting("public/ocs-9.0.accounting.jsonl")

    report = Report.of(file, at=1730532914 + 3600, half_life="1h")

    assert report.column("raw_usage") == pytest.approx({"user1": 0.51713}, abs=0.001)
    assert report.column("decayed_usage") == pytest.approx({"user1": 0.51713 / 2}, abs=0.001)
