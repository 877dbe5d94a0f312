"""The routes by which a workload's load reaches its HPA.

Cases are written for a target of 50. A feed with another target scales the load to match, so the
right number of replicas is the same on every feed.
"""

import time
from collections import defaultdict

from closed_loop.app import INTERVAL, MAX_AGE
from rig.exporter import GPU_UTIL, gpu_labels, row
from rig.kubelet import NODE
from rig.load import Load
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, NODE_DUTY_CYCLE
from rig.resource_manager import Queue

CHOSEN_NODE, CHOSEN_INSTANCE = "chosen-node", "4242"

WAITING_TYPE = "custom.googleapis.com/requests_waiting"
WAITING = {
    "name": "custom_waiting",
    "source": "gke",
    "filter": f'metric.type = "{WAITING_TYPE}"',
    "unit": "count",
    "perPod": True,
}


def by_name(project, exporter, resource_manager):
    scraped = {"dcgm": WholeGpus(), "own-shares": OwnShares(), "repeated": RepeatedDevice()}
    scraped |= {"node-pool": NodePool(), "dcgm-name": DcgmName()}
    idle = row(GPU_UTIL, 0, gpu_labels("GPU-idle"))
    exporter.page = lambda: idle + "".join(feed.page() for feed in scraped.values())
    project.describe(WAITING_TYPE, value_type="DOUBLE")
    counts = {"count-2": Count(project, 2000), "count-500m": Count(project, 500)}
    selected = {
        "model": Gke(project, selector={"metric.labels.model": "Tesla-T4"}),
        "instance": OneInstance(project),
        "max": Gke(project, DUTY_CYCLE, {"reduce": "max"}),
        "mean": Gke(project, selector={"reducer": "REDUCE_MEAN"}),
    }
    queue = YarnQueue()
    resource_manager.list_queues = queue.queues
    return {"gke": Gke(project), **scraped, **counts, **selected, "queue": queue}


class Feed:
    """A subclass adds `new_load(list_pods)`."""

    metric, target = GOOGLE_DUTY_CYCLE, 50
    alias = None  # What the HPA calls the metric, if not that.
    selector = None
    workload = {}  # Defaults for its spec.
    warm_up = 2 * INTERVAL  # Seconds until an answer owes nothing to an earlier load.
    needs_hpa = False  # Whether the source measures only the pods of an HPA that names the metric.

    def enrol(self, app):
        """Prepares for an app that has no pods yet, and returns its HPA's matchLabels."""
        return self.selector

    def steady_state(self, app, replicas, demand):
        """A selector, and the values that it gets while there is no HPA."""
        return f"label.app={app.name},by=pod", [self.reading(round(demand / replicas))] * replicas

    def reading(self, demand_per_pod):
        """What `by=pod` shows in a steady state."""
        return str(self._scaled(demand_per_pod))

    def _scaled(self, demand):
        return round(demand * self.target / 50)


class Gke(Feed):
    """GKE's container duty cycle."""

    def __init__(self, project, metric=GOOGLE_DUTY_CYCLE, selector=None):
        self._project = project
        self.metric, self.selector = metric, selector

    def new_load(self, list_pods):
        return Load(self._project, list_pods)


class OneInstance(Gke):
    """The selector picks the first pod's instance alone.

    That pod outlives a scale-down, since a ReplicaSet first deletes pods that share a node.
    """

    def enrol(self, app):
        nodes = iter([CHOSEN_NODE])
        app.lifecycle.choose_node = lambda pod_name: next(nodes, NODE)
        return {"resource.labels.instance_id": CHOSEN_INSTANCE}


class Count(Feed):
    """A user-defined count for each pod."""

    metric = WAITING["name"]

    def __init__(self, project, target_thousandths):
        self._project = project
        self._thousandths = target_thousandths // 50  # For each unit of demand.
        self.target = _quantity(target_thousandths)

    def new_load(self, list_pods):
        return Load(self, list_pods)

    def record(self, demands, **when):
        counts = {
            series._replace(metric_type=WAITING_TYPE): demand * self._thousandths / 1000
            for series, demand in demands.items()
        }
        self._project.record(counts, **when)

    def reading(self, demand_per_pod):
        return _quantity(demand_per_pod * self._thousandths)


