"""What `serve` tells the history of a cluster. tests/history has the reports' arithmetic."""

import csv
import io
import json
import time
from datetime import datetime

import pytest

from on_call.staging import Workload
from rig import manifests
from rig.adapter import Adapter
from rig.exporter import ENGINE_ACTIVE, GPU_UTIL, Exporter, dcgm_source, gpu_labels, gpu_rows, row
from rig.kubelet import NODE
from rig.metrics import DUTY_CYCLE
from rig.model_server import KV_CACHE, REQUESTS, ModelServer, inference_source, vllm_page
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.project import container_series, labelled_series
from rig.waiting import at_least, equals, wait_for

# A pod has no data once it has run for maxAge without a sample.
QUICK = {"interval": "1s", "timeout": "1s", "maxAge": "10s"}
BACKLOG = "custom.googleapis.com/backlog"


@pytest.fixture(scope="module")
def exporter():
    with Exporter(gpu_rows("GPU-spare", 0)) as running:
        yield running


@pytest.fixture(scope="module")
def monitoring():
    with Monitoring() as running:
        yield running


@pytest.fixture(scope="module")
def model_server():
    with ModelServer(vllm_page(running=4, waiting=3, kv_cache=0.25)) as running:
        yield running


@pytest.fixture(scope="module")
def unmeasured(cluster, monitoring):
    """It has a pod with no samples from the start, since such are looked for only every 15 s."""
    namespace = Namespace(cluster)
    run_pod(namespace, "silent", gpus=2, labels={"team": "vision"})
    run_pod(namespace, "no-gpu", gpus=0)
    run_pod(namespace, "measured")
    monitoring.project.hold(container_series("measured", namespace.name), 40)
    return namespace


