"""Under MIG an instance is the device."""

import pytest

from rig.asking import value, values_by
from rig.exporter import (
    ENGINE_ACTIVE,
    FB_FREE,
    FB_USED,
    GPU_UTIL,
    dcgm_source,
    gpu_labels,
    gpu_rows,
    row,
)
from rig.metrics import MEMORY_USAGE, NODE_DUTY_CYCLE
from rig.project import node_series


def instance(number, profile, pod=None):
    return gpu_labels("GPU-a", pod, GPU_I_ID=str(number), GPU_I_PROFILE=profile)


@pytest.fixture
def a100(scraping):
    """Seven slices, split 4 + 2 + 1, and the row for the whole GPU that may sit beside them."""
    return scraping(
        row(ENGINE_ACTIVE, 0.05, gpu_labels("GPU-a")),
        row(ENGINE_ACTIVE, 0.9, instance(1, "4g.20gb", "large")),
        row(ENGINE_ACTIVE, 0.3, instance(5, "2g.10gb", "small")),
        row(ENGINE_ACTIVE, 0, instance(13, "1g.5gb")),
        row(FB_USED, 15_000, instance(1, "4g.20gb", "large")),
        row(FB_FREE, 5_000, instance(1, "4g.20gb", "large")),
        row(FB_USED, 1_000, instance(5, "2g.10gb", "small")),
        row(FB_FREE, 9_000, instance(5, "2g.10gb", "small")),
        gpu_rows("GPU-b", 10),
    )


def test_a_pod_gets_its_own_instance(a100):
    assert values_by(a100, "pod") == {"large": "90", "small": "30"}
    assert values_by(a100, "pod", MEMORY_USAGE) == {"large": "75", "small": "10"}


def test_instances_are_weighed_by_size_and_together_are_one_gpu(a100):
    assert value(a100, NODE_DUTY_CYCLE, "gpu=GPU-a") == "60"  # (4 x 90 + 2 x 30 + 0) / 7
    assert value(a100, NODE_DUTY_CYCLE) == "35"


def test_instances_can_be_listed_and_selected(a100):
    listed = values_by(a100, "gpu", NODE_DUTY_CYCLE)

    assert listed == {"GPU-a/1": "90", "GPU-a/5": "30", "GPU-a/13": "0", "GPU-b": "10"}
    assert value(a100, NODE_DUTY_CYCLE, "gpu=GPU-a-1") == "90"


@pytest.mark.parametrize("gpu_util", [None, 0, 9223372036854775794])
def test_gpu_util_is_ignored_whatever_the_release_prints(scraping, gpu_util):
    """https://github.com/NVIDIA/dcgm-exporter/issues/216"""
    both = [gpu_labels("GPU-a"), instance(13, "1g.5gb", "pod")]
    rows = [row(GPU_UTIL, gpu_util, labels) for labels in both if gpu_util is not None]
    adapter = scraping(*rows, row(ENGINE_ACTIVE, 0.996, both[1]))

    assert value(adapter) == "100"
    assert values_by(adapter, "gpu", NODE_DUTY_CYCLE) == {"GPU-a/13": "100"}


def test_a_whole_gpu_figure_from_another_source_is_not_counted_again(
    new_adapter, exporter, monitoring
):
    exporter.page = row(ENGINE_ACTIVE, 0.9, instance(1, "7g.40gb", "pod")) + gpu_rows("GPU-b", 10)
    monitoring.project.hold(node_series("gpu-node-1", "GPU-a"), 90.0, age=10)
    sources = [dcgm_source(exporter), *monitoring.config(maxAge="5m")["sources"]]

    assert value(new_adapter({"sources": sources}), NODE_DUTY_CYCLE) == "50"