class WholeGpus(Feed):
    """dcgm-exporter, with a GPU for each pod. Rows have no time, so a scrape takes the samples."""

    warm_up = MAX_AGE  # The adapter averages these samples, since each is of one instant.

    def __init__(self):
        self._loads = []

    def new_load(self, list_pods):
        load = Load(None, list_pods)
        self._loads.append(load)
        return load

    def page(self):
        rows = []
        for load in list(self._loads):
            pods = [
                (series.resource_labels, self._scaled(demand))
                for series, demand in load.sample(time.time()).items()
            ]
            rows += self._rows([(at["pod_name"], at["namespace_name"], use) for at, use in pods])
        return "".join(rows)

    def _rows(self, pods):
        return [_row(f"GPU-{namespace}-{pod}", use, pod, namespace) for pod, namespace, use in pods]


class DcgmName(WholeGpus):
    """The exporter's own name, which HPAs that were written for prometheus-adapter have."""

    alias = GPU_UTIL


class OwnShares(WholeGpus):
    """Two pods to a GPU, as newer exporters report them: the device, then each pod's share."""

    # Two pods that can use 50 each fit in one GPU. A lower target would round a demand of 56 a pod
    # to within the tolerance, and make a neighbouring count right too.
    target = 25

    def __init__(self):
        super().__init__()
        self._seats = {}  # By namespace: its pods, in the order in which they were first seen.

    def _rows(self, pods):
        for gpu, sharers in self._by_gpu(pods).items():
            yield _row(gpu, sum(use for _, _, use in sharers))
            yield from (_row(gpu, use, pod, namespace) for pod, namespace, use in sharers)

    def _by_gpu(self, pods):
        gpus = {}
        for pod, namespace, use in pods:
            seats = self._seats.setdefault(namespace, {})
            seat = seats.setdefault(pod, len(seats))
            gpus.setdefault(f"GPU-{namespace}-{seat // 2}", []).append((pod, namespace, use))
        return gpus


class RepeatedDevice(WholeGpus):
    """Two pods to a GPU, as older exporters report them: the device's value for each pod.

    The target is then the device's, so the cases' counts hold only while every GPU has both its
    pods. A StatefulSet of even size sees to that.
    """

    workload = {"kind": "StatefulSet", "podManagementPolicy": "Parallel"}

    def _rows(self, pods):
        gpus = defaultdict(dict)
        for pod, namespace, use in pods:
            gpus[namespace, int(pod.rpartition("-")[2]) // 2][pod] = use / 2
        for (namespace, number), shares in gpus.items():
            gpu, device = f"GPU-{namespace}-{number}", round(sum(shares.values()))
            yield from (_row(gpu, device, pod, namespace) for pod in shares)


class NodePool(WholeGpus):
    """A node metric. Each pod brings a GPU to a node that is named after the app's namespace."""

    metric = NODE_DUTY_CYCLE

    def enrol(self, app):
        return {"node": app.namespace.name}

    def steady_state(self, app, replicas, demand):
        return f"node={app.namespace.name}", [self.reading(round(demand / replicas))]

    def _rows(self, pods):
        for pod, namespace, use in pods:
            yield row(GPU_UTIL, use, gpu_labels(f"GPU-{namespace}-{pod}", node=namespace))


class YarnQueue(Feed):
    """A queue percentage. Each serving pod adds to a queue that is named after its namespace."""

    metric = "queue_usage"
    POD_MB = 100 * 1024
    OTHER_MB = 512  # With no capacity at all a queue has no percentage, and could wake nothing.

    def __init__(self):
        self._apps = []

    def new_load(self, list_pods):
        return Load(None, list_pods)

    def enrol(self, app):
        self._apps.append(app)
        return {"queue": app.namespace.name}

    def steady_state(self, app, replicas, demand):
        return f"queue={app.namespace.name}", [self.reading(round(demand / replicas))]

    def queues(self):
        return {app.namespace.name: self._queue(app) for app in list(self._apps)}

    def _queue(self, app):
        maximum = self.OTHER_MB + self.POD_MB * sum(pod.serving for pod in app.pods())
        return Queue(min(self.POD_MB * app.load.demand // 100, maximum), maximum)


def _row(gpu, duty_cycle, pod=None, namespace=None):
    return row(GPU_UTIL, duty_cycle, gpu_labels(gpu, pod, namespace))


def _quantity(thousandths):
    return f"{thousandths}m" if thousandths % 1000 else str(thousandths // 1000)
