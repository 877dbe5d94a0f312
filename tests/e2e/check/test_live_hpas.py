"""What `check` says of HPAs that the real controller is running."""

import json
import re
import shlex

import pytest

from check.report import Report, wording
from faults.api_proxy import ApiProxy
from rig import manifests
from rig.adapter import YARN_SOURCE
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, MEMORY_USAGE
from rig.namespace import Namespace
from rig.project import container_series
from rig.waiting import contains, equals, wait_for

NO_GRACE = ["--grace", "1s"]
HOLD = {"scaleUp": {"selectPolicy": "Disabled"}, "scaleDown": {"selectPolicy": "Disabled"}}


@pytest.fixture(autouse=True)
def adapter(install, monitoring):
    return install({"sources": [*monitoring.config()["sources"], YARN_SOURCE]})


@pytest.fixture
def workload(namespace, deploy):
    deployment = deploy("inference", [48, 52])
    wait_for(lambda: namespace.read(selector="by=pod").values, lambda values: len(values) == 2)
    return deployment


@pytest.fixture
def finds(check_cluster):
    """Waits until `check` has this finding and no other."""
    return lambda finding_id, *flags: wait_for(lambda: check_cluster(*flags).only(finding_id))


def wait_until_active(namespace, hpa):
    wait_for(lambda: namespace.scaling_active(hpa)["status"], equals("True"))


def test_working_hpas_have_no_finding(adapter, namespace, workload, check_cluster):
    wait_until_active(namespace, namespace.autoscale(workload))
    queue = {"metric": "queue_usage", "target_type": "Value", "target": 70, "behavior": HOLD}
    wait_until_active(namespace, namespace.autoscale(namespace.deploy("nodemanager", 1), **queue))
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
    namespace.autoscale(namespace.deploy("web", 1), metrics=[{"type": "Resource", "resource": cpu}])

    assert check_cluster(*NO_GRACE).ids == []
    assert check_cluster(*NO_GRACE, "--config", adapter.config).ids == []


@pytest.mark.parametrize(
    ("finding_id", "options"),
    [
        ("bad-target", {"target": "500m"}),
        ("refused-selector", {"selector": {"model": "Tesla T4"}}),
        ("misspelt-metric", {"metric": "gpu_duty_cylce"}),
    ],
)
def test_printed_correction_repairs_the_live_hpa(
    cluster, program, namespace, workload, finds, check_cluster, finding_id, options
):
    hpa = namespace.autoscale(workload, behavior=HOLD, **options)
    assert "inference" in finds(finding_id)["subject"]

    printed = program.run("check", "--kubeconfig", cluster.admin_kubeconfig, "-n", namespace.name)
    applied = cluster.kubectl("apply", "-f", "-", stdin=printed.stdout)

    assert applied.returncode == 0, applied.stderr
    wait_until_active(namespace, hpa)
    wait_for(lambda: check_cluster().ids, equals([]))


def test_a_reducer_under_average_value_is_sound(namespace, deploy, check_cluster):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/454"""
    hpa = namespace.autoscale(deploy("inference", [52] * 5), selector={"reducer": "REDUCE_MEAN"})
    wait_for(lambda: namespace.describe(hpa), contains(" 52 / 50\n"))

    assert check_cluster().ids == []


@pytest.mark.parametrize("value", ["ml/serving", "x" * 64], ids=["slash", "long"])
def test_selector_that_never_reaches_the_adapter(namespace, workload, finds, value):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/317"""
    hpa = namespace.autoscale(workload, selector={"label.team": value})

    refusal = wait_for(lambda: namespace.scaling_active(hpa)["message"], contains("Invalid value"))

    assert "unable to fetch metrics" not in refusal
    assert "label.team" in wording(finds("refused-selector"))


def test_unknown_selector_key(namespace, workload, finds):
    namespace.autoscale(workload, selector={"deploymnet": "inference"})

    assert "deployment" in wording(finds("bad-selector"))


def test_selector_of_a_node_that_has_none_of_its_pods(namespace, workload, finds):
    namespace.autoscale(workload, selector={"node": "elsewhere"})

    assert "picks none of them" in wording(finds("request-fails"))


class TestSelectorOfOtherPods:
    def test_another_workload(self, namespace, workload, deploy, check_cluster):
        deploy("search", [90])
        hpa = namespace.autoscale(workload, selector={"deployment": "search"}, behavior=HOLD)
        wait_until_active(namespace, hpa)

        assert "search" in wording(check_cluster().only("other-workload"))

    def test_no_pod_at_all_is_not_hidden_by_a_new_one(
        self, program, namespace, deploy, check_cluster
    ):
        namespace.autoscale(deploy("inference", [50, None]), selector={"container": "sever"})
        wait_for(lambda: namespace.read().values)

        finding = check_cluster().only("request-fails")
        assert "sever" in wording(finding)
        # The command must lead to the cluster that was checked.
        [command] = re.findall("`usage-adapter (explain .*?)`", finding["fix"])
        assert "sever" in program.run(*shlex.split(command)).stdout


