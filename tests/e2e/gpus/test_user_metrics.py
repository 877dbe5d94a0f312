"""Metrics that the config defines with a Cloud Monitoring filter. tests/prometheus has PromQL."""

import math
import time

import pytest
import yaml

from rig import REPOSITORY
from rig.asking import items, refusal, value, values_by
from rig.kube_api import parse_time
from rig.metrics import DISCOVERY, DUTY_CYCLE
from rig.project import THIS_CLUSTER, backlog_series, container_series, labelled_series
from rig.waiting import contains, equals, wait_for

FOLDER = REPOSITORY / "examples/custom-metrics"
EXAMPLE = yaml.safe_load((FOLDER / "config.yaml").read_text())
HPAS = sorted({*FOLDER.iterdir()} - {FOLDER / "config.yaml"})
TYPE, NAME = "custom.googleapis.com/it", "custom_it"
METRIC = {"name": NAME, "source": "gke", "filter": f'metric.type = "{TYPE}"', "unit": "count"}


def series(**labels):
    return labelled_series(TYPE, metric=labels)


def pod_series(pod, namespace="default", /, **labels):
    resource = THIS_CLUSTER | {"namespace_name": namespace, "pod_name": pod}
    return labelled_series(TYPE, "k8s_pod", resource, labels)


@pytest.fixture
def hold(monitoring):
    return monitoring.project.hold


@pytest.fixture
def config(monitoring):
    return lambda **metric: monitoring.config(maxAge="5m") | {"metrics": [METRIC | metric]}


@pytest.fixture
def defining(new_adapter, config):
    return lambda **metric: new_adapter(config(**metric))


@pytest.mark.parametrize(("backlog", "fullness"), [(0, "0"), (335, "34"), (4500, "100")])
def test_pubsub_example(new_adapter, monitoring, hold, backlog, fullness):
    hold(backlog_series("jobs"), backlog)
    hold(backlog_series("other"), 77)
    metrics = [metric for metric in EXAMPLE["metrics"] if metric["source"] == "gke"]
    adapter = new_adapter(monitoring.config() | {"metrics": metrics})

    assert value(adapter, "custom_pubsub_backlog", "subscription_id=jobs") == str(backlog)
    assert value(adapter, "custom_pubsub_fullness", namespace="any") == fullness


@pytest.mark.parametrize("file", HPAS, ids=lambda file: file.name)
def test_example_hpa_names_a_metric_of_the_example_config(new_adapter, file):
    result = new_adapter({}).run("check", "-f", file, "--config", FOLDER / "config.yaml")

    [metric] = yaml.safe_load(file.read_text())["spec"]["metrics"]
    assert metric["external"]["metric"]["name"] in [each["name"] for each in EXAMPLE["metrics"]]
    assert result.returncode == 0, result.stdout + result.stderr


def test_counts_are_summed_and_percentages_averaged(defining, hold):
    hold(series(shard="a"), 33)
    hold(series(shard="b"), 34)

    assert value(defining(), NAME) == "67"
    assert value(defining(), NAME, "reduce=mean") == "33500m"
    assert value(defining(unit="percent"), NAME) == "34"
    assert "sum" in refusal(defining(unit="percent"), NAME, "reduce=sum")


def test_capacity_applies_to_the_sum_of_the_selected_series(defining, hold):
    hold(series(shard="a"), 30)
    hold(series(shard="b"), 50)
    adapter = defining(capacity=200)

    assert value(adapter, NAME) == "40"
    assert values_by(adapter, "shard", NAME) == {"a": "15", "b": "25"}


def test_capacity_of_a_per_pod_metric_is_each_pods(defining, hold):
    hold(pod_series("light", engine="0"), 1)
    hold(pod_series("light", engine="1"), 1)
    hold(pod_series("swamped"), 50)
    adapter = defining(capacity=10, perPod=True)

    assert values_by(adapter, "pod", NAME) == {"light": "20", "swamped": "100"}
    assert value(adapter, NAME) == "60"


def test_impossible_values_are_never_served(defining, hold):
    """https://github.com/kubernetes-sigs/prometheus-adapter/pull/252"""
    for impossible in [math.nan, math.inf, -math.inf, -1.0]:
        hold(series(shard=str(impossible)), impossible)
    assert refusal(defining(), NAME)

    hold(series(shard="good"), 2.5)
    assert value(defining(), NAME) == "2500m"


def test_labels_are_selector_keys(defining, hold):
    hold(series(shard="a"), 3)
    adapter = defining()

    assert value(adapter, NAME.upper(), "shard in (a,b),source=gke") == "3"
    assert "shard" in refusal(adapter, NAME, "shrad=a")
    assert refusal(adapter, NAME, "shard=b")


