"""The label names of each dcgm-exporter release, and the meaning of its values."""

import pytest

from rig.asking import items, refusal, source_counter, value, values_by
from rig.exporter import (
    ENGINE_ACTIVE,
    FB_FREE,
    FB_RESERVED,
    FB_TOTAL,
    FB_USED,
    GPU_UTIL,
    gpu_labels,
    gpu_rows,
    row,
)
from rig.metrics import MEMORY_USAGE, NODE_DUTY_CYCLE
from rig.waiting import equals, wait_for

WORKLOAD = {"pod": "train", "namespace": "ml", "container": "main"}
OLD_WORKLOAD = {"pod_name": "train", "pod_namespace": "ml", "container_name": "main"}
EXPORTER = {"pod": "nvidia-dcgm-exporter-x", "namespace": "gpu-operator", "container": "exporter"}
EXPORTED = {f"exported_{name}": text for name, text in WORKLOAD.items()}


@pytest.mark.parametrize(
    "labels",
    [
        pytest.param({"UUID": "GPU-a", "Hostname": "n1", **WORKLOAD}, id="Hostname"),
        pytest.param({"UUID": "GPU-a", "hostname": "n1", **WORKLOAD}, id="hostname"),
        pytest.param({"uuid": "GPU-a", "Hostname": "n1", **OLD_WORKLOAD}, id="old names"),
        # https://github.com/NVIDIA/dcgm-exporter/issues/340
        pytest.param({"UUID": "GPU-a", "Hostname": "n1", **EXPORTER, **EXPORTED}, id="exported"),
    ],
)
def test_each_naming_gives_the_same_item(scraping, labels):
    adapter = scraping(row(GPU_UTIL, 40, {"gpu": "0", **labels}))

    [item] = items(adapter, selector="by in (pod,container,node,gpu)", namespace="ml")

    assert item["value"] == "40"
    assert item["metricLabels"] == {**WORKLOAD, "node": "n1", "gpu": "GPU-a"}


def test_idle_gpus_count_for_nodes_only(scraping):
    empty = dict.fromkeys(WORKLOAD, "")
    adapter = scraping(
        gpu_rows("GPU-a", 90, "pod"),
        gpu_rows("GPU-b", 0),
        row(GPU_UTIL, 0, gpu_labels("GPU-c") | empty),
    )

    assert value(adapter) == "90"
    assert value(adapter, NODE_DUTY_CYCLE) == "30"


def test_rows_that_name_no_pod_are_answered_with_each_flag_that_may_be_missing(scraping):
    message = refusal(scraping(gpu_rows("GPU-a", 90)))

    assert "--kubernetes-gpu-id-type" in message
    assert "dra" in message.lower()


def test_the_scale_comes_from_the_name_and_never_from_the_value(scraping):
    adapter = scraping(
        row(GPU_UTIL, 1, gpu_labels("GPU-a", "percent")),
        row(ENGINE_ACTIVE, 1, gpu_labels("GPU-b", "ratio")),
        row(ENGINE_ACTIVE, "0.285000", gpu_labels("GPU-c", "half")),  # x 100 is 28.4999...
        row(ENGINE_ACTIVE, 40, gpu_labels("GPU-d", "impossible")),
    )

    assert values_by(adapter, "pod") == {"percent": "1", "ratio": "100", "half": "29"}


def test_memory_is_used_over_total(scraping):
    pods = {
        "total": {FB_USED: 300, FB_FREE: 100, FB_TOTAL: 1000},
        "reserved": {FB_USED: 300, FB_FREE: 100, FB_RESERVED: 200},
        "old": {FB_USED: 300, FB_FREE: 100},
        "no-total": {FB_USED: 300},
        "zero-total": {FB_USED: 0, FB_FREE: 0},
        "blank-free": {FB_USED: 300, FB_FREE: 9223372036854775794},
        "blank-free-32": {FB_USED: 300, FB_FREE: 2147483634},
    }
    rows = [
        row(metric, mib, gpu_labels(f"GPU-{pod}", pod))
        for pod, values in pods.items()
        for metric, mib in values.items()
    ]

    served = values_by(scraping(*rows), "pod", MEMORY_USAGE)

    assert served == {"total": "30", "reserved": "50", "old": "75"}


def test_a_sentinel_is_dropped_and_counted(scraping):
    """https://github.com/NVIDIA/gpu-monitoring-tools/issues/152"""
    adapter = scraping(
        row(GPU_UTIL, 40, gpu_labels("GPU-a", "good")),
        row(GPU_UTIL, 9223372036854775794, gpu_labels("GPU-b", "bad")),
        interval="10m",  # One poll.
        timeout="60s",
        maxAge="10m",
    ).start()

    wait_for(lambda: adapter.read().values, equals(["40"]))

    assert adapter.read(NODE_DUTY_CYCLE).values == ["40"]
    wait_for(lambda: source_counter(adapter, "dropped_samples_total"), equals(1))


def test_impossible_values_are_missing_data(scraping):
    """https://github.com/kubernetes-sigs/prometheus-adapter/pull/252"""
    impossible = ["NaN", "+Inf", "-Inf", -1, 101, 2147483632, 2147483634, "140737488355330.0"]
    impossible.append("ERROR - FAILED TO CONVERT TO STRING")  # For a field of an unknown type.
    rows = [
        row(metric, text, gpu_labels(f"GPU-{n}", f"bad-{n}"))
        for n, text in enumerate(impossible)
        for metric in [GPU_UTIL, ENGINE_ACTIVE]
    ]

    assert values_by(scraping(gpu_rows("GPU-a", 40, "good"), *rows), "pod") == {"good": "40"}
    assert refusal(scraping(*rows))


def test_engine_activity_stands_in_for_a_sentinel(scraping):
    labels = gpu_labels("GPU-a", "pod")
    adapter = scraping(row(GPU_UTIL, 2147483634, labels), row(ENGINE_ACTIVE, 0.62, labels))

    assert value(adapter) == "62"
