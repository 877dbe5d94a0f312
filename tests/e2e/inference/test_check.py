"""`check` suggests requests in flight for a duty-cycle HPA whose pods are model servers."""

import pytest
import yaml

from check.report import Report
from inference.tenant import HOLD
from rig import manifests
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE
from rig.model_server import REQUESTS
from rig.waiting import equals, wait_for

VLLM = "vllm/vllm-openai:v0.12.0"
GKE_LABEL = {"ai.gke.io/inference-server": "vllm"}


def workload(name, image="shop/web:1", labels=None, kind="Deployment"):
    manifest = manifests.workload(name, 1, kind, labels={"app": name} | (labels or {}))
    manifest["spec"]["template"]["spec"]["containers"] = [{"name": "server", "image": image}]
    return manifest


def suggestions(report):
    return [note for note in map(str, report.notes) if REQUESTS in note]


@pytest.fixture
def check_file(new_adapter):
    return lambda *documents: Report(new_adapter({}), "-f", "-", stdin=yaml.dump_all(documents))


@pytest.mark.parametrize(
    ("owner", "metric"),
    [
        (workload("chat", VLLM), DUTY_CYCLE),
        (workload("chat", "lmsysorg/sglang:latest", kind="StatefulSet"), DUTY_CYCLE),
        (workload("chat", labels=GKE_LABEL), GOOGLE_DUTY_CYCLE),
    ],
    ids=["image", "statefulset", "label"],
)
def test_model_server_in_the_same_file_gets_a_note_and_no_finding(check_file, owner, metric):
    report = check_file(manifests.hpa(owner, metric=metric), owner)

    [note] = suggestions(report)
    assert "chat" in note
    assert report.ids == []


def test_no_other_hpa_in_a_file_gets_one(check_file):
    web, chat, unscaled = workload("web"), workload("chat", VLLM), workload("unscaled", VLLM)
    hpas = [
        manifests.hpa(web, metric=DUTY_CYCLE, selector={"hpa": "web"}),
        manifests.hpa(workload("absent", VLLM), metric=DUTY_CYCLE, selector={"hpa": "absent"}),
        manifests.hpa(chat, metric=REQUESTS, target=160),  # A count may pass 100.
    ]

    report = check_file(web, chat, unscaled, *hpas)

    assert (suggestions(report), report.ids) == ([], [])


def test_on_a_cluster(cluster, namespace, new_adapter):
    owners = [workload("by-image", VLLM), workload("by-label", labels=GKE_LABEL), workload("plain")]
    for owner in owners:
        selector = {"hpa": owner["metadata"]["name"]}
        namespace.autoscale(
            namespace.create(owner), metric=DUTY_CYCLE, selector=selector, behavior=HOLD
        )
    wait_for(lambda: len(cluster.kubelet.pods(namespace.name)), equals(len(owners)))

    where = ["--kubeconfig", cluster.admin_kubeconfig, "-n", namespace.name]
    notes = " ".join(suggestions(Report(new_adapter({}), *where, "--only", "hpas")))

    assert [name in notes for name in ["by-image", "by-label", "plain"]] == [True, True, False]
