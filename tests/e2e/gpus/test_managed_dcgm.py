"""GKE's managed DCGM metrics, through the `cloud-monitoring` source."""

import pytest

from gpus.managed import managed_series
from rig.asking import refusal, value, values_by
from rig.exporter import ENGINE_ACTIVE, GPU_UTIL
from rig.metrics import NODE_DUTY_CYCLE
from rig.project import container_series, dcgm_series, node_series


@pytest.fixture
def hold(monitoring):
    return monitoring.project.hold


@pytest.fixture
def adapter(new_adapter, monitoring):
    return new_adapter(monitoring.config(maxAge="5m"))


def test_what_gke_reports_too_gets_the_fresher_figure(adapter, hold):
    for name, (gke_age, dcgm_age) in {"gke": (10, 100), "dcgm": (100, 10)}.items():
        hold(container_series(name, gpu=f"GPU-{name}"), 30, age=gke_age)
        hold(node_series("gpu-node-1", f"GPU-{name}"), 30.0, age=gke_age)
        hold(managed_series(GPU_UTIL, f"GPU-{name}", name), 99.0, age=dcgm_age)
    hold(managed_series(GPU_UTIL, "GPU-shared", "shared"), 60.0)

    expected = {"gke": "30", "dcgm": "99", "shared": "60"}
    assert values_by(adapter, "pod") == expected
    assert values_by(adapter, "gpu", NODE_DUTY_CYCLE) == {
        f"GPU-{name}": duty_cycle for name, duty_cycle in expected.items()
    }


def test_the_scale_comes_from_the_name_though_both_have_the_unit_1(adapter, hold):
    hold(managed_series(GPU_UTIL, "GPU-a", "quiet"), 1.0)
    hold(managed_series(ENGINE_ACTIVE, "GPU-b", "busy", GPU_I_ID="3", GPU_I_PROFILE="3g.20gb"), 1.0)

    assert values_by(adapter, "pod") == {"quiet": "1", "busy": "100"}


def test_other_clusters_of_the_project_are_not_read(adapter, hold):
    hold(managed_series(GPU_UTIL, "GPU-a", "pod"), 30.0)
    hold(managed_series(GPU_UTIL, "GPU-b", "pod", cluster="staging"), 90.0)

    assert value(adapter) == "30"
    assert value(adapter, NODE_DUTY_CYCLE) == "30"


def test_the_workloads_namespace_may_be_a_resource_label(adapter, hold):
    hold(dcgm_series("p", "research"), 30.0)

    assert values_by(adapter, "pod", namespace="research") == {"p": "30"}


def test_it_can_be_turned_off(new_adapter, monitoring, hold):
    hold(managed_series(GPU_UTIL, "GPU-a", "pod"), 30.0)

    assert refusal(new_adapter(monitoring.config(dcgm=False)))
    assert {"DCGM" in call.filter for call in monitoring.calls} == {False}
