"""One workload, as each interface shows it."""

import pytest

from inference.tenant import TARGET, Tenant
from keda.scaler import Scaler, failure_of, logged_port, require_grpcurl
from on_call.terminal import Terminal, output
from rig.model_server import KV_CACHE, REQUESTS, WAITING, vllm_page
from rig.waiting import contains, equals, wait_for


@pytest.fixture(scope="module")
def shop(cluster, adapter):
    """Its two pods have 8 and 12 requests in flight, so their HPA is at its target."""
    with Tenant(cluster, "shop") as shop:
        chat = shop.serve("chat", [0, 0])
        chat.servers[0].page = vllm_page(8, 0, 0.3)
        chat.servers[1].page = vllm_page(9, 3, 0.5)
        shop.want(chat, behavior=None)
        wait_for(lambda: shop.hpa_status("chat").get("measured"), equals(str(TARGET)))
        yield shop


@pytest.fixture
def terminal(cluster, new_adapter):
    return Terminal(cluster, new_adapter, cluster.admin_kubeconfig)


@pytest.mark.parametrize(
    ("metric", "heading", "values"),
    [
        (REQUESTS, "VALUE", ["8", "12"]),
        (WAITING, "VALUE", ["0", "3"]),
        (KV_CACHE, "PERCENT", ["30", "50"]),
    ],
)
def test_table(shop, terminal, metric, heading, values):
    printed = output(terminal.kubectl("get", metric, "-n", shop.name, "-l", "by=pod"))

    header, *rows = (line.split() for line in printed.splitlines())
    assert [row[header.index(heading)] for row in rows] == values
    assert all(f"chat-{number}" in " ".join(row) for number, row in enumerate(rows))


def test_pods_and_objects(shop):
    assert shop.read_custom(metric=WAITING).values_by_object == {"chat-0": "0", "chat-1": "3"}
    assert shop.read_custom("statefulsets.apps/chat", REQUESTS).values == ["20"]
    assert shop.read_custom("statefulsets.apps/chat", KV_CACHE).values == ["40"]


def test_explanation_has_each_pods_figure(shop):
    counted = shop.explain(REQUESTS, "by=pod").explanation["counted"]

    assert {row["labels"]["pod"]: row["value"] for row in counted} == {"chat-0": 8, "chat-1": 12}
    assert {row["source"] for row in counted} == {"models"}


def test_hpa_status_and_explain(shop, terminal):
    [row] = wait_for(lambda: terminal.table("-n", shop.name), lambda rows: rows[0]["STATE"] == "ok")
    hpa = wait_for(lambda: terminal.explained("chat", shop)["explanation"].get("hpa"))

    assert (row["METRIC"], row["MEASURED"], row["WANTED"]) == (REQUESTS, "10", "2")
    assert (hpa["measured"], hpa["wantedReplicas"], hpa["desiredReplicas"]) == (10, 2, 2)


def test_hpa_shows_the_flag_that_its_server_lacks(adapter, tenant):
    chat = tenant.serve("chat", [1])
    chat.servers[0].status = 501

    hpa = tenant.want(chat)

    wait_for(lambda: tenant.hpa_status("chat")["why"], contains("--metrics"))
    assert tenant.hpa_status("chat")["state"] == "blind"
    wait_for(lambda: tenant.scaling_active(hpa)["message"], contains("--metrics"))


def test_kedas_calls(adapter, tenant, tmp_path):
    require_grpcurl()
    chat = tenant.serve("chat", [12, 18])
    scaler = Scaler(logged_port(adapter.process))
    trigger = scaler.trigger(tenant.want_by_keda(chat), "chat", tenant.name)

    wait_for(trigger.value, equals(30))
    spec = trigger.spec()
    assert (spec["metricName"], spec["targetSizeFloat"]) == ("inference-requests", TARGET)
    assert trigger.is_active()
    with trigger.stream(tmp_path / "stream.log") as stream:
        wait_for(stream.states, equals([True]))

    for server in chat.servers:
        server.status = 501
    wait_for(lambda: tenant.read(REQUESTS, "by=pod").refusal(503))
    assert "--metrics" in failure_of(trigger.metrics).message
