"""Hadoop's simple authentication. Anonymous requests are refused, and lists filtered by user."""

import pytest

from hadoop.asking import HISTORY, backfill, config, get_values, get_with_warnings
from hadoop.release import OLDEST
from hadoop.resource_manager import ResourceManager
from hadoop.settings import ACLS, ADMINISTRATOR, LIST_FILTER, web_authentication
from rig.asking import refusal as get_refusal
from rig.waiting import equals, wait_for

CONTAINERS = "queue_preempted_containers"
FILTER = "filter-entity-list-by-user"


@pytest.fixture(scope="module")
def manager(release, tmp_path_factory):
    settings = web_authentication("simple") | ACLS | LIST_FILTER
    with ResourceManager(release, tmp_path_factory.mktemp("simple"), settings) as running:
        running.add_nodes()
        running.submit("b", 3, user="bob")
        running.submit("c", 1, user="carol")
        yield running


@pytest.fixture
def adapter_of(manager, new_adapter):
    return lambda user: new_adapter(config(manager.url, auth={"username": user}) | HISTORY)


def test_a_user_name_opens_rest_and_jmx(adapter_of):
    adapter = adapter_of(ADMINISTRATOR)

    wait_for(lambda: get_values(adapter, "queue_usage"), equals(["40"]))
    wait_for(lambda: get_values(adapter, "queue_apps_running"), equals(["2"]))
    assert get_with_warnings(adapter, CONTAINERS) == ("0", "")


def test_without_one_the_error_says_what_to_set(manager, new_adapter):
    refusal = get_refusal(new_adapter(config(manager.url)), "queue_usage")

    assert "401" in refusal
    assert "auth" in refusal


def test_a_user_who_is_shown_no_application_gets_no_preemption_total(manager, adapter_of):
    adapter = adapter_of("alice")

    assert get_values(adapter, "queue_usage") == ["40"]
    if manager.version == OLDEST:  # It has no filter, and ACLs hide no preemption.
        assert get_with_warnings(adapter, CONTAINERS) == ("0", "")
    else:
        refusal = get_refusal(adapter, CONTAINERS)
        assert FILTER in refusal and "auth.username" in refusal


def test_a_user_who_is_shown_only_some_is_warned_and_cannot_backfill(manager, adapter_of):
    adapter = adapter_of("bob")

    value, warnings = get_with_warnings(adapter, CONTAINERS)

    assert value == "0"
    if manager.version == OLDEST:
        assert warnings == ""
    else:
        assert FILTER in warnings and "2 unfinished applications, but only 1" in warnings
        assert FILTER in backfill(adapter, code=1)
