"""`serve` as the history's writer: recording, sharing the file, rolling up and expiring."""

import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from harness.history import DAY, HOUR, MINUTE, QUARTER, epoch, evenly, period, queue_csv
from harness.yarn import wait_until_served
from rig.asking import own_metric, wait_for_polls
from rig.exporter import Exporter, dcgm_source, gpu_rows
from rig.waiting import equals, wait_for

TODAY = int(time.time()) // DAY * DAY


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
    wait_for(lambda: history.samples("-l", "source=hadoop"))  # It tidies before it records.
    return before


def seconds_held(history):
    """By the age in days, and whether they are rolled up."""
    held = Counter()
    for sample in history.samples("-l", "source=old"):
        age = (TODAY + DAY - 1 - int(epoch(sample["time"]))) // DAY
        held[age, sample["peak"] != ""] += float(sample["seconds"])
    return held


def old_row(history, *flags):
    [row] = history.report("queues", "-l", "source=old", *flags)["rows"]
    return row


def test_old_samples_are_rolled_up_and_the_oldest_expire(aged, history):
    assert seconds_held(history) == {(30, False): DAY, (40, True): DAY}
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


def test_says_which_days_a_shorter_retention_deleted(yarn, new_adapter, history):
    history.load(queue_csv(evenly([10, 20] * 150, TODAY - 300 * DAY, DAY), source="old"))
    retention = int(time.time()) - (TODAY - 40 * DAY) - 12 * HOUR  # Far from any midnight.

    adapter = new_adapter(yarn.config(history.path, retention=f"{retention}s")).start()

    adapter.process.wait_for(lambda: "deleted" in adapter.process.log)
    first, last = (datetime.fromtimestamp(TODAY - age * DAY, UTC).date() for age in [300, 41])
    assert f"deleted 260 days of samples, {first} to {last}" in adapter.process.log
    assert seconds_held(history).total() == 40 * DAY
    assert epoch(history.samples("-l", "source=old")[0]["time"]) == TODAY - 40 * DAY


def test_polls_that_find_the_same_figure_share_a_row_of_the_export(yarn, adapter, history):
    yarn.use(a=15)
    wait_for_polls(adapter.start(), 3)
    yarn.use(a=30)
    wait_for_polls(adapter, 4)

    wait_for(
        lambda: history.values("-l", "queue=root.a,metric=queue_usage,!resource"), equals([15, 30])
    )


def test_a_window_over_a_queue_answers_at_once_after_a_restart(yarn, adapter):
    yarn.use(a=15)
    adapter.start()
    wait_for(lambda: adapter.read("queue_usage", "queue=root.a,window=4s").values, equals(["15"]))
    wait_for_polls(adapter)

    stop_gently(adapter)
    yarn.use(a=75)
    wait_until_served(adapter.start(), 75)

    [mean] = adapter.read("queue_usage", "queue=root.a,window=4s").values
    assert 15 < int(mean) < 75


def test_a_window_over_gpus_answers_at_once_after_a_restart(new_adapter, history):
    with Exporter(gpu_rows("GPU-1", 10, "web-0")) as exporter:
        source = dcgm_source(exporter, interval="1s")
        adapter = new_adapter({"sources": [source], "history": {"path": str(history.path)}}).start()
        wait_for(lambda: adapter.read(selector="window=5s").values, equals(["10"]))
        wait_for_polls(adapter)

        stop_gently(adapter)
        exporter.page = gpu_rows("GPU-1", 90, "web-0")
        adapter.start()
        wait_for(lambda: adapter.read().values, equals(["90"]))

        [mean] = adapter.read(selector="window=5s").values
    assert 10 < int(mean) < 90


def stop_gently(adapter):
    adapter.process.terminate()
    assert adapter.process.exit_code() == 0


@pytest.mark.parametrize("section", ["history:", "history: {}"])
def test_a_history_with_no_settings_has_the_default_path(history, section):
    history.config = history.file_of(f"{section}\n")

    result = history.run("history", "export", "-", "--to", "2001-01-01")

    # A machine that has the package installed may have the file.
    assert result.returncode == 0 or "/var/lib/usage-adapter/history.db" in result.stderr


def test_writes_nothing_unless_asked_to(yarn, new_adapter, history):
    config = yarn.config(history.path)
    del config["history"]
    adapter = new_adapter(config).start()
    wait_for_polls(adapter)
    history.config = adapter.config

    result = history.run("report", "queues")

    assert result.returncode != 0 and "history" in result.stderr
    assert not list(history.path.parent.rglob("*.db"))
