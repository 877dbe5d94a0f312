"""A GPU workload under an HPA, and what it means for that to scale correctly."""

import time
from contextlib import contextmanager

from rig import manifests
from rig.control_plane import DOWNSCALE_STABILIZATION, HPA_SYNC_PERIOD
from rig.kube_api import Watch, collection_path, parse_time
from rig.load import SAMPLE_PERIOD
from rig.namespace import Namespace
from rig.waiting import LONGEST_PAUSE, equals, wait_for

NAME = "inference"

INTERVAL = SAMPLE_PERIOD
MAX_AGE = 10
SOURCE_SETTINGS = {"interval": f"{INTERVAL}s", "maxAge": f"{MAX_AGE}s"}

# Long enough for a wrong answer to get past the HPA's stabilisation window.
LONG = DOWNSCALE_STABILIZATION + 2 * HPA_SYNC_PERIOD
# Long enough for that to happen after the adapter has forgotten the last change.
QUIET = MAX_AGE + LONG
TIMEOUT = 120

# An HPA's metric type and target type, by the name that runs go by. A Service metric is an Object
# metric of a Service in front of the workload.
HPA_TYPES = {
    "AverageValue": ("External", "AverageValue"),
    "Value": ("External", "Value"),
    "Pods": ("Pods", "AverageValue"),
    "Object-AverageValue": ("Object", "AverageValue"),
    "Object-Value": ("Object", "Value"),
    "Service-AverageValue": ("Object", "AverageValue"),
    "Service-Value": ("Object", "Value"),
}


