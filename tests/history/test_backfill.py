"""`history backfill`: estimates from the applications that a ResourceManager still lists."""

import time

import pytest

from harness.history import DAY, GUARANTEE, HOUR, evenly, period, queue_csv
from harness.yarn import DOMINANT, GB, MEMORY_ONLY, wait_until_served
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


def backfill_notes(history):
    result = history.run("history", "backfill")
    assert result.returncode == 0, result.stderr
    return result.stderr


def estimated_usage(history):
    """Each queue and partition that has any."""
    return {(row["queue"], row["partition"]) for row in history.report("queues")["rows"]}


def hourly(history, queue):
    series = history.row(queue, *period(START, 7 * HOUR), "--step", "1h")["series"]
    return [point["value"] for point in series]


def test_usage_is_the_sum_of_applications_and_unknown_before_the_oldest_finish(history):
    backfill(history)

    assert hourly(history, "root.a") == [None, None, 50, 150, 100, 0, 0]
    assert hourly(history, "root.b") == [None, None, 0, 0, 0, 0, 20]
    assert hourly(history, "root") == [None, None, 15, 45, 30, 0, 10]


@pytest.mark.parametrize(
    ("calculator", "expected"),
    [(DOMINANT, 50), (MEMORY_ONLY, 5), ({}, 50)],
    ids=["dominant", "memory only", "unknown"],
)
def test_vcores_count_unless_the_idle_cluster_shows_that_it_ignores_them(
    yarn, history, calculator, expected
):
    yarn.describe("b", **calculator)

    assert backfill(history).value_at("root.c", hour(25)) == expected


def test_applications_that_acls_hide_are_counted_and_their_queues_left_out(yarn, history):
    yarn.hide_application(2)
    yarn.hide_application(3)

    notes = backfill_notes(history)

    assert "ACLs" in notes and "2 of the 5" in notes and "auth.username" in notes
    assert estimated_usage(history) == {("root.b", "default"), ("root.c", "default")}
    assert hourly(history, "root.b") == [None, None, 0, 0, 0, 0, 20]


def test_where_acls_hide_them_all_it_says_so(yarn, history):
    for number in range(1, 6):
        yarn.hide_application(number)

    message = history.refusal("history", "backfill")

    assert "ACLs" in message and "5 of the 5" in message and "auth.username" in message


def test_a_list_that_lacks_running_applications_is_refused(yarn, history):
    yarn.describe("b", numApplications=2)
    assert "filter-entity-list-by-user" in history.refusal("history", "backfill")

    yarn.describe("b", numApplications=1)
    backfill(history)


@pytest.mark.parametrize("exclusivity", ["false", False])
def test_no_usage_is_estimated_for_queues_that_may_use_a_shared_label(yarn, history, exclusivity):
    yarn.add_label("spot", ["a", "c"], exclusivity)

    notes = backfill_notes(history)

    assert "non-exclusive" in notes and "spot" in notes
    assert estimated_usage(history) == {("root.b", "default")}
    assert history.preemptions()["root.c"]["containers"] == 4


@pytest.mark.parametrize("exclusivity", ["true", True])
def test_an_exclusive_label_keeps_its_estimates(yarn, history, exclusivity):
    yarn.add_label("spot", ["a", "c"], exclusivity)
    yarn.amend_application(3, appNodeLabelExpression="spot")

    assert "non-exclusive" not in backfill_notes(history)

    rows = history.report("queues", "-l", "queue=a", "--metric", GUARANTEE, "--at", hour(3.5))
    assert {row["partition"]: row["value"] for row in rows["rows"]} == {"default": 50, "spot": 60}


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


def test_what_a_running_application_lost_before_the_first_poll_is_booked_once(
    yarn, adapter, history
):
    def lose(tasks):
        yarn.list_application(5, "b", start=hour(6), end=NOW, running=True, tasks=tasks)

    def booked():
        return history.preemptions()["root.b"]["containers"]

    lose(7)
    wait_until_served(adapter.start(), 7, "queue_preempted_containers", "root.b")
    lose(9)
    wait_for(booked, equals(2))
    adapter.stop()
    lose(10)  # This one is for the next poll to book.

    for _ in range(2):
        row = backfill(history).preemptions()["root.b"]
        assert (row["containers"], row["mb"], row["estimated"]) == (9, 18 * GB, True)

    adapter.start()
    wait_for(booked, equals(10))
    # It has lost no more when it ends.
    yarn.list_application(5, "b", start=hour(6), end=int(time.time()) + 1, tasks=10)
    rows = backfill(history).preemptions()
    assert [rows[queue]["containers"] for queue in ["root.b", "root.c", "root"]] == [10, 4, 14]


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
