"""A scheduler and kubelet in one, which run nothing and only write what pods' status says."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from rig.kube_api import Watch, format_time

NODE = "gpu-node-1"
NO_ROOM = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."

# A flapping pod is not Ready for the first part of each period, in seconds. The period differs
# from the HPA's so that the two do not keep in step.
FLAP_PERIOD, FLAP_LENGTH = 1.3, 0.4


@dataclass
class Lifecycle:
    """Where a namespace's new pods go, and how many seconds they spend in each state."""

    pending: float = 0
    loading: float = 0  # Running, but not Ready yet.
    terminating: float = 0  # Deleted, but still Ready.
    is_full: bool = False  # New pods are Unschedulable while this holds.
    choose_node: Callable[[str], str] = lambda pod_name: NODE
    is_stuck: Callable[["Pod"], bool] = lambda pod: False  # Goes on loading while this holds.


@dataclass
class Pod:
    """What has happened to a pod. Tests may set `crashed`, `flapping` and `overloaded`."""

    namespace: str
    name: str
    uid: str
    labels: dict
    container: str
    node: str | None
    created_at: float
    started_at: float | None = None
    first_ready_at: int | None = None  # Since the last start, in the API's whole seconds.
    deleted_at: float | None = None
    unschedulable: bool = False
    ready: bool = False
    restarts: int = 0
    crashed: bool = False
    flapping: bool = False
    overloaded: bool = False  # Fails every readiness probe, but goes on with its work.

    @property
    def path(self):
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"

    @property
    def serving(self):
        return self.first_ready_at is not None and self.deleted_at is None


class Kubelet:
    def __init__(self, api):
        self.lifecycles = defaultdict(Lifecycle)  # By namespace.
        self._api = api
        self._pods = {}  # By uid.
        self._stopped = threading.Event()
        self._watch = Watch(api, "/api/v1/pods", self._on_event)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._watch.stop()
        self._thread.join()

    def pods(self, namespace):
        pods = [pod for pod in self._pods.copy().values() if pod.namespace == namespace]
        return sorted(pods, key=lambda pod: pod.name)

    def _on_event(self, event, manifest):
        metadata, spec = manifest["metadata"], manifest["spec"]
        uid = metadata["uid"]
        if event == "DELETED":
            self._pods.pop(uid, None)
        elif uid not in self._pods:
            self._pods[uid] = Pod(
                namespace=metadata["namespace"],
                name=metadata["name"],
                uid=uid,
                labels=metadata.get("labels", {}),
                container=spec["containers"][0]["name"],
                node=spec.get("nodeName"),
                created_at=time.time(),
            )
        elif "deletionTimestamp" in metadata:
            self._pods[uid].deleted_at = self._pods[uid].deleted_at or time.time()

    def _run(self):
        while not self._stopped.wait(0.05):
            for pod in self._pods.copy().values():
                with suppress(OSError):  # Some tests stop the API server.
                    self._advance(pod, self.lifecycles[pod.namespace], time.time())

    def _advance(self, pod, lifecycle, now):
        if pod.deleted_at:
            if now >= pod.deleted_at + lifecycle.terminating:
                self._api.delete(pod.path)
        elif lifecycle.is_full and not pod.node:
            if not pod.unschedulable:
                self._turn_away(pod, now)
        elif now >= pod.created_at + lifecycle.pending:
            if not pod.node:
                self._schedule(pod, lifecycle.choose_node(pod.name))
            self._run_container(pod, lifecycle, now)

    def _turn_away(self, pod, now):
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        condition |= {"message": NO_ROOM, "lastTransitionTime": format_time(now)}
        self._api.patch(f"{pod.path}/status", {"status": {"conditions": [condition]}})
        pod.unschedulable = True

    def _schedule(self, pod, node):
        binding = {"metadata": {"name": pod.name}, "target": {"name": node}}
        self._api.post(f"{pod.path}/binding", binding)
        pod.node, pod.unschedulable = node, False

    def _run_container(self, pod, lifecycle, now):
        before = (pod.started_at, pod.ready)
        if pod.crashed and pod.started_at:
            pod.started_at, pod.first_ready_at, pod.ready = None, None, False
            pod.restarts += 1
        elif not pod.crashed:
            pod.started_at = pod.started_at or now
            loading = now < pod.started_at + lifecycle.loading or lifecycle.is_stuck(pod)
            failing = pod.overloaded or (pod.flapping and now % FLAP_PERIOD < FLAP_LENGTH)
            pod.ready = (pod.serving or not loading) and not failing
        if (pod.started_at, pod.ready) != before:
            self._api.patch(f"{pod.path}/status", {"status": _status(pod, now)})
        if pod.ready and not pod.first_ready_at:
            pod.first_ready_at = int(now)


def _status(pod, now):
    if pod.started_at:
        state = {"running": {"startedAt": format_time(pod.started_at)}}
    else:
        state = {"waiting": {"reason": "CrashLoopBackOff"}}
    container = {"name": pod.container, "ready": pod.ready, "restartCount": pod.restarts}
    condition = {"type": "Ready", "status": str(pod.ready), "lastTransitionTime": format_time(now)}
    return {
        "phase": "Running",
        "conditions": [condition],
        "containerStatuses": [{**container, "state": state}],
    }
