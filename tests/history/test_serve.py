"""`serve` as the history's writer: recording, sharing the file, rolling up and expiring."""

import time

import pytest

from harness.history import DAY, HOUR, MINUTE, epoch, evenly, period, queue_csv
from harness.yarn import wait_until_served
from rig.asking import own_metric, wait_for_polls
from rig.waiting import equals, wait_for

TODAY = int(time.time()) // DAY * DAY
# Each quarter of an hour has a mean of 60, a peak of 180 and three minutes above 100.
QUARTER = [40] * 6 + [120, 180, 120] + [40] * 6


def wait_until_recorded(history, peak):
    wait_for(lambda: history.row("root.a")["peak"], equals(peak))


def test_records_each_queue_and_reports_while_it_writes(yarn, adapter, history):
    adapter.start()

    for gigabytes in [15, 30, 45]:
        yarn.use(a=gigabytes, b=10)
        wait_until_recorded(history, gigabytes * 100 // 30)

    assert history.row("root.a")["over_100"][0]["peak"] == 150
    assert history.row("root", metric="queue_usage")["peak"] == 55
    row = history.row("root.b")
    assert (row["source"], row["partition"], row["peak"]) == ("hadoop", "default", 20)
    assert row["estimated"] is False


def test_reports_and_imports_never_collide_with_its_writes(yarn, adapter, history):
    yarn.use(a=15)
    adapter.start()
    wait_until_recorded(history, 50)

    for day in range(1, 11):
        history.load(queue_csv(evenly([50 + day] * 1440, start=TODAY - (day + 1) * DAY)))
        assert history.row("root.a")["peak"] == 50 + day

    yarn.use(a=60)
    wait_until_recorded(history, 200)
    assert own_metric(adapter, "history_write_errors_total") == 0


def test_time_without_answers_from_the_source_is_a_gap(yarn, new_adapter, history):
    config = yarn.config(history.path)
    config["sources"][0]["maxAge"] = "1s"
    yarn.use(a=15)
    adapter = new_adapter(config).start()
    wait_until_recorded(history, 50)

    (yarn.folder / "scheduler.json").write_text("<html>Bad gateway</html>")
    wait_for(lambda: adapter.read("queue_usage").status, equals(503))
    during = int(time.time()) + 1
    wait_for(lambda: time.time() > during + 1)
    yarn.use(a=30)
    wait_until_recorded(history, 100)

    assert history.value_at("root.a", during) is None


@pytest.fixture
def aged(yarn, new_adapter, history):
    """A day from each of 70, 40 and 30 days ago, and a server that keeps 60 days."""
    for age in [70, 40, 30]:
        history.load(queue_csv(evenly(QUARTER * 96, start=TODAY - age * DAY), source="old"))
    before = history.row("root.a", *period(TODAY - 40 * DAY, DAY), "--step", "1h")
    adapter = new_adapter(yarn.config(history.path, retention="60d")).start()
    wait_until_served(adapter, 0)
    wait_for(lambda: len(ages(history)), equals(96 + 1440))
    return before


def ages(history):
    old = [sample for sample in history.samples() if sample["source"] == "old" and sample["value"]]
    return [(TODAY + DAY - 1 - int(epoch(sample["time"]))) // DAY for sample in old]


def old_row(history, *flags):
    [row] = history.report("queues", "-l", "source=old", *flags)["rows"]
    return row


def test_old_samples_are_rolled_up_and_the_oldest_expire(aged, history):
    assert sorted(ages(history)) == [30] * 1440 + [40] * 96
    assert old_row(history, "--at", TODAY - 30 * DAY + 7 * MINUTE)["value"] == 180
    assert old_row(history, "--at", TODAY - 40 * DAY + 7 * MINUTE)["value"] == 60


def test_rolling_up_keeps_the_mean_the_peak_and_the_time_above_100(aged, history):
    row = old_row(history, *period(TODAY - 40 * DAY, DAY), "--step", "1h")

    assert (row["mean"], row["peak"], row["hours_over_100"]) == (60, 180, 96 * 3 * MINUTE / HOUR)
    for figure in ["mean", "peak", "hours_over_100", "coverage", "by_hour", "series"]:
        assert row[figure] == aged[figure], figure


def test_rolled_up_samples_survive_an_export(aged, history):
    day = period(TODAY - 40 * DAY, DAY)

    copy = history.sibling("copy").load(history.export())

    assert old_row(copy, *day) == old_row(history, *day)


def test_writes_nothing_unless_asked_to(yarn, new_adapter, history):
    config = yarn.config(history.path)
    del config["history"]
    adapter = new_adapter(config).start()
    wait_for_polls(adapter)
    history.config = adapter.config

    result = history.run("report", "queues")

    assert result.returncode != 0 and "history" in result.stderr
    assert not list(history.path.parent.rglob("*.db"))
