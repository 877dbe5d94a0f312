"""Hadoop's simple authentication, with anonymous requests refused."""

import pytest

from hadoop.asking import config, get_values
from hadoop.resource_manager import TENTH, ResourceManager
from hadoop.settings import web_authentication
from rig.asking import refusal as get_refusal
from rig.waiting import equals, wait_for


@pytest.fixture(scope="module")
def manager(release, tmp_path_factory):
    settings = web_authentication("simple")
    with ResourceManager(release, tmp_path_factory.mktemp("simple"), settings) as running:
        running.add_nodes()
        running.command("submit", "bob", "b", 4, *TENTH)
        yield running


def test_a_user_name_opens_rest_and_jmx(manager, new_adapter):
    adapter = new_adapter(config(manager.url, auth={"username": "alice"}))

    wait_for(lambda: get_values(adapter, "queue_usage"), equals(["40"]))
    wait_for(lambda: get_values(adapter, "queue_apps_running"), equals(["1"]))
    assert get_values(adapter, "queue_preempted_containers") == ["0"]


def test_without_one_the_error_says_what_to_set(manager, new_adapter):
    refusal = get_refusal(new_adapter(config(manager.url)), "queue_usage")

    assert "401" in refusal
    assert "auth" in refusal
