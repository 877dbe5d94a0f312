"""`history backfill`: estimates from the applications that a ResourceManager still lists."""

import time

import pytest

from harness.history import DAY, HOUR, evenly, period, queue_csv
from harness.yarn import GB, wait_until_served
from rig.waiting import equals, wait_for

NOW = int(time.time())
START = NOW // DAY * DAY - 3 * DAY


def hour(number):
    return START + int(number * HOUR)


@pytest.fixture(autouse=True)
def _applications(yarn, adapter):
    """The oldest finish is at hour 2."""
    yarn.list_application(1, "a", start=hour(0), end=hour(2), gigabytes=9)
    yarn.list_application(2, "a", start=hour(1), end=hour(4), gigabytes=15)
    yarn.list_application(3, "root.a", start=hour(3), end=hour(5), gigabytes=30)
    yarn.list_application(4, "c", start=hour(20), end=hour(30), vcores=10, tasks=3, masters=1)
    yarn.list_application(5, "b", start=hour(6), end=NOW, gigabytes=10, running=True)


def backfill(history):
    history.output("history", "backfill")
    return history


def hourly(history, queue):
    series = history.row(queue, *period(START, 7 * HOUR), "--step", "1h")["series"]
    return [point["value"] for point in series]


def test_usage_is_the_sum_of_applications_and_unknown_before_the_oldest_finish(history):
    backfill(history)

    assert hourly(history, "root.a") == [None, None, 50, 150, 100, 0, 0]
    assert hourly(history, "root.b") == [None, None, 0, 0, 0, 0, 20]
    assert hourly(history, "root") == [None, None, 15, 45, 30, 0, 10]


def test_the_dominant_resource_counts(history):
    assert backfill(history).value_at("root.c", hour(25)) == 50


def test_preemptions_are_booked_when_their_application_finished(history):
    rows = backfill(history).preemptions(*period(START, 2 * DAY))

    for row in [rows["root.c"], rows["root"]]:
        assert [point["containers"] for point in row["series"]] == [0, 4]
        assert (row["am_containers"], row["mb"], row["vcores"]) == (1, 8 * GB, 4)
        assert row["estimated"] is True


def test_every_form_of_report_marks_estimates(history):
    backfill(history)

    assert history.row("root.a")["estimated"] is True
    assert history.row("root.a", "--at", hour(3.5))["estimated"] is True
    for kind in ["queues", "preemptions"]:
        for form in ["table", "html"]:
            assert "estimate" in history.output("report", kind, "-o", form).lower()


def test_backfilling_twice_changes_nothing(history):
    def reports():
        return [history.report(it, *period(START, 2 * DAY)) for it in ["queues", "preemptions"]]

    backfill(history)
    once = reports()
    backfill(history)

    assert reports() == once


@pytest.mark.parametrize("measured_first", [True, False])
def test_a_measurement_wins_whichever_came_first(history, measured_first):
    measured = queue_csv(evenly([77] * 60, start=hour(3)), source="hadoop", partition="default")
    if measured_first:
        backfill(history.load(measured))
    else:
        backfill(history).load(measured)

    assert hourly(history, "root.a") == [None, None, 50, 77, 100, 0, 0]
    assert history.row("root.a", *period(hour(3), HOUR))["estimated"] is False


def test_preemptions_that_serve_has_counted_are_not_booked_again(yarn, adapter, history):
    wait_until_served(adapter.start(), 4, "queue_preempted_containers", "root.c")
    wait_for(lambda: history.preemptions()["root.c"]["containers"], equals(0))
    yarn.list_application(5, "b", start=hour(6), end=int(time.time()) + 1, tasks=2)
    wait_for(lambda: history.preemptions()["root.b"]["containers"], equals(2))

    rows = backfill(history).preemptions()

    assert [rows[queue]["containers"] for queue in ["root.b", "root.c", "root"]] == [2, 4, 6]


def test_shows_progress_on_a_terminal_only(history):
    other = history.sibling("other")

    shown = history.on_a_terminal("history", "backfill")
    redirected = other.run("history", "backfill", "--config", history.config)

    assert "Asking the ResourceManager" in shown and "%" in shown
    assert shown.rpartition("\r\033[K")[2].startswith("Added ")
    assert redirected.returncode == 0 and redirected.stderr.startswith("Added ")
    assert "\033" not in redirected.stderr


def test_a_resource_manager_that_fails_leaves_the_history_as_it_was(yarn, history):
    before = backfill(history).export()
    (yarn.folder / "apps.json").write_text("<html>Bad gateway</html>")

    assert "apps.json" in history.refusal("history", "backfill")
    assert history.export() == before
