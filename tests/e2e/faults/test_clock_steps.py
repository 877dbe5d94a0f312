"""The adapter's wall clock is stepped while it runs, as NTP does. No other clock changes."""

import time
from pathlib import Path

import pytest

from faults.stand_ins import Dcgm, Yarn
from rig import manifests
from rig.exporter import Exporter, dcgm_source, gpu_rows
from rig.kube_api import object_path
from rig.metrics import GOOGLE_DUTY_CYCLE
from rig.relay import Relay
from rig.waiting import contains, equals, wait_for

HOUR = 3600
MAX_AGE = 4
QUICK = {"interval": "1s", "timeout": "1s", "maxAge": f"{MAX_AGE}s"}
SOON = 15  # Seconds. Ample for each limit set here, and far less than a step.


class WallClock:
    """What a process reads as the time of day, if it is started with `environment`."""

    def __init__(self, library, directory):
        self._offset = directory / "clock-offset"
        self.environment = {
            "LD_PRELOAD": library,
            "FAKETIME_TIMESTAMP_FILE": self._offset,
            "FAKETIME_NO_CACHE": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
        }
        self.set_off_by(0)

    def set_off_by(self, seconds):
        draft = self._offset.with_suffix(".draft")  # The file is read at every look at the clock.
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(self._offset)


@pytest.fixture
def clock(tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("libfaketime is missing: run scripts/test.sh, which installs it")
    return WallClock(library, tmp_path)


@pytest.fixture
def serve(new_adapter, clock):
    """Starts an adapter that reads `clock`."""
    pids = []

    def start(config, kubeconfig=None):
        adapter = new_adapter(config, kubeconfig, clock.environment).launch()
        pids.append(adapter.process.pid)
        adapter.process.wait_for(lambda: adapter.ops.get("/readyz").status == 200)
        # The loader goes on without a library that it cannot preload, and every test would pass.
        assert "libfaketime" in Path(f"/proc/{adapter.process.pid}/maps").read_text()
        return adapter

    yield start
    for pid in pids:  # libfaketime leaves these behind when its process is killed.
        for name in [f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"]:
            Path("/dev/shm", name).unlink(missing_ok=True)


@pytest.mark.parametrize("step", [-HOUR, HOUR], ids=["back", "forward"])
def test_new_samples_replace_those_from_before_the_step(serve, clock, step):
    with Dcgm("gpus") as source:
        client = serve({"sources": [source.source(**QUICK)]}).client()
        wait_for(lambda: client.get(source.path).values, equals(["34"]))

        clock.set_off_by(step)
        source.percent = 90

        wait_for(lambda: client.get(source.path).values, equals(["90"]), SOON)


@pytest.mark.parametrize(
    ("kind", "step"),
    [(Dcgm, -HOUR), (Dcgm, HOUR), (Yarn, -HOUR)],
    ids=["dcgm-back", "dcgm-forward", "yarn-back"],
)
def test_dead_source_expires_after_max_age(serve, clock, kind, step):
    began = time.monotonic()
    with kind("doomed") as source, Relay(source.port) as way:
        client = serve({"sources": [source.source(way.port, **QUICK)]}).client()
        wait_for(lambda: client.get(source.path).values, equals(["34"]))

        clock.set_off_by(step)
        way.refuse()

        wait_for(lambda: client.get(source.path).refusal(503), contains("source doomed"), SOON)
        assert time.monotonic() - began >= MAX_AGE


def test_cached_verdict_expires_after_a_step_back(serve, clock, cluster, namespace):
    with Yarn(namespace.name) as queue:
        config = {"sources": [queue.source(**QUICK)], "limits": {"authCacheTtl": "3s"}}
        client = serve(config, cluster.adapter_kubeconfig).client()
        rights = manifests.metrics_reader("intern", namespace.account("intern"))
        _, binding = map(namespace.create, rights)
        intern = {"Authorization": f"Bearer {cluster.token(namespace.name, 'intern')}"}
        wait_for(lambda: client.get(queue.path, intern).values, equals(["34"]))

        clock.set_off_by(-HOUR)
        assert cluster.api.delete(object_path(binding)).json

        wait_for(lambda: client.get(queue.path, intern).status, equals(403), SOON)


def test_bound_answer_follows_pods_that_were_ready_just_before_a_step_back(
    serve, clock, cluster, namespace
):
    """By the adapter's wall clock, they are then created and Ready only in an hour's time."""

    def report(percent):
        pods = [pod.name for pod in namespace.pods("inference")]
        exporter.page = "".join(
            gpu_rows(f"GPU-{pod}", percent, pod, namespace.name) for pod in pods
        )

    def bound_answer():
        items = namespace.read(GOOGLE_DUTY_CYCLE).items
        return [(item["metricLabels"].get("hpa"), item["value"]) for item in items]

    with Exporter() as exporter:
        config = {"sources": [dcgm_source(exporter, **QUICK)]}
        cluster.register(serve(config, cluster.adapter_kubeconfig))
        namespace.autoscale(namespace.deploy("inference", 2), minReplicas=2, maxReplicas=2)
        report(60)
        wait_for(bound_answer, equals([("inference", "60")] * 2))

        clock.set_off_by(-HOUR)
        report(90)

        wait_for(bound_answer, equals([("inference", "90")] * 2), SOON)
