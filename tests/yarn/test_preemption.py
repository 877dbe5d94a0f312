"""Per-queue totals of real preemptions, which must neither fall nor count anything twice."""

import pytest

from hadoop import scenarios
from hadoop.asking import HISTORY, backfill, config, get_values, report_rows
from hadoop.preemptions import reported_by, served_by
from hadoop.resource_manager import PATHS, TENTH, ResourceManager
from hadoop.settings import PREEMPTION, RM, recovery
from rig.waiting import equals, wait_for

CONTAINERS = "queue_preempted_containers"
ENDED_APPLICATIONS_LISTED = 3


@pytest.fixture(scope="module")
def preempting_manager(release, tmp_path_factory):
    directory = tmp_path_factory.mktemp("preempting")
    settings = PREEMPTION | recovery(directory / "state")
    settings[f"{RM}.max-completed-applications"] = ENDED_APPLICATIONS_LISTED
    with ResourceManager(release, directory, settings) as running:
        running.add_nodes()
        yield running


@pytest.fixture
def manager(preempting_manager):
    """It lists no application that has been preempted."""
    yield preempting_manager
    preempting_manager.finish_all()
    evict_ended_applications(preempting_manager)


@pytest.fixture
def adapter(manager, new_adapter):
    return new_adapter(config(manager.url))


def evict_ended_applications(manager):
    for _ in range(ENDED_APPLICATIONS_LISTED):
        manager.finish(manager.submit("b", 1))
    wait_for(lambda: reported_by(manager.applications()).total(), equals(0))


def preempt_from_a(manager, adapter):
    """Returns the applications in a and in b, and the totals that the adapter then serves."""
    borrower, claimant = scenarios.preempt_containers(manager)
    totals = served_by(adapter)
    assert totals == reported_by(manager.applications())
    assert totals[CONTAINERS, "root.a"] >= 3
    return borrower, claimant, totals


def test_get_counts_what_live_and_ended_applications_already_show(manager, adapter):
    scenarios.preempted(manager)
    own = reported_by(manager.applications())

    assert own["queue_preempted_am_containers", "root.c"] >= 1
    assert own[CONTAINERS, "root.a"] >= 3
    for (metric, queue), total in own.items():
        assert get_values(adapter, metric, f"queue={queue}") == [str(total)], (metric, queue)


def test_backfill_books_what_a_running_application_lost_before_the_first_poll(manager, new_adapter):
    manager.finish(manager.submit("b", 1))  # Nothing is estimated before the oldest finish.
    scenarios.preempt_containers(manager)
    adapter = new_adapter(config(manager.url) | HISTORY).start()
    lost = served_by(adapter)[CONTAINERS, "root.a"]

    def booked():
        [row] = report_rows(adapter, "preemptions", "-l", "queue=a")
        return row["containers"], row["estimated"]

    wait_for(booked, equals((0, False)))
    backfill(adapter)
    backfill(adapter)

    assert lost >= 3 and booked() == (lost, True)


def test_a_master_that_is_preempted_and_killed_while_serving_is_counted(manager, adapter):
    assert served_by(adapter.start()).total() == 0

    scenarios.preempt_master(manager)

    totals = served_by(adapter)
    assert totals == reported_by(manager.applications())
    assert totals[CONTAINERS, "root.c"] == totals["queue_preempted_am_containers", "root.c"] >= 1


def test_totals_stay_when_an_application_finishes_and_is_evicted(manager, adapter):
    borrower, _, totals = preempt_from_a(manager, adapter.start())

    manager.finish(borrower)
    assert served_by(adapter) == totals

    evict_ended_applications(manager)
    assert manager.get(f"{PATHS['apps']}/{borrower}").status == 404
    assert served_by(adapter) == totals


def test_a_moved_application_charges_its_new_queue_only_for_what_follows(manager, adapter):
    borrower, _, totals = preempt_from_a(manager, adapter.start())

    manager.command("move", borrower, "c")
    wait_for(lambda: manager.application(borrower)["queue"].endswith("c"))
    assert served_by(adapter) == totals

    manager.submit("a", 3)
    manager.wait_until_holding(borrower, 2)
    later = served_by(adapter)
    own = reported_by(manager.applications())
    assert later[CONTAINERS, "root"] == own[CONTAINERS, "root"]
    assert later[CONTAINERS, "root.a"] == totals[CONTAINERS, "root.a"]
    assert later[CONTAINERS, "root.c"] == own[CONTAINERS, "root"] - totals[CONTAINERS, "root"] >= 3


def test_totals_stay_and_go_on_when_the_resource_manager_restarts(manager, adapter):
    scenarios.preempt_master(manager)  # A restart keeps this count, and forgets the others.
    served_by(adapter.start())
    borrower, claimant, totals = preempt_from_a(manager, adapter)
    manager.finish(claimant)

    manager.stop()
    manager.start()
    manager.add_nodes()
    assert manager.application(borrower)["preemptedResourceMB"] == 0
    assert served_by(adapter) == totals

    manager.command("retry", borrower)
    manager.wait_until_holding(borrower, 8)
    manager.submit("b", 5)
    manager.wait_until_holding(borrower, 5)
    since = reported_by([manager.application(borrower)])
    assert since["queue_preempted_mb", "root.a"] >= 3 * TENTH.mb
    assert served_by(adapter) == totals + since
