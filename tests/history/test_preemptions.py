"""Preemption totals outlive the adapter, and each preemption is booked once."""

import time

import pytest

from harness.history import DAY, HOUR, MONDAY, evenly, period, queue_csv
from harness.yarn import GB, wait_until_served
from rig.asking import wait_for_polls
from rig.waiting import equals, wait_for

CONTAINERS = "queue_preempted_containers"


def preempt(yarn, number, tasks, masters=0):
    now = int(time.time())
    yarn.list_application(
        number, "a", start=now - HOUR, end=now, running=True, tasks=tasks, masters=masters
    )


def settles_at(adapter, history, served, booked):
    wait_for_polls(adapter)
    wait_until_served(adapter, served, CONTAINERS)
    wait_for(lambda: history.preemptions()["root.a"]["containers"], equals(booked))


def test_what_the_first_poll_finds_is_a_baseline(yarn, adapter, history):
    preempt(yarn, 1, tasks=40)
    settles_at(adapter.start(), history, served=40, booked=0)

    preempt(yarn, 1, tasks=42, masters=1)

    settles_at(adapter, history, served=43, booked=3)
    rows = history.preemptions()
    for row in [rows["root.a"], rows["root"]]:
        assert (row["am_containers"], row["mb"], row["vcores"]) == (1, 6 * GB, 3)
        assert row["estimated"] is False
    assert rows["root.b"]["containers"] == 0


@pytest.mark.parametrize("gracefully", [True, False])
def test_a_restart_neither_loses_nor_doubles(yarn, adapter, history, gracefully):
    preempt(yarn, 1, tasks=10)
    settles_at(adapter.start(), history, served=10, booked=0)
    preempt(yarn, 2, tasks=5)
    settles_at(adapter, history, served=15, booked=5)
    if gracefully:
        adapter.process.terminate()
        assert adapter.process.exit_code() == 0
    yarn.evict(1)

    adapter.restart()
    settles_at(adapter, history, served=15, booked=5)

    adapter.stop()
    preempt(yarn, 2, tasks=7)
    settles_at(adapter.start(), history, served=17, booked=7)


def test_no_selectors_total_falls_when_a_leaf_gets_children(yarn, adapter, history):
    def served():
        selectors = ["", "queue=a", "queue!=b"]
        totals = [int(adapter.read(CONTAINERS, selector).values[0]) for selector in selectors]
        return [*totals, sum(map(int, adapter.read(CONTAINERS, "by=queue").values))]

    preempt(yarn, 1, tasks=0)
    settles_at(adapter.start(), history, served=0, booked=0)
    preempt(yarn, 1, tasks=5)
    settles_at(adapter, history, served=5, booked=5)

    child = {"queueName": "etl", "resourcesUsed": {"memory": 0, "vCores": 0}}
    yarn.describe("a", queues={"queue": [child]})
    wait_until_served(adapter, 0, CONTAINERS, "root.a.etl")
    assert served() == [5] * 4

    now = int(time.time())
    yarn.list_application(2, "etl", start=now - HOUR, end=now, running=True, tasks=2)
    settles_at(adapter, history, served=7, booked=7)
    adapter.restart()
    settles_at(adapter, history, served=7, booked=7)
    assert served() == [7] * 4
    leaves = adapter.read(CONTAINERS, "queue=a,by=queue").values_by("queue")
    assert leaves == {"root.a.etl": "2", "root.a.former-leaf": "5"}
    outside_b = history.preemptions("-l", "queue!=b").values()
    assert sum(row["containers"] for row in outside_b) == 7


def test_in_csv_the_first_total_and_any_fall_are_baselines(history):
    totals = evenly([100, 103, 103, 2, 6], step=HOUR)
    history.load(queue_csv(totals, metric=CONTAINERS))

    row = history.preemptions(*period(MONDAY, 5 * HOUR), "--step", "1h")["root.a"]

    assert [point["containers"] for point in row["series"]] == [0, 3, 0, 0, 4]
    assert (row["containers"], row["mb"]) == (7, None)


def test_a_day_without_data_is_unknown_rather_than_free_of_preemptions(history):
    history.load(queue_csv(evenly([5] * 24, step=HOUR), metric=CONTAINERS))

    row = history.preemptions(*period(MONDAY, 2 * DAY))["root.a"]

    assert [point["containers"] for point in row["series"]] == [0, None]
    assert row["coverage"] == 50


def test_an_import_that_fills_an_outage_moves_its_preemptions_and_adds_none(history):
    totals = evenly([0, 10, 30, 35], step=DAY)
    history.load(queue_csv([totals[0], totals[-1]], metric=CONTAINERS), "--max-gap", "1d")

    history.load(queue_csv(totals, metric=CONTAINERS, partition="default"))

    row = history.preemptions(*period(MONDAY, 4 * DAY))["root.a"]
    assert [point["containers"] for point in row["series"]] == [0, 10, 20, 5]
