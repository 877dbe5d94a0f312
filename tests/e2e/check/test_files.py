"""The files that `check -f` reads, and the YAML that it prints."""

import json

import pytest
import yaml

from check.report import OLD_MANIFEST, Report
from rig import manifests
from rig.kube_api import collection_path
from rig.waiting import contains, wait_for

OLD = yaml.safe_load(OLD_MANIFEST)

OTHER_OLD_METRICS = """\
    - type: Resource
      resource: {name: cpu, targetAverageUtilization: 80}
    - type: Resource
      resource: {name: memory, targetAverageValue: 1Gi}
    - type: Pods
      pods: {metricName: requests, targetAverageValue: 10}
    - type: Object
      object:
        target: {apiVersion: v1, kind: Service, name: inference}
        metricName: latency
        targetValue: 200m
    - type: External
      external:
        metricName: queue_usage
        metricSelector:
          matchLabels: {queue: root.b}
        targetValue: 70
"""


@pytest.fixture
def write(tmp_path):
    def with_text(text, name="hpa.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return with_text


def test_each_finding_names_its_file_and_hpa(program, write):
    search = manifests.hpa(manifests.workload("search", 1), metric="gpu_duty_cycle", target=150)
    files = ["-f", write(OLD_MANIFEST, "old.yaml"), "-f", write(yaml.safe_dump(search), "new.yaml")]

    old, new = (finding["subject"] for finding in Report(program, *files).findings)

    assert all(word in old for word in ["old.yaml", "inference"])
    assert all(word in new for word in ["new.yaml", "search"])


def test_missing_file_exits_with_2(program, tmp_path):
    result = program.run("check", "-f", tmp_path / "missing.yaml")

    assert (result.returncode, result.stdout) == (2, "")
    assert "missing.yaml" in result.stderr


def test_syntax_error_exits_with_2_and_gives_its_line(program, write):
    result = program.run("check", "-f", write("kind: List\nitems: {a: b]\n"))

    assert (result.returncode, result.stdout) == (2, "")
    assert "hpa.yaml:2" in result.stderr


def test_with_no_file_and_no_cluster_it_asks_for_one(program):
    result = program.run("check")

    assert (result.returncode, result.stdout) == (2, "")
    assert "kubeconfig" in result.stderr.lower()


def test_strings_that_look_like_other_types_stay_strings(program):
    labels = {"version": "1.10", "gpu": "true", "canary": "no", "build": "0123", "empty": ""}
    manifest = OLD | {"metadata": {"name": "inference", "labels": labels}}

    printed = program.run("check", "-f", "-", stdin=json.dumps(manifest)).stdout

    assert yaml.safe_load(printed)["metadata"]["labels"] == labels


def test_redirected_output_leaves_a_summary_on_standard_error(program):
    faulty = program.run("check", "-f", "-", stdin=OLD_MANIFEST)
    sound = program.run("check", "-f", "-", stdin=faulty.stdout)

    [summary] = faulty.stderr.splitlines()
    assert "1 problem" in summary
    assert (sound.returncode, sound.stderr) == (0, "")


@pytest.mark.parametrize(
    ("finding_id", "text"),
    [
        ("misspelt-kind", OLD_MANIFEST.replace("Autoscaler", "AutoScaler")),
        ("repeated-key", OLD_MANIFEST + yaml.safe_dump(manifests.workload("inference", 1))),
    ],
    ids=["misspelt-kind", "no-separator"],
)
def test_an_hpa_that_would_go_unread_is_a_finding(program, finding_id, text):
    findings = Report(program, "-f", "-", stdin=text).findings

    assert (finding_id, "error") in [(each["id"], each["severity"]) for each in findings]


class TestOnTheRealApiServer:
    @pytest.fixture
    def apply(self, cluster, namespace):
        return lambda text: cluster.kubectl("apply", "-n", namespace.name, "-f", "-", stdin=text)

    def test_removed_manifest_becomes_one_that_works(
        self, install, monitoring, namespace, deploy, program, write, apply
    ):
        assert "no matches for kind" in apply(OLD_MANIFEST).stderr

        first = program.run("check", "-f", write(OLD_MANIFEST))
        second = program.run("check", "-f", write(first.stdout, "new.yaml"))

        assert (first.returncode, second.returncode) == (1, 0)
        assert "v2beta1" in first.stdout
        install(monitoring.config())
        deploy("inference", [46, 49])
        applied = apply(first.stdout)
        assert (applied.returncode, applied.stderr) == (0, "")
        wait_for(lambda: namespace.describe(OLD), contains(" 48 / 50\n"))

    def test_unusual_characters_survive(self, namespace, program, apply):
        """JSON has the first as a surrogate pair, and in YAML the second would end a comment."""
        annotations = {"note": "fast \U0001f680 and\u2028wide"}
        manifest = manifests.hpa(manifests.workload("inference", 1), selector={"a\u2028b": "c"})
        manifest["metadata"] |= {"namespace": namespace.name, "annotations": annotations}
        manifest["apiVersion"] = "autoscaling/v2beta2"

        applied = apply(program.run("check", "-f", "-", stdin=json.dumps(manifest)).stdout)

        assert applied.returncode == 0, applied.stderr
        stored = namespace.fetch(manifest | {"apiVersion": "autoscaling/v2"})
        assert stored["metadata"]["annotations"]["note"] == annotations["note"]

    def test_every_kind_of_metric_is_converted(self, cluster, program, namespace, apply):
        printed = program.run("check", "-f", "-", stdin=OLD_MANIFEST + OTHER_OLD_METRICS).stdout

        applied = apply(printed)

        assert (applied.returncode, applied.stderr) == (0, "")
        hpas = collection_path("autoscaling/v2", OLD["kind"], namespace.name)
        [stored] = cluster.api.get(hpas).items
        metrics = [each[each["type"].lower()] for each in stored["spec"]["metrics"]]
        assert [metric["target"] for metric in metrics] == [
            {"type": "AverageValue", "averageValue": "50"},
            {"type": "Utilization", "averageUtilization": 80},
            {"type": "AverageValue", "averageValue": "1Gi"},
            {"type": "AverageValue", "averageValue": "10"},
            {"type": "Value", "value": "200m"},
            {"type": "Value", "value": "70"},
        ]
        assert metrics[-1]["metric"]["selector"] == {"matchLabels": {"queue": "root.b"}}