@pytest.fixture(scope="module")
def adapter(cluster, exporter, monitoring, model_server, unmeasured, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    config = monitoring.config(**QUICK)
    config["sources"] += [dcgm_source(exporter, **QUICK), inference_source(model_server, **QUICK)]
    backlog = {"name": "custom_backlog", "source": "gke", "unit": "count"}
    config["metrics"] = [backlog | {"filter": f'metric.type = "{BACKLOG}"'}]
    config["history"] = {"path": str(folder / "history.db")}
    with Adapter(folder, config, cluster.adapter_kubeconfig) as running:
        cluster.register(running)
        yield running


def run_pod(namespace, name, gpus=1, labels=None, owner=None):
    pod = manifests.pod(name)
    resources = {"limits": {"nvidia.com/gpu": gpus}} if gpus else {}
    pod["spec"]["containers"] = [manifests.CONTAINERS[0] | {"resources": resources}]
    pod["metadata"] |= {"labels": labels, "ownerReferences": [owner] if owner else []}
    namespace.create(pod)
    kubelet = namespace.cluster.kubelet
    wait_for(lambda: name in [pod.name for pod in kubelet.pods(namespace.name) if pod.serving])


def run_job(namespace, name, pods):
    """Does the work of the Job controller, which the rig does not run. Returns the pods' names."""
    template = {"spec": {"containers": manifests.CONTAINERS, "restartPolicy": "Never"}}
    job = namespace.create(manifests.manifest("batch/v1", "Job", name, spec={"template": template}))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": True}
    names = [f"{name}-{number}" for number in range(pods)]
    for pod in names:
        run_pod(namespace, pod, owner=owner | {"uid": job["metadata"]["uid"]})
    return names


def measure(exporter, namespace, duty_cycles):
    exporter.page = "".join(
        gpu_rows(f"GPU-{namespace.name}-{pod}", duty_cycle, pod, namespace.name)
        for pod, duty_cycle in duty_cycles.items()
    )


def output(adapter, *arguments):
    result = adapter.run(*arguments, "--config", adapter.config)
    assert result.returncode == 0, result.stderr
    return result.stdout


def report(adapter, kind, selector, *flags):
    return json.loads(output(adapter, "report", kind, "-l", selector, *flags, "-o", "json"))["rows"]


def means_by(adapter, namespace, key):
    rows = report(adapter, "gpus", f"namespace={namespace.name},by={key}")
    return {row[key]: row["mean"] for row in rows}


def recorded(adapter, metric, *columns, **labels):
    """Each distinct set of values that the export has in these columns."""
    return {
        tuple(sample.get(column) for column in columns)
        for sample in csv.DictReader(io.StringIO(output(adapter, "history", "export", "-")))
        if (labels | {"metric": metric}).items() <= sample.items()
    }


def epoch(text):
    return int(datetime.fromisoformat(text).timestamp())


def test_a_jobs_pods_are_one_row_and_so_are_a_cronjobs_jobs(adapter, exporter, namespace):
    minute = int(time.time()) // 60
    scheduled = [run_job(namespace, f"nightly-{minute - age}", 1)[0] for age in [0, 1440]]

    measure(
        exporter,
        namespace,
        dict.fromkeys(run_job(namespace, "train", 3), 80)
        | dict.fromkeys(scheduled, 30)
        | dict.fromkeys(run_job(namespace, "dated-20250106", 1), 10),
    )

    expected = {"Job/train": 80, "CronJob/nightly": 30, "Job/dated-20250106": 10}
    wait_for(lambda: means_by(adapter, namespace, "workload"), equals(expected))
    assert len(recorded(adapter, DUTY_CYCLE, "pod", namespace=namespace.name)) == 6


def test_the_listed_pod_labels_are_recorded_and_no_others(
    adapter, exporter, cluster, namespace, new_adapter, tmp_path
):
    run_pod(namespace, "a", labels={"team": "search", "example.com/Cost-Centre": "42"})
    run_pod(namespace, "b", labels={"team": "ads"})
    measure(exporter, namespace, {"a": 20, "b": 70})
    history = {"path": str(tmp_path / "history.db"), "labels": ["example.com/Cost-Centre"]}
    config = {"sources": [dcgm_source(exporter, **QUICK)], "history": history}

    custom = new_adapter(config, cluster.adapter_kubeconfig).start()

    team, centre = "label.team", "label.example.com/Cost-Centre"
    wait_for(lambda: means_by(adapter, namespace, team), equals({"search": 20, "ads": 70}))
    wait_for(lambda: means_by(custom, namespace, centre), equals({"42": 20, "": 70}))
    assert list(means_by(adapter, namespace, centre)) == [""]
    assert list(means_by(custom, namespace, team)) == [""]


def test_pods_shares_of_a_gpu_add_and_its_repeated_figure_does_not(adapter, exporter, namespace):
    page = row(GPU_UTIL, 80, gpu_labels("GPU-split"))
    for pod in run_job(namespace, "shares", 2):
        page += row(GPU_UTIL, 40, gpu_labels("GPU-split", pod, namespace.name, vgpu=pod))
    for pod in run_job(namespace, "repeats", 2):
        page += row(ENGINE_ACTIVE, 0.4, gpu_labels("GPU-whole", pod, namespace.name, vgpu=pod))

    exporter.page = page

    expected = {"Job/shares": 80, "Job/repeats": 40}
    wait_for(lambda: means_by(adapter, namespace, "workload"), equals(expected))


def test_mig_instances_are_recorded_with_their_sizes(adapter, exporter, namespace):
    page = ""
    for number, pod, profile, busy in [("1", "big", "4g.20gb", 0.9), ("9", "small", "1g.5gb", 0.3)]:
        run_pod(namespace, pod)
        instance = {"GPU_I_ID": number, "GPU_I_PROFILE": profile, "modelName": "NVIDIA A100"}
        page += row(ENGINE_ACTIVE, busy, gpu_labels("GPU-mig", pod, namespace.name, **instance))

    exporter.page = page

    columns = ["pod", "gpu_slices", "model", "value"]
    wait_for(
        lambda: recorded(adapter, DUTY_CYCLE, *columns, namespace=namespace.name),
        equals({("big", "4", "NVIDIA A100", "90"), ("small", "1", "NVIDIA A100", "30")}),
    )
    # (4 x 90 + 30) / 5
    wait_for(lambda: means_by(adapter, namespace, "namespace"), equals({namespace.name: 78}))


def test_user_defined_and_model_server_metrics_are_recorded(adapter, monitoring, model_server):
    for shard, backlog in {"a": 335, "b": 7}.items():
        monitoring.project.hold(labelled_series(BACKLOG, metric={"shard": shard}), backlog)

    wait_for(
        lambda: recorded(adapter, "custom_backlog", "source", "result.shard", "value"),
        equals({("gke", "a", "335"), ("gke", "b", "7")}),
    )
    for metric, value in {REQUESTS: "7", KV_CACHE: "25"}.items():
        wait_for(
            lambda metric=metric: recorded(adapter, metric, "pod", "model_name", "value"),
            equals({(model_server.address, "gemma", value)}),
        )


def test_an_hpas_spell_of_trouble_is_reported_with_its_figures(adapter, monitoring, namespace):
    workload = Workload(namespace, monitoring.project).autoscale()

    def hpa(*flags):
        rows = report(adapter, "hpas", f"namespace={namespace.name}", *flags)
        assert len(rows) == 1, rows
        return rows[0]

    def figures_in(second):
        steps = hpa("--from", second, "--to", second + 1, "--step", "1s")["series"]
        names = ["replicas", "ready", "wanted", "target", "measured", "load"]
        return [step[name] for step in steps for name in names]

    def settles_at(state, figures):
        """Returns when a whole second of that state is over, and is recorded with these."""
        wait_for(workload.state, equals(state))
        wait_for(time.time, at_least(int(time.time()) + 2))
        wait_for(lambda: figures_in(int(time.time()) - 1), equals(figures))
        return int(time.time())

    settles_at("ok", [2, 2, 2, 50, 50, 100])
    namespace.lifecycle.is_full = True
    began = int(time.time())
    workload.report(100)
    lasted_until = settles_at("starved", [4, 2, 4, 50, 100, 200])
    workload.report(50)
    ended = settles_at("ok", [2, 2, 2, 50, 50, 100])

    found = hpa()
    assert (found["hpa"], found["workload"]) == ("web", "StatefulSet/web")
    assert (found["min_replicas"], found["max_replicas"]) == (2, 4)
    assert (found["scale_events"], found["reversals"]) == (2, 1)
    [spell] = [spell for spell in found["spells"] if epoch(spell["from"]) >= began]
    assert (spell["state"], spell["metric"]) == ("starved", DUTY_CYCLE)
    assert (spell["replicas"], spell["ready"], spell["measured"]) == (4, 2, 100)
    assert "unschedulable" in spell["why"].lower()
    assert epoch(spell["from"]) < lasted_until <= epoch(spell["to"]) <= ended


def test_gpus_held_with_no_samples_are_recorded(adapter, unmeasured):
    columns = ["workload", "node", "label.team", "value"]
    wait_for(
        lambda: recorded(adapter, "gpus_without_data", *columns, namespace=unmeasured.name),
        equals({("Pod/silent", NODE, "vision", "2")}),
    )

    def silent():
        return report(adapter, "gpus", f"namespace={unmeasured.name},pod=silent")

    [found] = wait_for(silent, lambda rows: rows and rows[0]["no_data_gpu_hours"] > 0)
    assert (found["workload"], found["gpu_hours"], found["mean"]) == ("Pod/silent", 0, None)
