"""A pod that is too busy to answer, under the real controller. The scenarios run side by side."""

import json

import pytest

from inference.tenant import TARGET, Tenant
from keda.scaler import Scaler, logged_port, require_grpcurl
from rig.control_plane import DOWNSCALE_STABILIZATION, HPA_SYNC_PERIOD
from rig.model_server import REQUESTS, ModelServer, vllm_page
from rig.scenarios import begin, selected
from rig.waiting import at_least, equals, stays, wait_for

HPA_TYPES = {
    "External-AverageValue": {},
    "External-Value": {"target_type": "Value"},
    "Pods": {"metric_type": "Pods"},
    "Object": {"metric_type": "Object"},
}


def settle(tenant, **options):
    """Three pods at their target. Returns their servers, and a function that reads the count."""
    chat = tenant.serve("chat", [TARGET] * 3)
    tenant.want(chat, behavior=None, **options)
    wait_for(lambda: tenant.hpa_status("chat")["state"], equals("ok"))
    return chat.servers, lambda: tenant.fetch(chat.manifest)["spec"]["replicas"]


def reason(reply):
    assert reply.status == 503, reply
    causes = json.loads(reply.text).get("details", {}).get("causes", [{}])
    return causes[0].get("reason")


def never_shrinks(tenant, _adapter, **options):
    (busy, *others), replicas = settle(tenant, **options)

    busy.behaviour = ModelServer.hang
    for server in others:
        server.page = vllm_page(1)

    wait_for(lambda: "chat-0" not in tenant.counts())  # Its last sample has passed maxAge.
    stays(replicas, 3, DOWNSCALE_STABILIZATION + 2 * HPA_SYNC_PERIOD)
    wait_for(
        lambda: tenant.hpa_status("chat"),
        lambda status: status["state"] == "blind" and "chat-0" in status["why"],
    )

    # Any other failure counts as the target, which makes a load of 12.
    busy.behaviour = ModelServer.hang_up
    assert wait_for(replicas, lambda count: count != 3) == 2


def still_grows(tenant, _adapter, **options):
    (busy, *others), replicas = settle(tenant, **options)
    busy.behaviour = ModelServer.hang
    wait_for(lambda: "chat-0" not in tenant.counts())

    for server in others:
        server.page = vllm_page(4 * TARGET)

    wait_for(replicas, at_least(4))


def all_pods_time_out(tenant, _adapter):
    servers, replicas = settle(tenant)

    for server in servers:
        server.behaviour = ModelServer.hang

    wait_for(lambda: reason(tenant.read(REQUESTS)), equals("ServerNotAnswering"))
    wait_for(lambda: tenant.hpa_status("chat")["state"], equals("blind"))
    assert replicas() == 3
    servers[0].behaviour = ModelServer.answer
    wait_for(lambda: tenant.read(REQUESTS).values)


def sum_of_another_workload_is_withheld(tenant, _adapter):
    chat = tenant.serve("chat", [3, 4])
    tenant.want(tenant.serve("router", [0]), selector={"statefulset": "chat"})

    def ask():
        return tenant.read(REQUESTS, "statefulset=chat")

    wait_for(lambda: ask().values, equals(["7"]))

    chat.servers[1].behaviour = ModelServer.hang

    wait_for(tenant.counts, equals({"chat-0": 3}))
    wait_for(lambda: reason(ask()), equals("ServerNotAnswering"))
    chat.servers[1].behaviour = ModelServer.answer
    wait_for(lambda: ask().values, equals(["7"]))


def keda_waits_and_does_not_fall_back(tenant, adapter):
    chat = tenant.serve("chat", [TARGET + 5] * 2)
    scaler = Scaler(logged_port(adapter.process))
    trigger = scaler.trigger(tenant.want_by_keda(chat), "chat", tenant.name)
    wait_for(trigger.value, equals(2 * TARGET + 10))

    for server in chat.servers:
        server.behaviour = ModelServer.hang

    wait_for(lambda: tenant.read(REQUESTS, "by=pod").refusal(503))
    assert [each["metricValueFloat"] for each in trigger.metrics()] in ([], [2 * TARGET])
    assert trigger.is_active()


SCENARIOS = [
    pytest.param(scenario, options, id=f"{scenario.__name__}-{name}")
    for scenario in [never_shrinks, still_grows]
    for name, options in HPA_TYPES.items()
] + [
    pytest.param(scenario, {}, id=scenario.__name__)
    for scenario in [
        all_pods_time_out,
        sum_of_another_workload_is_withheld,
        keda_waits_and_does_not_fall_back,
    ]
]


@pytest.fixture(scope="module")
def outcomes(request, cluster, adapter):
    def play(scenario, options):
        with Tenant(cluster, scenario.__name__) as tenant:
            scenario(tenant, adapter, **options)

    return {
        (case["scenario"], str(case["options"])): begin(play, case["scenario"], case["options"])
        for case in selected(request)
    }


@pytest.mark.parametrize(("scenario", "options"), SCENARIOS)
def test_time_out(outcomes, scenario, options):
    if scenario is keda_waits_and_does_not_fall_back:
        require_grpcurl()
    outcomes[scenario, str(options)].result()
