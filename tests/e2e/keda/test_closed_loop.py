"""The real HPA controller, reading the scaler through a stand-in for KEDA."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from closed_loop import cases, feeds
from closed_loop.app import LONG, NAME, SOURCE_SETTINGS, TIMEOUT, App
from closed_loop.side_by_side import TARGET_TYPES
from keda import objects
from keda.backlog import PENDING, Backlog
from keda.scaler import Scaler, logged_port, tls_flags
from keda.stand_in import NO_VALUES, SERVICE, Keda
from rig.adapter import Adapter
from rig.metrics import API_SERVICE, DUTY_CYCLE, metric_path
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.scenarios import selected
from rig.waiting import contains, equals, wait_for

FALLBACK = {"failureThreshold": 3, "replicas": 2}


class Stage:
    """An adapter that is not registered, since KEDA has the APIService."""

    def __init__(self, cluster, monitoring, backlog, adapter, keda):
        self.cluster, self.project, self.backlog = cluster, monitoring.project, backlog
        self.adapter, self.keda = adapter, keda

    def read(self, namespace, metric=DUTY_CYCLE, selector=None):
        """From the adapter's own API port."""
        headers = {"Authorization": f"Bearer {self.cluster.adapter_token}"}
        return self.adapter.client().get(metric_path(metric, selector, namespace.name), headers)


class ScaledApp(App):
    def __init__(self, stage, case_name, target_type):
        super().__init__(stage.cluster, feeds.Gke(stage.project), f"keda-{case_name}", target_type)
        self.trigger_metadata, self.scaled_object_spec = {}, {}  # Set these before `start`.
        self._keda = stage.keda
        self.namespace.read = partial(stage.read, self.namespace)

    def autoscale(self, target=50):
        trigger = objects.trigger(DUTY_CYCLE, target, self._target_type, **self.trigger_metadata)
        scaled_object = objects.scaled_object(NAME, trigger, **self.scaled_object_spec)
        self.hpa = self._keda.create(self.namespace, scaled_object)

    def failures(self):
        return self._keda.failures(self.namespace, NAME)

    @contextmanager
    def never_failing(self):
        """A call may have failed earlier, before the adapter had seen the new HPA."""
        earlier = self.failures()
        yield
        assert self.failures() == earlier, f"replicas: {self.path}"


@pytest.fixture(scope="module")
def stage(cluster, tmp_path_factory):
    directory = tmp_path_factory.mktemp("keda")
    backlog = Backlog(directory / "dumps", slots=0)
    with Monitoring() as monitoring:
        config = monitoring.config(**SOURCE_SETTINGS)
        config["sources"].append(backlog.source)
        adapter = Adapter(directory, config, cluster.adapter_kubeconfig)
        ca, server = adapter.authority.certificate, adapter.identity
        adapter.serve_flags = ["--keda-port", 0, "--keda-client-ca-file", ca]
        adapter.serve_flags += ["--keda-tls-cert-file", server.certificate]
        adapter.serve_flags += ["--keda-tls-private-key-file", server.key]
        with adapter:
            client = tls_flags(ca, adapter.authority.issue_client("keda"))
            scaler = Scaler(logged_port(adapter.process), client)
            with Keda(cluster, scaler, directory / "keda") as keda:
                yield Stage(cluster, monitoring, backlog, adapter, keda)


def gpu_case(case, target_type):
    def play(stage):
        with ScaledApp(stage, case.__name__, target_type) as app:
            case(app)

    play.__name__ = f"{case.__name__}-{target_type}"
    return play


def a_healthy_rollout_does_not_fall_back(app):
    app.scaled_object_spec = {"fallback": FALLBACK}
    one_at_a_time = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    app.start(replicas=10, demand=490, strategy=one_at_a_time)
    app.lifecycle.loading = 1
    with app.never_failing():
        app.roll_out()
        app.holds()
    assert app.path == [10]
    app.wait_until_hpa_has_a_value()


