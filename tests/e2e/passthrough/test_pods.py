"""The pod metrics that Google's adapter serves in custom.metrics.k8s.io."""

import pytest

from passthrough.names import passthrough_config, piped
from rig.adapter import Adapter
from rig.namespace import Namespace
from rig.project import CLUSTER, LOCATION, THIS_CLUSTER, Distribution, labelled_series
from rig.waiting import contains, equals, wait_for

PROMETHEUS_TYPE = "prometheus.googleapis.com/Queue_Size/gauge"


@pytest.fixture(scope="module")
def team(cluster, google, tmp_path_factory):
    team = Namespace(cluster)
    team.deploy("web", 3, kind="StatefulSet")
    team.deploy("batch", 1, kind="StatefulSet")
    directory, config = tmp_path_factory.mktemp("pod-metrics"), passthrough_config(google)
    with (
        Adapter(directory, config, cluster.adapter_kubeconfig) as adapter,
        cluster.custom_group(adapter),
    ):
        yield team


def series(metric_type, resource_type, namespace, pod, labels=(), **place):
    """`labels` are the metric's. `place` overrides the resource's `location` or `cluster`."""
    location, cluster = place.get("location", LOCATION), place.get("cluster", CLUSTER)
    if resource_type == "prometheus_target":
        resource = {"location": location, "cluster": cluster, "namespace": namespace}
        return labelled_series(metric_type, resource_type, resource, {"pod": pod, **dict(labels)})
    resource = THIS_CLUSTER | {"location": location, "cluster_name": cluster}
    resource |= {"namespace_name": namespace, "pod_name": pod}
    return labelled_series(metric_type, resource_type, resource, labels)


@pytest.fixture
def hold(google, team, metric):
    def hold_value(pod, value, resource_type="k8s_pod", **labels):
        google.project.hold(series(metric, resource_type, team.name, pod, labels), value)

    return hold_value


@pytest.fixture
def ask(team, metric):
    return lambda **options: team.read_custom(metric=piped(metric), **options)


@pytest.mark.parametrize(
    ("name", "metric_type", "resource_type"),
    [
        ("sessions", "custom.googleapis.com/sessions", "k8s_pod"),
        ("custom.googleapis.com|http|open", "custom.googleapis.com/http/open", "k8s_pod"),
        ("threads", "custom.googleapis.com/threads", "k8s_container"),
        (piped(PROMETHEUS_TYPE), PROMETHEUS_TYPE, "prometheus_target"),
    ],
)
def test_only_selected_live_pods_of_this_cluster_are_listed(
    google, team, name, metric_type, resource_type
):
    def hold(pod, value, namespace=team.name, **place):
        google.project.hold(series(metric_type, resource_type, namespace, pod, **place), value)

    hold("web-0", 3.0)
    hold("web-1", 0.25)
    hold("batch-0", 100.0)
    hold("web-9", 100.0)
    hold("web-0", 100.0, "elsewhere")
    hold("web-0", 100.0, cluster="staging")
    hold("web-0", 100.0, location="europe-west4")

    reply = team.read_custom(metric=name, labels="app=web")

    assert reply.values_by_object == {"web-0": "3", "web-1": "250m"}
    assert {item["metric"]["name"] for item in reply.items} == {name}


def test_containers_are_not_asked_for_when_pods_report(google, metric, hold, ask):
    hold("web-0", 3)
    hold("web-0", 100, "k8s_container")

    assert ask().values_by_object == {"web-0": "3"}
    [call] = google.calls_for(metric)
    assert 'resource.type = "k8s_pod"' in call.filter


def test_one_query_serves_every_workload_of_a_namespace(google, team, metric, hold, ask):
    hold("web-0", 3)
    hold("batch-0", 7)

    assert ask(labels="app=web").values_by_object == {"web-0": "3"}
    assert ask(labels="app=batch").values_by_object == {"batch-0": "7"}
    assert team.read_custom("pods/batch-0", piped(metric)).values == ["7"]
    [call] = google.calls_for(metric)
    assert f'resource.labels.namespace_name = "{team.name}"' in call.filter


def test_series_of_a_pod_are_added_but_its_gpus_are_averaged(hold, ask):
    hold("web-0", 50, route="chat")
    hold("web-0", 70, route="search")
    for pod, label in [("web-1", "accelerator_id"), ("web-2", "UUID")]:
        hold(pod, 50, **{label: "GPU-a"})
        hold(pod, 70, **{label: "GPU-b"})

    assert ask().values_by_object == {"web-0": "120", "web-1": "60", "web-2": "60"}
    assert ask(selector="metric.labels.route=chat").values_by_object == {"web-0": "50"}


def test_reducer_applies_to_each_pod(google, metric, hold, ask):
    hold("web-0", Distribution([1, 2]), route="chat")
    hold("web-0", Distribution([3, 4, 5]), route="search")
    hold("web-1", Distribution([10, 20, 30]))

    reply = ask(selector="reducer=REDUCE_PERCENTILE_50")

    assert reply.values_by_object == {"web-0": "3", "web-1": "20"}
    [call] = google.calls_for(metric)
    assert "resource.labels.pod_name" in call.aggregation.group_by


@pytest.mark.parametrize("key", ["resource.labels.namespace_name", "resource.labels.project_id"])
def test_selector_cannot_move_the_query(google, metric, hold, ask, key):
    hold("web-0", 3)

    assert key in ask(selector=f"{key}=elsewhere").refusal(400)
    assert not google.calls_for(metric)


def test_name_outside_the_prefixes_is_refused(google, team):
    reply = team.read_custom(metric="kubernetes.io|pod|volume|used_bytes")

    assert "passthrough.prefixes" in reply.refusal(403)
    assert not google.calls_for("used_bytes")


@pytest.mark.usefixtures("team")
def test_pods_hpa_that_was_written_for_googles_adapter_scales(google, namespace):
    workload = namespace.deploy("worker", 2)
    for pod in [*(pod.name for pod in namespace.pods("worker")), "vanished"]:
        reported = series("custom.googleapis.com/jobs", "k8s_pod", namespace.name, pod)
        google.project.hold(reported, 100 if pod == "vanished" else 15)

    hpa = namespace.autoscale(workload, metric_type="Pods", metric="jobs", target=10)

    wait_for(lambda: namespace.fetch(hpa)["status"].get("currentReplicas"), equals(3))
    described = wait_for(lambda: namespace.describe(hpa), contains(" 15 / 10\n"))
    assert "3 current / 3 desired" in described