class App:
    """Lives for the length of a `with` block, by default in a namespace of its own."""

    def __init__(self, cluster, feed, case_name, hpa_type, name=NAME, namespace=None):
        self.name = name
        self.namespace = namespace or Namespace(cluster, f"{case_name}-{hpa_type}")
        self.lifecycle = self.namespace.lifecycle
        self.load = feed.new_load(self.pods)
        self.path = []  # Every value that spec.replicas has had.
        self.workload = self.hpa = None
        self._feed = feed
        self._selector = feed.enrol(self)
        self._loads = [self.load]
        self._leg = 0  # Where in `path` the workload last settled.
        self._hpa_type = hpa_type
        self._metric_type, self._target_type = HPA_TYPES[hpa_type]
        self._watch = None

    def __enter__(self):
        return self

    def __exit__(self, _type, failure, _traceback):
        if failure and self.hpa:
            failure.add_note(self.namespace.describe(self.hpa))
        self.namespace.stop_autoscaling()
        for load in self._loads:
            load.stop()
        if self._watch:
            self._watch.stop()

    def pods(self):
        return self._pods_of(self.name)

    def deploy(self, replicas, demand, **spec):
        """Returns once every pod has a sample that counts, unless only an HPA would bring one."""
        self.workload = self.namespace.deploy(self.name, replicas, **(self._feed.workload | spec))
        collection = collection_path("apps/v1", self.workload["kind"], self.namespace.name)
        self._watch = Watch(self.namespace.cluster.api, collection, self._record)
        self.load.demand = demand
        if not self._feed.needs_hpa:
            self._wait_for_warm_samples(replicas, demand)

    def autoscale(self, **options):
        feed = self._feed
        options = {
            "metric": feed.alias or feed.metric,
            "metric_type": self._metric_type,
            "selector": self._selector,
            "target": feed.target,
        } | options
        if self._hpa_type.startswith("Service"):
            service = manifests.service("front", {"app": self.name})
            options["described"] = self.namespace.create(service)
        self.hpa = self.namespace.autoscale(self.workload, target_type=self._target_type, **options)

    def start(self, replicas, demand, behavior=None, **spec):
        """Reaches a steady state under an HPA whose target stands for a demand of 50."""
        self.deploy(replicas, demand, **spec)
        self.autoscale(**{"behavior": behavior} if behavior else {})
        if self._feed.needs_hpa:
            self._wait_for_warm_samples(replicas, demand)
        self.wait_until_hpa_has_a_value()

    def roll_out(self):
        """Replaces every pod."""
        old_pods = {pod.uid for pod in self.pods()}
        self._change_template()
        wait_for(lambda: old_pods & {pod.uid for pod in self.pods()}, equals(set()), TIMEOUT)

    @contextmanager
    def stuck_rollout(self):
        """A rollout whose pods do not become Ready until the `with` block ends."""
        was_stuck = self.lifecycle.is_stuck
        self.lifecycle.is_stuck = lambda pod: "version" in pod.labels or was_stuck(pod)
        self._change_template()
        wait_for(lambda: any("version" in pod.labels for pod in self.pods()), timeout=TIMEOUT)
        yield
        self.lifecycle.is_stuck = was_stuck

    def add_canary(self, replicas, demand):
        """Another Deployment, with its own load, whose pods the workload's selector matches too."""
        load = self._feed.new_load(lambda: self._pods_of("canary"))
        load.demand = demand
        self._loads.append(load)
        labels = {"app": self.name, "track": "canary"}
        self.namespace.create(manifests.workload("canary", replicas, labels=labels))
        ready = equals([True] * replicas)
        wait_for(lambda: [pod.serving for pod in self._pods_of("canary")], ready, TIMEOUT)

    def neighbour(self):
        """Another app in this namespace, whose HPA lists the same metric."""
        cluster = self.namespace.cluster
        return App(cluster, self._feed, None, self._hpa_type, "neighbour", self.namespace)

    def status(self):
        """The labels of the HPA's row in `hpa_status`."""
        items = self.namespace.read("hpa_status", f"hpa={self.name}").items
        assert len(items) == 1, items
        return items[0]["metricLabels"]

    def wait_until_hpa_has_a_value(self):
        wait_for(lambda: self.namespace.scaling_active(self.hpa)["status"], equals("True"), TIMEOUT)

    def wait_for_replicas(self, count):
        wait_for(lambda: self.path[-1], equals(count), TIMEOUT)

    def turns_at(self, count):
        """Waits for `count`, by a sound path. The next path begins there, and may retrace it."""
        self.wait_for_replicas(count)
        self._check_path(count)
        self._leg = self.path.index(count, self._leg)

    def holds(self, seconds=LONG):
        """Lets `seconds` pass, in which the replica count must not change."""
        before = list(self.path)
        time.sleep(seconds)
        assert self.path == before, f"scaled when it should have held: {self.path}"

    def settles_at(self, count):
        """Asserts that the workload gets to `count` pods by a sound path, and stays there.

        The path begins where the workload last settled.
        """
        deadline = time.monotonic() + TIMEOUT
        quiet_until = time.monotonic() + QUIET
        while (now := time.monotonic()) < quiet_until:
            self._check_path(count)
            if self.path[-1] != count or [pod.serving for pod in self.pods()] != [True] * count:
                assert now < deadline, f"did not reach {count}: {self.path}"
                quiet_until = now + QUIET
            time.sleep(LONGEST_PAUSE)
        self._leg = self.path.index(count, self._leg)
        # An HPA that gets only errors would hold too.
        self.wait_until_hpa_has_a_value()

    def _wait_for_warm_samples(self, replicas, demand):
        warm_at = time.time() + self._feed.warm_up
        probe, readings = self._feed.steady_state(self, replicas, demand)

        def warm_samples():
            items = self.namespace.read(self._feed.metric, probe).items
            return [item["value"] for item in items if parse_time(item["timestamp"]) >= warm_at]

        wait_for(warm_samples, equals(readings), TIMEOUT)

    def _check_path(self, goal):
        path = self.path[self._leg :]
        low, high = sorted([path[0], goal])
        assert all(low - 1 <= count <= high + 1 for count in path), f"strayed from {goal}: {path}"
        assert len(set(path)) == len(path), f"flapped: {path}"

    def _pods_of(self, deployment):
        pods = self.namespace.pods(self.name)
        return [pod for pod in pods if pod.name.startswith(f"{deployment}-")]

    def _change_template(self):
        self.namespace.update(self.workload, template={"metadata": {"labels": {"version": "2"}}})

    def _record(self, _event, workload):
        replicas = workload["spec"]["replicas"]
        if workload["metadata"]["name"] == self.name and self.path[-1:] != [replicas]:
            self.path.append(replicas)
