"""Each way of docs/migrating.md, there and back, with the page's own commands."""

import json
import re

import pytest
import yaml

from keda import objects
from keda.stand_in import Keda
from rig.kube_api import object_path
from rig.metrics import GOOGLE_DUTY_CYCLE
from rig.project import backlog_series
from rig.waiting import equals, wait_for
from stage import docs
from stage.other_adapter import ANSWER, SERVICE
from stage.site import API_SERVICE, CUSTOM_API_SERVICES
from test_custom_group import pods_hpa, wait_until_it_reads
from test_taken_group import (
    CUSTOM_API_SERVICE,
    THEIR_METRIC,
    owner,  # noqa: F401
    wait_until_the_owner_answers,
    without_status,
)

GUIDE = docs.MIGRATION_GUIDE
CHECK = docs.block("Install", "kubectl exec")


def served(site, check, hpa):
    result = site.exec(check)
    assert result.returncode == 0, result.stdout + result.stderr
    return re.search(rf"^# {hpa} +\S+ +(yes|no) ", result.stdout, re.M)[1]


def test_googles_adapter_is_replaced_and_restored(site, owner, namespace, monitoring):  # noqa: F811
    steps = docs.blocks("Replacing Google's adapter", GUIDE)
    install, list_hpas, _, config, allow, compare = steps
    (hand_over,) = docs.blocks("Handing it over", GUIDE)
    read_raw, read_in_pod = compare.splitlines()
    monitoring.project.hold(backlog_series("jobs"), 7)
    namespace.autoscale(namespace.deploy("worker", 0), metric=THEIR_METRIC)
    custom = without_status(site, CUSTOM_API_SERVICE)
    assert SERVICE["name"] in site.run(re.search(r"```sh\n(.*)", GUIDE)[1])

    site.run(site.with_values(install, replicaCount=1))
    site.wait_for_rollout()
    assert served(site, list_hpas, f"{namespace.name}/worker") == "no"

    allowing = site.values["config"] | {"passthrough": yaml.safe_load(config)["passthrough"]}
    (site.directory / "config.yaml").write_text(yaml.safe_dump(allowing))
    site.run(allow)
    site.wait_for_rollout()
    assert served(site, list_hpas, f"{namespace.name}/worker") == "yes"
    assert site.run(read_raw) == ANSWER
    wait_for(lambda: "7" in site.exec(read_in_pod).stdout.split())

    site.run(hand_over)
    site.wait_until_serving()
    wait_for(lambda: [i["value"] for i in json.loads(site.run(read_raw))["items"]], equals(["7"]))
    wait_for(lambda: served(site, CHECK, f"{namespace.name}/worker"), equals("yes"))

    site.run(docs.block("Handing it back", "helm uninstall", GUIDE))
    wait_until_the_owner_answers(site)
    assert site.api.get(API_SERVICE).json["spec"] == owner[0]
    assert without_status(site, CUSTOM_API_SERVICE) == custom


@pytest.mark.parametrize(
    ("versions", "metric", "keeps_external"),
    [
        pytest.param(["v1beta1"], "DCGM_FI_DEV_GPU_UTIL", False, id="prometheus-adapter"),
        pytest.param(["v1beta1", "v1beta2"], GOOGLE_DUTY_CYCLE, True, id="google"),
    ],
)
def test_the_custom_group_is_taken_over_and_given_back(
    site, other_adapter, namespace, monitoring, versions, metric, keeps_external
):
    install = docs.block("Replacing Google's adapter", "helm install", GUIDE)
    list_hpas = docs.block("Replacing Google's adapter", "kubectl exec", GUIDE)
    (hand_over,) = docs.blocks("Taking over the custom group", GUIDE)
    theirs = [CUSTOM_API_SERVICES[version] for version in versions]
    other_adapter.register(*theirs)
    before = [site.api.get(path).json["spec"] for path in theirs]
    hpa = pods_hpa(namespace, monitoring, metric)
    if keeps_external:
        site.install(replicaCount=1)
    else:
        site.run(site.with_values(install, replicaCount=1))
    site.wait_for_rollout()
    assert served(site, list_hpas, f"{namespace.name}/inference") == "yes"

    site.run(hand_over)
    site.wait_until_serving_custom()
    wait_until_it_reads(namespace, hpa)
    wait_for(lambda: served(site, CHECK, f"{namespace.name}/inference"), equals("yes"))
    assert site.shell(hand_over).returncode == 1, "a repeat must not overwrite the saved ones"

    site.run(docs.block("Giving the custom group back", "helm upgrade", GUIDE))
    other_adapter.wait_until_answering(*theirs)
    if keeps_external:
        site.wait_until_serving()
    left = [site.api.get(path) for path in CUSTOM_API_SERVICES.values()]
    assert [each.json["spec"] for each in left if each.status != 404] == before


def test_scaled_object_is_changed_and_restored(site, tmp_path):
    triggers, change = docs.blocks("Running under KEDA", GUIDE)
    (site.directory / "triggers.yaml").write_text(triggers)
    theirs = {"type": "prometheus", "metadata": {"query": 'sum(load{app="a b"})', "threshold": "5"}}
    manifest = objects.scaled_object("inference", theirs)
    manifest["metadata"]["namespace"] = "default"
    del manifest["spec"]["minReplicaCount"]

    with Keda(site.cluster, None, tmp_path / "keda"):
        path = object_path(site.api.create(manifest))
        install = docs.block("Install", "helm install", docs.KEDA_GUIDE)
        site.run(site.with_values(install, replicaCount=1))
        site.wait_for_rollout()

        site.run(change)
        [trigger] = site.api.get(path).json["spec"]["triggers"]
        assert trigger["metadata"]["scalerAddress"] == objects.ADDRESS
        assert re.search(r"No problems found; .* 1 ScaledObject", site.exec(CHECK).stdout)
        assert site.shell(change).returncode == 1, "a repeat must not overwrite the saved one"

        site.run(docs.block("Back to the old triggers", "kubectl patch", GUIDE))
        assert site.api.get(path).json["spec"] == manifest["spec"]
