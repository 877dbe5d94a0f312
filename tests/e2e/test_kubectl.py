"""`kubectl get METRIC` and `kubectl explain`, with the real kubectl."""

import json
import re

import pytest
import yaml

from rig import REPOSITORY, manifests
from rig.adapter import YARN_SOURCE, Adapter
from rig.metrics import DISCOVERY, DUTY_CYCLE, GROUP, MEMORY_USAGE, NODE_DUTY_CYCLE, VERSION
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.project import container_series, node_series
from rig.waiting import contains, equals, wait_for

GRID_SOURCE = {
    "name": "grid",
    "type": "gridengine",
    "directory": str(REPOSITORY / "examples/gridengine/dumps"),
    "maxAge": "3650d",
}


@pytest.fixture(scope="module")
def shop(cluster):
    return Namespace(cluster, "shop")


@pytest.fixture(scope="module")
def lab(cluster):
    return Namespace(cluster, "lab")


@pytest.fixture(scope="module", autouse=True)
def adapter(cluster, node, shop, lab, tmp_path_factory):
    with Monitoring() as monitoring:
        project = monitoring.project
        # As text, 100 would sort before 31 and 9 after it.
        shop.deploy_gpus(project, "web", [31, 100, 9], kind="StatefulSet")
        lab.deploy_gpus(project, "training", [97], kind="StatefulSet")
        project.hold(container_series("web-0", shop.name, "memory_used"), 12)
        project.hold(container_series("web-0", shop.name, "memory_total"), 16)
        project.hold(node_series(node, "GPU-a"), 12)
        config = {"sources": [*monitoring.config()["sources"], YARN_SOURCE, GRID_SOURCE]}
        with Adapter(tmp_path_factory.mktemp("kubectl"), config, cluster.adapter_kubeconfig) as it:
            cluster.register(it)
            wait_for(lambda: shop.read().values + lab.read().values, equals(["47", "97"]))
            wait_for(lambda: shop.read("queue_usage", "by=source").values, lambda it: len(it) == 2)
            wait_for(lambda: cluster.kubectl("get", DUTY_CYCLE, "-A").returncode, equals(0))
            yield it


