"""A cluster in which Google's adapter already has the APIService."""

import json

import pytest

from rig import manifests
from rig.waiting import contains, wait_for
from stage import NAME, docs
from stage.other_adapter import ANSWER, TAKEN
from stage.site import API_SERVICE, CUSTOM_API_SERVICES, SECRETS

# The chart and the adapter offer the same ways out.
CHOICES = [
    "apiService.create=false",
    "keda.enabled=true",
    "docs/migrating.md",
    "passthrough.prefixes",
]
THEIR_METRIC = "pubsub.googleapis.com|subscription|num_undelivered_messages"
CUSTOM_API_SERVICE = CUSTOM_API_SERVICES["v1beta1"]


@pytest.fixture
def owner(site, other_adapter):
    """Gives the other adapter both groups, and returns its external APIService."""
    other_adapter.register(API_SERVICE, *CUSTOM_API_SERVICES.values())
    return without_status(site, API_SERVICE)


def wait_until_the_owner_answers(site):
    wait_for(lambda: site.read().text, contains(ANSWER))


def without_status(site, path):
    """Any write, even of the same values, would show in managedFields."""
    found = site.api.get(path).json
    metadata = found["metadata"]
    writers = [each for each in metadata["managedFields"] if "subresource" not in each]
    return found["spec"], metadata | {"resourceVersion": None, "managedFields": writers}


def test_helm_stops_and_its_commands_hand_the_group_over_and_back(site, owner, namespace):
    workload = manifests.workload("worker", 0)
    namespace.create(manifests.hpa(workload, metric=THEIR_METRIC))
    namespace.create(manifests.hpa(manifests.workload("on-cpu", 0), metrics=None))
    custom = without_status(site, CUSTOM_API_SERVICE)
    install = site.with_values(docs.block("Install", "helm install"))

    refused = site.shell(install)

    assert refused.returncode == 1
    assert TAKEN in refused.stderr
    assert [each for each in CHOICES if each not in refused.stderr] == []
    assert site.run(f"helm list --namespace {NAME} --short") == ""
    assert without_status(site, API_SERVICE) == owner
    list_affected, hand_over, hand_back = docs.commands_in(refused.stderr)
    assert docs.block("Handing it over", hand_over, docs.MIGRATION_GUIDE)
    assert [hand_back] == docs.blocks("Handing it back", docs.MIGRATION_GUIDE)

    _, *affected = site.run(list_affected).splitlines()
    assert [line.split() for line in affected] == [[namespace.name, "worker", THEIR_METRIC]]

    site.run(hand_over)
    site.run(install)
    site.wait_until_serving()
    assert site.shell(hand_over).returncode == 1, "a repeat must not overwrite the saved one"

    site.run(hand_back)
    wait_until_the_owner_answers(site)
    wait_for(lambda: not any(each.process.running for each in site.node.started))
    assert site.api.get(API_SERVICE).json["spec"] == owner[0]
    assert without_status(site, CUSTOM_API_SERVICE) == custom


def test_helm_installs_beside_the_owner_without_the_api_service(site, owner):
    site.install(apiService={"create": False}, replicaCount=1)
    site.wait_for_rollout()

    assert site.helm_test()[0] == 0
    site.run(docs.block("Uninstall", "helm uninstall"))
    assert without_status(site, API_SERVICE) == owner


@pytest.mark.parametrize("way", ["template", "kustomize"])
def test_applying_and_deleting_rendered_objects_leaves_the_owner_untouched(site, owner, way):
    if way == "template":
        command = f"helm template {NAME} charts/usage-adapter --namespace {NAME} --skip-tests"
        render = site.with_values(f"{command} --set image.repository=$IMAGE")
    else:
        site.overlay(docs.blocks("Without Helm")[0])
        render = "kubectl kustomize my-adapter"

    site.run(f"{render} | kubectl apply -f -")

    for container in site.wait_for_rollout():
        container.process.wait_for(lambda: TAKEN in container.process.log)  # noqa: B023
        assert [each for each in CHOICES if each not in container.process.log] == []
    assert without_status(site, API_SERVICE) == owner

    # The selector spares the namespace, whose deletion is slow and is tested elsewhere.
    site.run(f"{render} | kubectl delete -f - --selector app.kubernetes.io/instance={NAME}")
    site.wait_until_gone(f"{SECRETS}/{NAME}-tls")
    assert without_status(site, API_SERVICE) == owner


def test_uninstalling_spares_an_api_service_that_was_pointed_elsewhere(site, owner):
    site.api.delete(API_SERVICE)
    site.install(replicaCount=1, tls={"lifetime": "60s"})  # A short one makes it look often.
    site.wait_until_serving()

    site.api.patch(API_SERVICE, {"spec": owner[0] | {"caBundle": None}})

    wait_for(lambda: not site.api.get(API_SERVICE).json["metadata"].get("ownerReferences"))
    site.run(docs.block("Uninstall", "helm uninstall"))
    site.wait_until_gone(f"{SECRETS}/{NAME}-tls")
    assert site.api.get(API_SERVICE).json["spec"] == owner[0]


@pytest.mark.parametrize("way", ["replace", "uninstall"])
def test_googles_manifest_cannot_be_applied_over_ours_but_has_two_ways_back(
    site, other_adapter, owner, way
):
    (site.directory / "google.json").write_text(json.dumps(other_adapter.manifest(API_SERVICE)))
    uninstall = docs.block("Uninstall", "helm uninstall")
    site.api.delete(API_SERVICE)
    site.install(replicaCount=1, tls={"lifetime": "60s"})
    (container,) = site.wait_until_serving()

    for flags in ["", "--server-side --force-conflicts"]:
        refused = site.shell(f"kubectl apply {flags} -f google.json")
        assert "may not be true if caBundle is present" in refused.stderr
    site.wait_until_serving()

    if way == "replace":
        site.run("kubectl replace -f google.json")
        container.process.wait_for(lambda: TAKEN in container.process.log)
        wait_until_the_owner_answers(site)
        site.run(uninstall)
    else:
        site.run(uninstall)
        site.run("kubectl delete -f google.json --ignore-not-found")
        site.run("kubectl apply -f google.json")

    site.wait_until_gone(f"{SECRETS}/{NAME}-tls")
    wait_until_the_owner_answers(site)
    assert site.api.get(API_SERVICE).json["spec"] == owner[0]
