"""A real standby and a real failover."""

import pytest

from hadoop import scenarios
from hadoop.asking import config, get_values
from hadoop.pair import standby_pair
from hadoop.preemptions import reported_by, served_by
from hadoop.resource_manager import PATHS
from hadoop.settings import PREEMPTION
from rig.asking import refusal as get_refusal
from rig.loopback import dead_address
from rig.waiting import equals, wait_for


@pytest.fixture(scope="module")
def running_pair(release, tmp_path_factory):
    with standby_pair(release, tmp_path_factory.mktemp("pair"), PREEMPTION) as managers:
        yield managers


@pytest.fixture
def pair(running_pair):
    """Both are standbys, with no live application to recover."""
    yield running_pair
    for manager in running_pair:
        if manager.get("/ws/v1/cluster/info").json["clusterInfo"]["haState"] == "ACTIVE":
            manager.finish_all()
            manager.command("standby")


def activate(manager):
    manager.command("activate")
    manager.add_nodes()


def test_two_standbys_give_an_error_that_names_them(pair, new_adapter):
    refusal = get_refusal(new_adapter(config(*(each.url for each in pair))), "queue_usage")

    assert "standby" in refusal.lower()
    assert all(each.url in refusal for each in pair)


def test_a_dead_address_and_a_standby_listed_first_are_passed_over(pair, new_adapter):
    standby, active = pair
    activate(active)
    active.submit("b", 4)
    adapter = new_adapter(config(f"http://{dead_address()}", standby.url, active.url))

    assert standby.get(PATHS["scheduler"]).status == 307
    assert get_values(adapter, "queue_usage") == ["40"]
    wait_for(lambda: get_values(adapter, "queue_apps_running"), equals(["1"]))


def test_after_a_failover_usage_is_the_new_actives_and_totals_go_on(pair, new_adapter):
    new, old = pair
    activate(old)
    adapter = new_adapter(config(new.url, old.url)).start()
    borrower, claimant = scenarios.preempt_containers(old)
    old.finish(claimant)
    totals = served_by(adapter)
    assert totals == reported_by(old.applications())
    assert totals["queue_preempted_containers", "root.a"] >= 3

    old.command("standby")
    wait_for(lambda: "standby" in adapter.process.log.lower())
    assert adapter.read("queue_usage").values == ["50"]  # The last good figure, not a standby's 0.

    activate(new)
    assert served_by(adapter) == totals

    new.command("retry", borrower)
    new.wait_until_holding(borrower, 8)
    new.submit("c", 1)
    new.submit("b", 3)
    new.wait_until_holding(borrower, 6)
    since = reported_by([new.application(borrower)])
    assert since["queue_preempted_containers", "root.a"] >= 2
    assert served_by(adapter) == totals + since
    assert adapter.read("queue_usage").values == ["100"]
