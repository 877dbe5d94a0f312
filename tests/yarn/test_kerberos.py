"""SPNEGO with a real KDC, against Hadoop's own filter on a standby and an active."""

import pytest

from hadoop.asking import config, get_values, wait_for_poll
from hadoop.kdc import Kdc, missing_programs
from hadoop.pair import standby_pair
from hadoop.resource_manager import PATHS, TENTH
from hadoop.settings import web_authentication
from rig.asking import refusal as get_refusal
from rig.waiting import equals, wait_for


@pytest.fixture(scope="module")
def kdc(release, tmp_path_factory):
    if missing := missing_programs():
        pytest.skip(f"{', '.join(missing)} not found: scripts/test.sh --all installs them")
    with Kdc(tmp_path_factory.mktemp("kdc")) as running:
        yield running


@pytest.fixture(scope="module")
def pair(release, kdc, tmp_path_factory):
    service = kdc.add_principal("HTTP/localhost")
    settings = web_authentication("kerberos", **{f"kerberos.{k}": v for k, v in service.items()})
    properties = {"java.security.krb5.conf": kdc.config}
    with standby_pair(release, tmp_path_factory.mktemp("pair"), settings, properties) as managers:
        _standby, active = managers
        active.command("activate")
        active.add_nodes()
        active.command("submit", "bob", "b", 4, *TENTH)
        yield managers


@pytest.fixture
def adapter_with(kdc, pair, new_adapter):
    urls = [f"http://localhost:{each.client.port}" for each in pair]
    return lambda **keys: new_adapter(
        config(*urls, **keys), environment={"KRB5_CONFIG": kdc.config}
    )


def test_a_keytab_opens_rest_and_jmx(kdc, pair, adapter_with):
    adapter = adapter_with(auth={"kerberos": kdc.add_principal("reader")})

    assert [each.get(PATHS["jmx"]).status for each in pair] == [401, 401]
    wait_for(lambda: get_values(adapter, "queue_usage"), equals(["40"]))
    wait_for(lambda: get_values(adapter, "queue_apps_running"), equals(["1"]))


def test_a_server_goes_on_polling(kdc, adapter_with):
    adapter = adapter_with(auth={"kerberos": kdc.add_principal("server")}).start()

    wait_for(lambda: adapter.read("queue_usage").values, equals(["40"]))
    wait_for_poll(adapter)
    assert "failed" not in adapter.process.log


def test_without_credentials_the_error_asks_for_kerberos(adapter_with):
    refusal = get_refusal(adapter_with(), "queue_usage")

    assert "401" in refusal
    assert "kerberos" in refusal.lower()


def test_an_outdated_keytab_gives_an_error_that_names_the_principal(kdc, adapter_with):
    credentials = kdc.add_principal("outdated")
    kdc.change_key("outdated")

    refusal = get_refusal(adapter_with(auth={"kerberos": credentials}), "queue_usage")

    assert credentials["principal"] in refusal
