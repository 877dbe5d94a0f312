"""A real ResourceManager behind a gateway with a private CA and basic auth."""

import pytest

from hadoop.asking import config, get_values
from hadoop.knox import PASSWORD, USER, Knox
from rig.asking import refusal as get_refusal


@pytest.fixture
def knox(manager, tmp_path):
    with Knox(manager, tmp_path / "knox") as running:
        yield running


@pytest.fixture
def adapter_with(knox, new_adapter, tmp_path):
    def create(password=PASSWORD, trusting=True):
        password_file = tmp_path / "password"
        password_file.write_text(f"{password}\n")
        keys = {"auth": {"username": USER, "passwordFile": str(password_file)}}
        if trusting:
            keys["tls"] = {"caFile": str(knox.authority.certificate)}
        return new_adapter(config(knox.url, **keys))

    return create


def test_serves_what_rest_has_and_explains_the_rest(manager, adapter_with):
    manager.submit("b", 4)
    adapter = adapter_with()

    assert get_values(adapter, "queue_usage") == ["40"]
    assert get_values(adapter, "queue_allocated_vcores", "partition=default") == ["4"]
    assert get_values(adapter, "queue_preempted_containers") == ["0"]
    assert "/jmx" in get_refusal(adapter, "queue_apps_submitted")


def test_a_wrong_password_gives_an_error_that_does_not_show_it(knox, adapter_with):
    refusal = get_refusal(adapter_with(password="battery staple"), "queue_usage")

    assert "401" in refusal
    assert knox.url in refusal
    assert "battery" not in refusal


def test_a_private_ca_is_not_trusted_unless_configured(knox, adapter_with):
    refusal = get_refusal(adapter_with(trusting=False), "queue_usage")

    assert "certificate" in refusal
    assert knox.url in refusal
