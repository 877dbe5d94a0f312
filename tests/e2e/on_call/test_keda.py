"""An HPA that KEDA made, where KEDA holds the external group and the adapter the custom one."""

import json

from keda import objects
from keda.scaler import Scaler, logged_port, require_grpcurl
from keda.stand_in import Keda
from on_call.staging import REPLICAS
from on_call.terminal import output
from rig.metrics import DUTY_CYCLE, custom_discovery
from rig.waiting import equals, wait_for

HPA = "keda-hpa-web"
OTHER_SCALER = {"type": "external", "metadata": {"scalerAddress": "other:9090", "metric": "lag"}}


def test_it_has_a_row_an_event_and_an_explanation(
    cluster, self_registering, terminal, new_workload, tmp_path
):
    require_grpcurl()
    objects.define(cluster.api, "ScaledObject")
    [adapter] = self_registering("custom", "--keda-port", 0)
    workload = new_workload()
    namespace, where = workload.namespace, ["-n", workload.namespace.name]

    def states():
        return {row["NAME"]: row["STATE"] for row in terminal.table(*where)}

    with Keda(cluster, Scaler(logged_port(adapter.process)), tmp_path / "keda") as keda:
        namespace.deploy("foreign", 0)
        foreign = namespace.create(objects.scaled_object("foreign", OTHER_SCALER))
        namespace.create(objects.owned_hpa(foreign, [("lag", 50)]))
        ours = objects.scaled_object("web", objects.trigger(DUTY_CYCLE), maxReplicaCount=REPLICAS)
        ours["spec"]["scaleTargetRef"]["kind"] = "StatefulSet"
        workload.hpa = keda.create(namespace, ours)
        wait_for(states, equals({HPA: "ok"}))

        workload.report(100)

        wait_for(states, equals({HPA: "at-max"}))
        path = f"{custom_discovery()}/namespaces/{namespace.name}/hpa_status"
        assert [item["metricLabels"]["hpa"] for item in cluster.api.get(path).items] == [HPA]
        assert [event["reason"] for event in wait_for(workload.events)] == ["AtMax"]

        explained = terminal.explained(HPA, namespace)["explanation"]["hpa"]
        assert (explained["measured"], explained["wantedReplicas"]) == (100, 4)
        pasted = terminal.paste(terminal.check(namespace).only("at-max")["fix"])
        assert "at-max" in pasted[f"usage-adapter explain {HPA} -n {namespace.name}"]

        flags = [*where, "--kubeconfig", cluster.admin_kubeconfig, "--explain", "-o", "json"]
        polled = json.loads(output(adapter.get(DUTY_CYCLE, "--hpa", HPA, *flags)))
        assert polled["explanation"]["hpa"] == explained