def test_gpu_memory(monitoring, namespace, workload, finds):
    for pod in namespace.pods("inference"):
        for metric, value in {"memory_used": 8, "memory_total": 16}.items():
            monitoring.project.hold(container_series(pod.name, namespace.name, metric), value)
    wait_until_active(namespace, namespace.autoscale(workload, metric=MEMORY_USAGE))

    assert finds("memory-metric")["severity"] == "warning"


def test_metric_of_another_adapter_is_an_error_where_we_own_the_api(namespace, workload, finds):
    namespace.autoscale(workload, metric="pubsub.googleapis.com|subscription|backlog_bytes")

    assert finds("unserved-metric")["severity"] == "error"


def test_metric_that_gke_serves_itself_is_left_to_it(namespace, workload, check_cluster):
    namespace.autoscale(workload, metric="autoscaling.gke.io|chat|queue_depth")

    report = check_cluster()

    [row] = json.loads(report.text)["metrics"]
    assert report.ids == [] and row["prefix"] == "" and "GKE" in row["note"]


def test_missing_workload(namespace, workload, finds):
    namespace.autoscale(manifests.workload("inferense", 1))

    assert "inferense" in finds("missing-workload")["problem"]


def test_pods_that_stay_pending(namespace, workload, finds, check_cluster):
    namespace.lifecycle.pending = float("inf")
    wait_until_active(namespace, namespace.autoscale(workload, minReplicas=3))

    finding = finds("pending-pods", *NO_GRACE)

    [pending] = [pod.name for pod in namespace.pods("inference") if not pod.started_at]
    assert pending in wording(finding)
    wait_for(lambda: check_cluster("--grace", "1h").ids, equals([]))


def test_pods_that_never_report(namespace, deploy, finds, check_cluster):
    workload = deploy("inference", [50, None], kind="StatefulSet")
    wait_until_active(namespace, namespace.autoscale(workload))

    finding = finds("silent-pods", *NO_GRACE)

    assert "inference-1" in wording(finding)
    assert "inference-0" not in wording(finding)
    assert check_cluster("--grace", "1h").ids == []


def test_queue_that_does_not_exist(namespace, workload, finds):
    options = {"metric": "queue_usage", "target_type": "Value", "selector": {"queue": "root.d"}}
    namespace.autoscale(workload, **options)

    assert "root.a" in wording(finds("request-fails"))


def test_two_hpas_with_one_request(namespace, workload, deploy, check_cluster):
    namespace.autoscale(workload)
    namespace.autoscale(deploy("search", [50]))
    wait_for(lambda: namespace.read(GOOGLE_DUTY_CYCLE).refusal(409))

    report = check_cluster()

    assert report.ids == ["request-fails"] * 2
    assert all("deployment=search" in wording(finding) for finding in report.findings)


def test_scope_is_every_namespace_unless_narrowed(cluster, program, workload, check_cluster):
    elsewhere = Namespace(cluster)
    elsewhere.autoscale(elsewhere.deploy("search", 1), metric=DUTY_CYCLE, target=150)
    everywhere = ["--kubeconfig", cluster.admin_kubeconfig]
    try:
        findings = Report(program, *everywhere).findings
        theirs = [each["id"] for each in findings if f"{elsewhere.name}/" in each["subject"]]

        assert theirs == ["bad-target"]
        assert check_cluster().ids == []
        assert Report(program, *everywhere, "--only", "install").ids == []
    finally:
        elsewhere.stop_autoscaling()


def test_more_hpas_take_no_more_requests(cluster, program, namespace, deploy, tmp_path):
    def add_hpas(*names):
        for name in names:
            hpa = namespace.autoscale(deploy(name, [50]), selector={"deployment": name})
        wait_until_active(namespace, hpa)

    def requests(proxy):
        proxy.calls.clear()
        report = Report(program, "--kubeconfig", proxy.kubeconfig, "-n", namespace.name)
        assert report.ids == [], report
        return len(proxy.calls)

    with ApiProxy(cluster, tmp_path) as proxy:
        add_hpas("first")
        for_one = requests(proxy)
        add_hpas("second", "third", "fourth")

        assert requests(proxy) == for_one, proxy.calls
