"""apiService.custom: alone, with the external group, and where another adapter has a version."""

import json

from rig.metrics import DUTY_CYCLE
from rig.waiting import contains, stays, wait_for
from stage import NAME, docs
from stage.other_adapter import TAKEN
from stage.render import output
from stage.site import API_SERVICE, CUSTOM_API_SERVICES, CUSTOM_GROUP, SECRETS
from test_taken_group import without_status

ALONE = {"create": False, "custom": True}
BOTH = {"create": True, "custom": True}
V1BETA1, V1BETA2 = CUSTOM_API_SERVICES.values()
UNINSTALL = docs.block("Uninstall", "helm uninstall")


def pods_hpa(namespace, monitoring, metric=DUTY_CYCLE, percent=50, **spec):
    """Makes an HPA with a `Pods` metric and a target of 50, for two pods at `percent`."""
    workload = namespace.deploy_gpus(monitoring.project, "inference", [percent] * 2)
    pods = {"metric": {"name": metric}, "target": {"type": "AverageValue", "averageValue": "50"}}
    return namespace.autoscale(workload, metrics=[{"type": "Pods", "pods": pods}], **spec)


def wait_until_it_reads(namespace, hpa):
    wait_for(lambda: " ".join(namespace.describe(hpa).split()), contains("on pods: 50 / 50 "), 90)


def test_it_installs_alone_beside_the_owner_of_the_external_group(
    site, other_adapter, namespace, monitoring
):
    other_adapter.register(API_SERVICE)
    theirs = without_status(site, API_SERVICE)
    hpa = pods_hpa(namespace, monitoring)

    notes = site.install(apiService=ALONE, replicaCount=1)

    (container,) = site.wait_until_serving_custom()
    wait_until_it_reads(namespace, hpa)
    discover, check, _ = docs.commands_in(notes)
    assert f"pods/{DUTY_CYCLE}" in site.run(discover)
    report = json.loads(output(site.exec(f"{check.strip()} -o json")))
    assert report["findings"] == []
    code, log = site.helm_test()
    assert code == 0 and "No problems found" in log, log
    assert "forbidden" not in container.process.log and TAKEN not in container.process.log

    site.run(UNINSTALL)
    for path in [V1BETA1, V1BETA2, f"{SECRETS}/{NAME}-tls"]:
        site.wait_until_gone(path)
    assert without_status(site, API_SERVICE) == theirs


def test_both_groups_share_a_certificate_and_one_can_be_switched_off(site):
    site.install(apiService=BOTH)

    site.wait_until_serving()
    site.wait_until_serving_custom()
    specs = [site.api.get(path).json["spec"] for path in [API_SERVICE, V1BETA1, V1BETA2]]
    assert len({each["caBundle"] for each in specs}) == 1
    assert site.api.get(f"/apis/{CUSTOM_GROUP}").json["preferredVersion"]["version"] == "v1beta2"
    assert site.helm_test()[0] == 0

    site.install(replicaCount=1)

    for path in [V1BETA1, V1BETA2]:
        site.wait_until_gone(path)
    site.wait_until_serving()


def test_helm_stops_if_another_has_either_version_and_tells_a_leftover(site, other_adapter):
    install = site.with_values(docs.block("Install", "helm install"), apiService=BOTH)

    def refusal():
        refused = site.shell(install)
        assert refused.returncode == 1
        assert site.run(f"helm list --namespace {NAME} --short") == ""
        return refused.stderr

    other_adapter.register(V1BETA1)
    message = refusal()
    assert f"v1beta1.{CUSTOM_GROUP} {TAKEN}" in message and "apiService.custom=false" in message
    assert "leftover" not in message and "apiService.create" not in message

    site.api.delete(V1BETA1)
    other_adapter.register(API_SERVICE)
    other_adapter.leave_behind(V1BETA2)
    external, _, custom = refusal().partition(f"The APIService v1beta2.{CUSTOM_GROUP}")
    assert TAKEN in external and "leftover" not in external
    assert "(ServiceNotFound), so it looks like a leftover" in custom
    assert f"`kubectl delete apiservice v1beta2.{CUSTOM_GROUP}`" in custom


def test_the_adapter_registers_neither_version_until_a_leftover_is_deleted(site, other_adapter):
    other_adapter.leave_behind(V1BETA1)
    leftover = without_status(site, V1BETA1)
    command = f"helm template {NAME} charts/usage-adapter --namespace {NAME} --skip-tests"
    # A short lifetime makes it look often.
    values = {"apiService": BOTH, "replicaCount": 1, "tls": {"lifetime": "60s"}}
    render = site.with_values(f"{command} --set image.repository=$IMAGE", **values)

    site.run(f"{render} | kubectl apply -f -")

    (container,) = site.wait_until_serving()
    log = wait_for(lambda: container.process.log, contains("leftover"))
    assert f"v1beta1.{CUSTOM_GROUP}" in log and "custom-metrics/gone" in log
    stays(lambda: site.api.get(V1BETA2).status, 404, seconds=3)
    assert without_status(site, V1BETA1) == leftover

    site.api.delete(V1BETA1)
    site.wait_until_serving_custom()