def test_a_series_with_a_namespace_is_served_only_there(defining, hold):
    hold(pod_series("ours"), 3)
    hold(pod_series("secret", "research"), 40)
    adapter = defining()

    assert value(adapter, NAME) == "3"
    assert value(adapter, NAME, namespace="research") == "40"
    assert "secret" not in refusal(adapter, NAME, "pod_name=missing")
    assert "research" not in refusal(adapter, NAME, namespace="other")
    assert "crossNamespaceReaders" in refusal(adapter, NAME, "namespace=research")


def test_a_metric_label_moves_a_series_only_out_of_a_trusted_namespace(defining, hold):
    hold(pod_series("ours"), 3)
    hold(pod_series("theirs", "research", namespace="default"), 700)
    hold(pod_series("theirs", "research", exported_namespace="default"), 40)

    assert value(defining(), NAME) == "3"
    assert value(defining(), NAME, namespace="research") == "740"
    assert value(defining(trustedNamespaces=["research"]), NAME) == "743"


def test_a_per_pod_metric_leaves_out_other_clusters(defining, hold):
    """A StatefulSet's pods have the same names in every cluster of the project."""
    hold(pod_series("server-0"), 3)
    elsewhere = pod_series("server-0").resource_labels | {"cluster_name": "staging"}
    hold(labelled_series(TYPE, "k8s_pod", elsewhere), 500)

    assert value(defining(perPod=True), NAME) == "3"


def test_a_point_keeps_its_time_and_a_stale_one_is_not_served(defining, hold):
    hold(series(shard="late"), 3, age=150)
    hold(series(shard="stale"), 40, age=400)

    [item] = items(defining(), NAME)

    assert item["value"] == "3"
    assert parse_time(item["timestamp"]) <= time.time() - 150


def test_window(defining, monitoring):
    now = time.time()
    for age, count in {200: 100, 20: 2, 10: 5}.items():
        monitoring.project.record({series(): count}, at=now - age)

    assert value(defining(), NAME, "window=90s") == "3500m"


@pytest.mark.parametrize("kind", ["DELTA", "CUMULATIVE"])
def test_a_counter_is_read_as_a_rate_per_second(defining, monitoring, hold, kind):
    monitoring.project.describe(TYPE, kind)
    hold(series(), 90)

    assert value(defining(), NAME) == "1500m"


def test_it_is_listed_and_answered_from_memory(defining, monitoring, hold):
    hold(series(), 3)
    adapter = defining().start()
    wait_for(lambda: adapter.read(NAME).values, equals(["3"]))

    with monitoring.hanging():
        assert adapter.read(NAME).values == ["3"]
    assert NAME in [each["name"] for each in adapter.client().get(DISCOVERY).json["resources"]]


def test_a_missing_metric_type_is_named_and_costs_no_gpu_answer(defining, hold):
    hold(container_series("pod"), 34)
    adapter = defining()

    assert TYPE in refusal(adapter, NAME)
    assert value(adapter) == "34"


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"name": "waiting"}, "custom_"),
        ({"name": "custom_Waiting"}, "custom_"),
        ({"source": "gek"}, "gek"),
        ({"unit": "bytes"}, "ratio"),
        ({"query": "up"}, "query"),
        ({"filter": 'resource.type = "k8s_pod"'}, "metric.type"),
        ({"capacity": 0}, "capacity"),
        ({"capacity": 10, "unit": "percent"}, "capacity"),
        ({"perpod": True}, "perPod"),
    ],
    ids=str,
)
def test_a_mistake_in_a_definition_is_refused_with_its_line(defining, mistake, named):
    result = defining(**mistake).get(DUTY_CYCLE)

    assert result.returncode == 2
    assert named in result.stderr.partition("config.yaml:")[2]


def test_a_name_may_be_defined_once(new_adapter, monitoring):
    result = new_adapter(monitoring.config() | {"metrics": [METRIC, {**METRIC}]}).get(NAME)

    assert (result.returncode, NAME in result.stderr) == (2, True)


def test_a_per_pod_metric_binds_to_an_hpa(install, config, namespace, hold):
    usage = {"inference": [0.4, 0.61], "bystander": [1.0]}
    workloads = {name: namespace.deploy(name, len(ratios)) for name, ratios in usage.items()}
    for name, ratios in usage.items():
        for pod, ratio in zip(namespace.pods(name), ratios, strict=True):
            hold(pod_series(pod.name, namespace.name), ratio)
    hold(pod_series("deleted", namespace.name), 0.0)
    install(config(unit="ratio", perPod=True))
    wait_for(lambda: namespace.read(NAME).values, equals(["67"]))
    assert namespace.read(NAME, "deployment=inference").values == ["51"]

    namespace.autoscale(workloads["inference"], metric=NAME)
    wait_for(lambda: namespace.read(NAME).values, equals(["51", "51"]))

    namespace.stop_autoscaling()
    namespace.autoscale(workloads["inference"], metric=NAME, target="500m")
    wait_for(lambda: namespace.read(NAME).refusal(400), contains("1 to 100"))
