"""Requests that no HPA makes, which get plain measurements."""

import time

import pytest

from rig import manifests
from rig.asking import warnings
from rig.exporter import GPU_UTIL
from rig.kube_api import parse_time
from rig.metrics import (
    CUSTOM_GROUP,
    DUTY_CYCLE,
    GOOGLE_DUTY_CYCLE,
    NODE_DUTY_CYCLE,
    custom_discovery,
    custom_path,
)
from rig.project import node_series
from rig.waiting import equals, wait_for

pytestmark = pytest.mark.usefixtures("registered")

WEB = {"web-0": "30", "web-1": "50"}


@pytest.mark.parametrize(
    ("version", "naming"),
    [
        ("v1beta2", {"metric": {"name": DUTY_CYCLE, "selector": None}}),
        ("v1beta1", {"metricName": DUTY_CYCLE, "selector": None}),
    ],
)
def test_each_version_has_its_own_fields(team, version, naming):
    body = team.read_custom("pods/web-0", version=version).json
    [item] = body.pop("items")

    api_version = f"{CUSTOM_GROUP}/{version}"
    assert body == {"kind": "MetricValueList", "apiVersion": api_version, "metadata": {}}
    assert parse_time(item.pop("timestamp")) == pytest.approx(time.time(), abs=30)
    pod = {"kind": "Pod", "namespace": team.name, "name": "web-0", "apiVersion": "v1"}
    assert item == {"describedObject": pod, "value": "30", **naming}


@pytest.mark.parametrize("metric", [DUTY_CYCLE, GOOGLE_DUTY_CYCLE, GPU_UTIL])
def test_each_live_pod_that_reports_has_the_mean_of_its_gpus(team, metric):
    reply = team.read_custom(metric=metric, labels="app=web")

    assert reply.values_by_object == WEB
    assert {item["metric"]["name"] for item in reply.items} == {metric}
    assert not warnings(reply)


def test_metric_selector_picks_among_a_pods_series(team):
    reply = team.read_custom(labels="app in (web,batch)", selector="gpu=GPU-second")

    assert reply.values_by_object == {"web-1": "60"}


@pytest.mark.parametrize(
    ("objects", "kind", "api_version", "value"),
    [
        ("pods/web-1", "Pod", "v1", "50"),
        ("statefulsets.apps/web", "StatefulSet", "apps/v1", "40"),
        ("deployments.apps/batch", "Deployment", "apps/v1", "100"),
        ("services/front", "Service", "v1", "40"),
        ("metrics", "Namespace", "v1", "60"),
    ],
)
def test_object_has_the_mean_of_its_pods(team, objects, kind, api_version, value):
    [item] = team.read_custom(objects).items

    name = objects.partition("/")[2] or team.name
    described = {"kind": kind, "apiVersion": api_version, "name": name}
    assert described.items() <= item["describedObject"].items()
    assert item["value"] == value


def test_service_is_followed_as_it_changes(team):
    service = team.create(manifests.service("moving", {"app": "web"}))
    wait_for(lambda: team.read_custom("services/moving").values, equals(["40"]))

    team.update(service, selector={"app": "batch"})

    wait_for(lambda: team.read_custom("services/moving").values, equals(["100"]))


def test_nodes_have_the_mean_of_their_gpus(cluster, google, team):
    def read(objects, **options):
        path = custom_path(objects, NODE_DUTY_CYCLE, **{"namespace": None} | options)
        return cluster.api.get(path).values_by_object

    for node, duty_cycle in [("big", 20), ("big", 60), ("small", 5)]:
        google.project.hold(node_series(node, f"GPU-{duty_cycle}"), duty_cycle)

    with cluster.node("big", "1", {"pool": "training"}), cluster.node("small", "2"):
        wait_for(lambda: read("nodes/*"), equals({"big": "40", "small": "5"}))
        wait_for(lambda: read("nodes/*", labels="pool=training"), equals({"big": "40"}))
        assert read("nodes/small") == {"small": "5"}
        # An HPA that describes a Node puts its own namespace in the path.
        assert read("nodes/small", namespace=team.name) == {"small": "5"}


def test_explanation_lists_the_gpus_that_counted(team):
    reply = team.read_custom("services/front", explain=True)

    assert reply.values == ["40"]
    assert sorted(row["value"] for row in reply.explanation["counted"]) == [30, 40, 60]


@pytest.mark.parametrize(
    ("rest", "status", "cause"),
    [
        ("pods/*/no_such_metric", 404, "no_such_metric"),
        (f"pods/*/{NODE_DUTY_CYCLE}", 404, NODE_DUTY_CYCLE),
        (f"pods/web-2/{DUTY_CYCLE}", 404, "web-2"),
        (f"pods/web-3/{DUTY_CYCLE}", 404, "web-3"),
        (f"deployments.apps/web/{DUTY_CYCLE}", 404, "web"),
        (f"services/missing/{DUTY_CYCLE}", 404, "missing"),
        (f"configmaps/web/{DUTY_CYCLE}", 404, "configmaps"),
        ("pods/web-0", 404, "METRIC"),
        (f"pods/web-0/{DUTY_CYCLE}/more", 404, "METRIC"),
        (f"pods/*/{DUTY_CYCLE}?labelSelector=app+in+(web", 400, "labelSelector"),
        (f"pods/*/{DUTY_CYCLE}?metricLabelSelector=gpu+in+(a", 400, "closing bracket"),
        (f"pods/*/{DUTY_CYCLE}?metricLabelSelector=colour%3Dred", 400, "colour"),
    ],
)
def test_mistake_gets_a_status_that_names_it(cluster, team, rest, status, cause):
    reply = cluster.api.get(f"{custom_discovery()}/namespaces/{team.name}/{rest}")

    assert cause in reply.refusal(status)
