"""`?explain=true` and `get --explain`: where a number came from."""

import json
import time

import grpc
import pytest

from rig.adapter import DEMO_CONFIG, YARN_SOURCE
from rig.exporter import Exporter, dcgm_source, gpu_rows
from rig.kube_api import parse_time
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, metric_path
from rig.namespace import Namespace
from rig.project import container_series
from rig.waiting import contains, equals, wait_for


def by_label(rows, label, field):
    return {row["labels"][label]: row[field] for row in rows}


class TestGet:
    @pytest.fixture
    def explain(self, new_adapter):
        def explanation(config, *arguments):
            result = new_adapter(config).get(*arguments, "--explain", "-o", "json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)["explanation"]

        return explanation

    def test_each_gpu_has_its_raw_value_unit_source_and_age(self, explain, monitoring):
        monitoring.project.hold(container_series("pod", gpu="GPU-a"), 33.25, age=100)
        monitoring.project.hold(container_series("pod", gpu="GPU-b"), 34.0, age=200)
        started = time.time()

        explanation = explain(monitoring.config(maxAge="5m"), DUTY_CYCLE)

        counted = explanation["counted"]
        assert by_label(counted, "gpu", "value") == {"GPU-a": 33.25, "GPU-b": 34}
        assert {(row["unit"], row["source"]) for row in counted} == {("percent", "gke")}
        for row, age in zip(counted, [100, 200], strict=True):
            assert age <= row["ageSeconds"] <= age + time.time() - started + 1
            assert started - 1 <= parse_time(row["timestamp"]) + age <= time.time()
        assert explanation["sources"] == [{"name": "gke"}]
        assert "hpa" not in explanation

    def test_impossible_value_is_left_out(self, explain):
        page = gpu_rows("GPU-a", 40, "web-0") + gpu_rows("GPU-b", 2147483634, "web-1")
        with Exporter(page) as exporter:
            explanation = explain({"sources": [dcgm_source(exporter)]}, DUTY_CYCLE)

        assert by_label(explanation["counted"], "gpu", "value") == {"GPU-a": 40}
        reasons = by_label(explanation["leftOut"], "gpu", "reason")
        assert list(reasons) == ["GPU-b"] and "impossible" in reasons["GPU-b"]

    def test_steps_show_the_rounding(self, explain):
        steps = " ".join(explain(DEMO_CONFIG, DUTY_CYCLE)["steps"])

        assert "33.6" in steps
        assert "34" in steps

    def test_queues_are_listed_with_their_unit(self, explain):
        arguments = ["queue_preempted_mb", "-l", "queue in (a,c)"]

        counted = explain({"sources": [YARN_SOURCE]}, *arguments)["counted"]

        assert set(by_label(counted, "queue", "value")) == {"root.a", "root.c"}
        assert {row["unit"] for row in counted} == {"MiB"}  # What YARN means by MB.

    def test_queue_with_no_value_is_left_out(self, explain):
        explanation = explain({"sources": [YARN_SOURCE]}, "queue_usage", "-l", "queue=a")

        assert list(by_label(explanation["counted"], "partition", "value")) == ["default"]
        [left_out] = explanation["leftOut"]
        assert left_out["reason"] in " ".join(explanation["warnings"])
        assert left_out.get("value") is None

    def test_parent_and_child_are_not_both_counted(self, explain):
        arguments = ["queue_preempted_containers", "-l", "queue in (root,a)"]

        explanation = explain({"sources": [YARN_SOURCE]}, *arguments)

        assert by_label(explanation["counted"], "queue", "value") == {"root": 4}
        assert list(by_label(explanation["leftOut"], "queue", "reason")) == ["root.a"]

    def test_text_follows_the_table(self, new_adapter):
        adapter = new_adapter(DEMO_CONFIG)

        plain, explained = adapter.get(DUTY_CYCLE), adapter.get(DUTY_CYCLE, "--explain")

        assert explained.stdout.splitlines()[0] == plain.stdout.splitlines()[0]
        assert all(word in explained.stdout for word in ["inference-4", "33.6", "sample"])
        assert "training" not in explained.stdout

    def test_error_is_explained_too(self, new_adapter):
        result = new_adapter(DEMO_CONFIG).get(DUTY_CYCLE, "-l", "model=A100", "--explain")

        assert result.returncode == 1
        assert "the selector excludes it" in result.stdout + result.stderr


class TestThroughTheApiServer:
    @pytest.fixture(autouse=True)
    def adapter(self, install, monitoring):
        return install(monitoring.config())

    def test_items_are_those_of_the_plain_request(self, namespace, deploy):
        deploy("web", [46, 49])
        wait_for(lambda: namespace.read().values, equals(["48"]))

        assert namespace.explain().values == ["48"]
        assert "explanation" not in namespace.read().json

    def test_each_gpu_left_out_has_its_reason(self, monitoring, namespace, deploy):
        deploy("web", [40, None, None], kind="StatefulSet")
        for series, value in {
            container_series("web-1", namespace.name, container_name="sidecar"): 90,
            container_series("deleted", namespace.name): 90,
        }.items():
            monitoring.project.hold(series, value)
        wait_for(lambda: len(namespace.explain(selector="by=pod").items), equals(2))

        explanation = namespace.explain(selector="container=server").explanation

        assert by_label(explanation["counted"], "pod", "value") == {"web-0": 40}
        reasons = by_label(explanation["leftOut"], "pod", "reason")
        assert set(reasons) == {"web-1", "deleted"}
        assert "selector" in reasons["web-1"]
        assert "deleted" in reasons["deleted"]

    def test_bound_request_names_the_hpa_and_what_was_filled_in(self, namespace, deploy):
        workload = deploy("web", [30, 40, None], kind="StatefulSet")
        namespace.autoscale(workload, minReplicas=3)

        def explanation():
            reply = namespace.explain(GOOGLE_DUTY_CYCLE)
            assert reply.values == ["50"] * 3 and len(reply.explanation["counted"]) == 2
            return reply.explanation

        assert wait_for(explanation)["hpa"] == {
            "name": "web",
            "workload": "StatefulSet/web",
            "targetType": "AverageValue",
            "target": 50,
            "currentReplicas": 3,
            "measured": 35,
            "wantedReplicas": 3,
            "filledIn": [{"pod": "web-2", "value": 50}],
            "computedReplicas": 3,
            "desiredReplicas": 3,
        }

    def test_nothing_comes_from_another_namespace(self, cluster, monitoring, namespace, deploy):
        neighbour = Namespace(cluster, "neighbour")
        neighbour.deploy_gpus(monitoring.project, "secret-model", [90])
        deploy("web", [40])
        wait_for(lambda: namespace.read().values + neighbour.read().values, equals(["40", "90"]))

        for selector, status in {
            "by=gpu": 200,
            "pod=missing": 404,
            f"namespace={neighbour.name}": 403,
        }.items():
            reply = namespace.explain(selector=selector)
            assert reply.status == status
            assert "secret-model" not in reply.text

    def test_caller_with_no_right_gets_no_explanation(self, adapter, cluster, namespace, deploy):
        deploy("web", [40])
        wait_for(lambda: namespace.read().values)
        namespace.account("stranger")
        stranger = {"Authorization": f"Bearer {cluster.token(namespace.name, 'stranger')}"}

        reply = adapter.client().get(metric_path(namespace=namespace.name, explain=True), stranger)

        assert reply.refusal(403)
        assert "explanation" not in json.loads(reply.text)

    def test_error_keeps_its_status_and_kubectl_prints_the_rest(self, cluster, namespace, deploy):
        deploy("web", [40], kind="StatefulSet")
        wait_for(lambda: namespace.read().values)
        path = metric_path(selector="model=A100", namespace=namespace.name, explain=True)
        plain = namespace.read(selector="model=A100").refusal(404)

        reply = cluster.api.get(path)

        assert reply.refusal(404).startswith(plain)
        assert list(by_label(reply.explanation["leftOut"], "pod", "reason")) == ["web-0"]
        assert "the selector excludes it" in cluster.kubectl("get", "--raw", path).stderr

    def test_failing_source_is_named(self, monitoring, namespace, deploy):
        deploy("web", [40])
        wait_for(lambda: namespace.read().values)

        monitoring.failure = (grpc.StatusCode.UNAVAILABLE, "Backend is restarting.")

        wait_for(
            lambda: namespace.explain().explanation["sources"][0].get("problem", ""),
            contains("Backend is restarting"),
        )