@pytest.fixture(scope="module")
def get(cluster, shop):
    def stdout(*arguments):
        result = cluster.kubectl("get", "-n", shop.name, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return stdout


@pytest.fixture(scope="module")
def dotless_metrics(cluster, adapter):
    names = [resource["name"] for resource in cluster.api.get(DISCOVERY).json["resources"]]
    return [name for name in names if "." not in name]


def table(text):
    """Each column's cells, by its heading."""
    header, *rows = text.splitlines()
    starts = [match.start() for match in re.finditer(r"\S+", header)]
    spans = zip(starts, [*starts[1:], None], strict=True)
    return {header[a:b].strip(): [row[a:b].strip() for row in rows] for a, b in spans}


@pytest.mark.parametrize(
    ("metric", "heading", "value"),
    [
        (DUTY_CYCLE, "PERCENT", "47"),
        (MEMORY_USAGE, "PERCENT", "75"),
        (NODE_DUTY_CYCLE, "PERCENT", "12"),
        ("queue_usage_of_partition", "PERCENT", "100"),
        ("queue_preempted_containers", "VALUE", "4"),
    ],
)
def test_table(get, metric, heading, value):
    columns = table(get(metric))

    assert list(columns) == ["NAME", heading, "AGE"]
    assert columns[heading] == [value]
    assert re.fullmatch(r"\d+s", columns["AGE"][0])


def test_every_metric_shows_its_own_answer(cluster, shop, dotless_metrics):
    for metric in dotless_metrics:
        raw = shop.read(metric)
        kubectl = cluster.kubectl("get", metric, "-n", shop.name, "--no-headers")

        if raw.status == 200:
            assert [row.split()[1] for row in kubectl.stdout.splitlines()] == raw.values, metric
        else:
            assert raw.refusal(raw.status) in kubectl.stderr, metric


def test_kubectl_confuses_no_metric_with_another(get, shop, dotless_metrics):
    """Equal values would hide it, and kubectl reads the wrong one of two that share a kind."""
    answered = [metric for metric in dotless_metrics if shop.read(metric).status == 200]

    items = json.loads(get(",".join(answered), "-o", "json"))["items"]

    # Two sources have the first, and the shop has no model server and no Kueue.
    lacking = re.compile("^inference_|^queue_.*_(gpus|workloads)$")
    unanswered = {"queue_usage", *filter(lacking.search, dotless_metrics)}
    assert set(dotless_metrics) - set(answered) == unanswered
    answered.remove("hpa_status")  # With no HPA it has no item.
    assert [item["metricName"] for item in items] == answered


def test_selector(get):
    columns = table(get(DUTY_CYCLE, "-l", "by=pod,pod!=web-1"))

    assert (columns["NAME"], columns["PERCENT"]) == (["web-0", "web-2"], ["31", "9"])


def test_rows_have_names_of_their_own(get):
    names = table(get("queue_usage", "-l", "source=saved,by in (queue,resource)"))["NAME"]

    assert len(set(names)) == len(names) == 6


def test_wide_adds_the_labels_and_the_time(get):
    columns = table(get("queue_preempted_containers", "-l", "by=queue", "-o", "wide"))

    assert columns["QUEUE"] == ["root.a", "root.b", "root.c"]
    assert columns["SOURCE"] == ["saved"] * 3
    assert columns["VALUE"] == ["3", "0", "1"]
    assert all(re.fullmatch(r"[\d-]+T[\d:]+Z", time) for time in columns["MEASURED"])


def test_show_labels(get):
    columns = table(get(DUTY_CYCLE, "-l", "pod=web-1", "--show-labels"))

    assert "pod=web-1" in columns["LABELS"][0].split(",")


def test_yaml(get):
    items = yaml.safe_load(get(DUTY_CYCLE, "-l", "by=pod", "-o", "yaml"))["items"]

    assert [item["value"] for item in items] == ["31", "100", "9"]
    assert {item["apiVersion"] for item in items} == {f"{GROUP}/{VERSION}"}


def test_jsonpath(get):
    assert get(DUTY_CYCLE, "-o", "jsonpath={.items[0].value}") == "47"


def test_sort_by(get):
    columns = table(get(DUTY_CYCLE, "-l", "by=pod", "--sort-by", ".value"))

    assert columns["PERCENT"] == ["9", "31", "100"]


def test_error_is_printed_with_its_fix(cluster, shop):
    result = cluster.kubectl("get", DUTY_CYCLE, "-n", shop.name, "-l", "pod=missing")

    assert result.returncode == 1
    assert "web-0, web-1, web-2" in result.stderr


def test_asking_for_a_name_is_told_to_use_a_selector(cluster, shop):
    result = cluster.kubectl("get", DUTY_CYCLE, "web-0", "-n", shop.name)

    assert result.returncode == 1
    assert re.search(r"selector|-l ", result.stderr), result.stderr


def test_get_all_leaves_metrics_out(get):
    assert GROUP not in get("all")


class TestAllNamespaces:
    def test_each_namespace_has_its_own_answer(self, get, shop, lab):
        columns = table(get(DUTY_CYCLE, "-A"))

        rows = list(zip(columns["NAMESPACE"], columns["PERCENT"], strict=True))
        assert rows == [(lab.name, "97"), (shop.name, "47")]

    def test_selector_may_match_in_only_some(self, get, lab):
        columns = table(get(DUTY_CYCLE, "-A", "-l", "statefulset=training"))

        assert columns["NAMESPACE"] == [lab.name]

    def test_cluster_wide_metric_has_one_row(self, get):
        assert table(get("queue_usage", "-A", "-l", "source=saved"))["PERCENT"] == ["100"]

    def test_get_agrees(self, adapter, cluster):
        flags = ["-A", "-o", "json", "--kubeconfig", cluster.adapter_kubeconfig]

        items = json.loads(adapter.get(DUTY_CYCLE, *flags).stdout)["items"]

        assert [item["value"] for item in items] == ["97", "47"]

    def test_needs_a_cluster_wide_list(self, cluster, shop):
        role, binding = manifests.metrics_reader("carol", {"kind": "User", "name": "carol"})
        shop.create(role)
        shop.create(binding)

        def as_carol(*scope):
            return cluster.kubectl("get", DUTY_CYCLE, "--as", "carol", *scope)

        wait_for(lambda: as_carol("-n", shop.name).stdout, contains("47"))
        assert "Forbidden" in as_carol("-A").stderr

        binding["roleRef"]["kind"] = "ClusterRole"
        cluster.api.create(role | {"kind": "ClusterRole"})
        cluster.api.create(binding | {"kind": "ClusterRoleBinding"})
        wait_for(lambda: as_carol("-A").stdout, contains("97"))


@pytest.mark.parametrize(
    ("topic", "mentions"),
    [
        (DUTY_CYCLE, ["GPUs", "busy", "value", "metricLabels"]),
        ("queue_pending_mb", ["Memory asked for"]),
        (f"{DUTY_CYCLE}.timestamp", ["measured"]),
    ],
)
def test_explain(cluster, topic, mentions):
    def unmentioned():
        text = " ".join(cluster.kubectl("explain", topic).stdout.split())
        return [word for word in mentions if word not in text]

    wait_for(unmentioned, equals([]))
