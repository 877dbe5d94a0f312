"""A restart disturbs every app on the adapter, so this case has a stage to itself."""

import threading
from contextlib import suppress

import pytest

from closed_loop.app import LONG, TIMEOUT
from closed_loop.side_by_side import TARGET_TYPES, new_stage

HPA_TYPES = [*TARGET_TYPES, "Pods"]


@pytest.fixture(scope="module")
def outcomes(cluster, tmp_path_factory):
    scaled_down = threading.Barrier(len(HPA_TYPES) + 1, timeout=TIMEOUT)

    def adapter_restarts(app):
        app.load.delay = LONG
        app.deploy(replicas=10, demand=500)
        app.autoscale(behavior={"scaleDown": {"stabilizationWindowSeconds": 0}})
        app.wait_until_hpa_has_a_value()
        app.load.demand = 190
        app.wait_for_replicas(4)
        scaled_down.wait()
        app.settles_at(4)

    with new_stage(cluster, tmp_path_factory.mktemp("restart")) as stage:
        begun = {each: stage.begin(adapter_restarts, each) for each in HPA_TYPES}
        for outcome in begun.values():  # If one fails early, nobody should wait for it.
            outcome.add_done_callback(lambda _: scaled_down.abort())
        with suppress(threading.BrokenBarrierError):
            scaled_down.wait()
            stage.adapter.restart()
        yield begun


@pytest.mark.parametrize("hpa_type", HPA_TYPES)
def test_restart_after_a_scale_down_does_not_scale_down_again(outcomes, hpa_type):
    """The new process never saw ten pods Ready, but the survivors' samples date from then."""
    path = outcomes[hpa_type].result()
    print("replicas:", path)
    assert min(path) == 4