def a_wait_with_no_value_does_not_fall_back(app):
    """No pod is Ready, and given its target the HPA would adopt the surge pod."""
    app.scaled_object_spec = {"fallback": FALLBACK}
    app.start(replicas=3, demand=150)
    app.lifecycle.loading = TIMEOUT
    with app.never_failing():
        for pod in app.pods():
            pod.crashed = True
        app.namespace.update(app.workload, template={"metadata": {"labels": {"version": "2"}}})
        wait_for(lambda: app.namespace.scaling_active(app.hpa)["message"], contains(NO_VALUES))
        app.holds(FALLBACK["failureThreshold"] + LONG)
    assert app.path == [3]


def an_outage_falls_back(app):
    app.scaled_object_spec = {"fallback": FALLBACK}
    app.start(replicas=4, demand=200)
    app.load.stop()
    app.wait_for_replicas(FALLBACK["replicas"])
    assert len(app.failures()) > FALLBACK["failureThreshold"]


def a_gpu_model_in_the_selector_changes_nothing(app):
    """Read as a plain mean, five pods at 48 would shrink to one."""
    app.trigger_metadata = {"selector": "model=Tesla-T4"}
    app.start(replicas=5, demand=240)
    app.holds()
    app.load.demand = 345
    app.settles_at(7)


def queue_scales_from_zero_and_back(stage):
    namespace = Namespace(stage.cluster, "keda-queue")
    workers = namespace.deploy("workers", 0)
    trigger = objects.trigger(PENDING, target=2, activationThreshold=1)
    scaled_object = objects.scaled_object("workers", trigger, minReplicaCount=0)
    try:
        stage.keda.create(namespace, scaled_object)
        for slots, replicas in [(1, 0), (7, 4), (3, 2), (0, 0), (2, 1)]:
            stage.backlog.set(slots)
            wait_for(lambda: stage.read(namespace, PENDING).values, equals([str(slots)]))
            wait_for(lambda: stage.keda.poll(namespace, workers), equals(replicas), TIMEOUT)
    finally:
        namespace.stop_autoscaling()


def the_hpa_shows_the_same_value_while_keda_holds_the_api_service(stage):
    """Only one external adapter fits in a cluster (kedacore/keda#470)."""
    namespace = Namespace(stage.cluster, "keda-same")
    namespace.deploy_gpus(stage.project, NAME, [33, 34, 33, 34, 34])
    wait_for(lambda: stage.read(namespace).values, equals(["34"]))
    try:
        for target_type in TARGET_TYPES:
            fixed = {"minReplicaCount": 5, "maxReplicaCount": 5, "scaleTargetRef": {"name": NAME}}
            trigger = objects.trigger(DUTY_CYCLE, metric_type=target_type)
            hpa = stage.keda.create(
                namespace, objects.scaled_object(target_type.lower(), trigger, **fixed)
            )
            wait_for(partial(namespace.describe, hpa), contains(" 34 / 50\n"), TIMEOUT)
            namespace.stop_autoscaling()
    finally:
        namespace.stop_autoscaling()
    assert SERVICE.items() <= stage.cluster.api.get(API_SERVICE).json["spec"]["service"].items()


# Without the binding, the first would shrink too far and the second would grow too far.
GPU_CASES = [cases.samples_are_late_as_load_falls, cases.new_pods_read_100_while_loading]
PLAYS = [gpu_case(case, target_type) for case in GPU_CASES for target_type in TARGET_TYPES]
PLAYS += [gpu_case(an_outage_falls_back, target_type) for target_type in TARGET_TYPES]
PLAYS += [
    gpu_case(a_healthy_rollout_does_not_fall_back, "AverageValue"),
    gpu_case(a_wait_with_no_value_does_not_fall_back, "AverageValue"),
    gpu_case(a_gpu_model_in_the_selector_changes_nothing, "AverageValue"),
    queue_scales_from_zero_and_back,
    the_hpa_shows_the_same_value_while_keda_holds_the_api_service,
]


@pytest.fixture(scope="module")
def outcomes(request, stage):
    """Starts together the plays that were selected, since they mostly wait."""
    plays = [each["play"] for each in selected(request)]
    with ThreadPoolExecutor(len(plays)) as pool:
        yield {play: pool.submit(play, stage) for play in plays}


@pytest.mark.parametrize("play", PLAYS)
def test_scales_correctly(outcomes, play):
    outcomes[play].result()  # Raises what the play's assertions raised.
