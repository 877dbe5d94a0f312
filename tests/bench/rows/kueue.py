"""What a large Kueue costs `serve`: a list, a spell of changes, a second list, and polls."""

import json
import queue
import time
import uuid
from contextlib import ExitStack
from functools import partial
from string import Template
from urllib.parse import parse_qsl, urlsplit

from lab.api_server import PROXY_NAME, ApiServer
from lab.fleet import Fleet
from lab.installation import HPA_HEADERS, PATIENCE
from lab.result import at_most
from lab.usage import Run, cpu_seconds, in_turns, new_folder, peak_mib
from rig.adapter import Adapter
from rig.asking import own_metric
from rig.kueue import GPU, GROUP, SOURCE
from rig.metrics import metric_path
from rig.waiting import at_least, equals, wait_for

QUEUES, WORKLOADS_EACH, QUEUES_PER_COHORT = 500, 100, 10
MOST_MIB, MOST_TIMES = 40, 12
FLAVORS, RESOURCES = ["a100", "l4"], {"cpu": "64", "memory": "512Gi", GPU: "8"}
GPUS_EACH = 4  # What a Workload asks for.
# Both sizes get as many polls, unless the lists outlast them.
INTERVAL, POLLS = "3s", 6
TIME = "2025-10-06T08:00:00Z"


def _object(kind, metadata, spec, status):
    metadata |= {"creationTimestamp": TIME, "generation": 1, "resourceVersion": "1"}
    fields = {"metadata": metadata, "spec": spec, "status": status}
    return json.dumps({"apiVersion": f"{GROUP}/v1beta2", "kind": kind, **fields}, separators=",:")


def _fields_of(value):
    if isinstance(value, list):
        return _fields_of(value[0])
    members = value.items() if isinstance(value, dict) else []
    return {f"f:{key}": _fields_of(member) for key, member in members}


def _workload_template():
    """A Job's, of some 4 kB, that was preempted and waits again: the kind with most to keep."""
    container = {
        "name": "trainer",
        "image": "registry.invalid/ml/trainer:2025.10.06-cuda12.4",
        "args": ["python", "-m", "train", "--config=/etc/run/config.yaml", "--run=$name"],
        "env": [{"name": f"TRAINER_SETTING_{n}", "value": f"/data/$name/{n}"} for n in range(12)],
        "resources": {"requests": {"cpu": "7500m", "memory": "48Gi"}, "limits": {GPU: "1"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    pod = {
        "containers": [container],
        "restartPolicy": "Never",
        "tolerations": [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    }
    pod_set = {"name": "main", "count": GPUS_EACH, "template": {"spec": pod}}
    spec = {"active": True, "podSets": [pod_set], "priority": 100, "queueName": "main"}
    message = "Preempted to accommodate a workload (UID: $uid) due to reclamation within the cohort"
    states = {"QuotaReserved": False, "Admitted": False, "Evicted": True, "Preempted": True}
    shared = {"lastTransitionTime": TIME, "message": message, "reason": "Preempted"}
    requests = {"cpu": "30", "memory": "192Gi", GPU: str(GPUS_EACH)}
    status = {
        "conditions": [{"type": key, "status": str(on), **shared} for key, on in states.items()],
        "resourceRequests": [{"name": "main", "resources": requests}],
        "schedulingStats": {"evictions": [{"count": "$preemptions", "reason": "Preempted"}]},
    }
    metadata = {
        "name": "job-$name",
        "namespace": "$namespace",
        "uid": "$uid",
        "labels": {f"{GROUP}/job-uid": "$uid"},
        "finalizers": [f"{GROUP}/resource-in-use"],
        "ownerReferences": [
            {"apiVersion": "batch/v1", "kind": "Job", "name": "$name", "uid": "$uid"}
        ],
        "managedFields": [
            {"manager": "kueue", "time": TIME, "fieldsV1": _fields_of(part)}
            for part in [{"spec": spec}, {"status": status}]
        ],
    }
    text = _object("Workload", metadata, spec, status)
    return Template(text.replace('"$preemptions"', "$preemptions"))


WORKLOAD = _workload_template()


class KueueServer(ApiServer):
    """A small fleet's API server with Kueue. Each ClusterQueue has a namespace of its own."""

    def __init__(self, directory, queues):
        super().__init__(directory, Fleet(10))
        self.queues, self.workloads = queues, queues * WORKLOADS_EACH
        self._preemptions = [1] * self.workloads
        self._workload_events = queue.Queue()

    def preempt(self, numbers, watched):
        """If it is not `watched`, the watch expires, and only a new list shows the change."""
        for number in numbers:
            self._preemptions[number] += 1
            if watched:
                event = f'{{"type":"MODIFIED","object":{self._workload(number)}}}\n'
                self._workload_events.put(event.encode())
        if not watched:
            self._workload_events.put(None)

    def preemptions(self):
        return sum(self._preemptions)

    def _respond(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if url.path.endswith("/workloads") and "watch" in query:
            deadline = time.monotonic() + int(query["timeoutSeconds"])
            self._watch(request, self._workload_events, deadline)
        else:
            super()._respond(request)

    def _list(self, request, plural, query):
        collections = {
            "clusterqueues": (self.queues, self._cluster_queue),
            "cohorts": (self.queues // QUEUES_PER_COHORT, self._cohort),
            "localqueues": (self.queues, self._local_queue),
            "workloads": (self.workloads, self._workload),
        }
        if plural not in collections:
            super()._list(request, plural, query)
            return
        count, item = collections[plural]
        start = int(query.get("continue", 0))
        end = min(count, start + int(query.get("limit", count)))
        metadata = {"resourceVersion": "1", **({"continue": str(end)} if end < count else {})}
        items = ",".join(map(item, range(start, end)))
        request.reply(200, f'{{"metadata":{json.dumps(metadata)},"items":[{items}]}}')

    def _cluster_queue(self, number):
        def flavors(key):
            amounts = [{"name": name, key: amount} for name, amount in RESOURCES.items()]
            return [{"name": flavor, "resources": amounts} for flavor in FLAVORS]

        spec = {
            "cohortName": f"department-{number // QUEUES_PER_COHORT}",
            "resourceGroups": [
                {"coveredResources": list(RESOURCES), "flavors": flavors("nominalQuota")}
            ],
        }
        status = dict.fromkeys(["flavorsReservation", "flavorsUsage"], flavors("total"))
        status["pendingWorkloads"] = WORKLOADS_EACH
        return _object("ClusterQueue", {"name": f"team-{number}"}, spec, status)

    def _cohort(self, number):
        return _object("Cohort", {"name": f"department-{number}"}, {"parentName": "company"}, {})

    def _local_queue(self, number):
        metadata = {"name": "main", "namespace": f"team-{number}"}
        return _object("LocalQueue", metadata, {"clusterQueue": f"team-{number}"}, {})

    def _workload(self, number):
        return WORKLOAD.substitute(
            name=f"hyperparameter-sweep-{number:06}-7c9f4",
            namespace=f"team-{number // WORKLOADS_EACH}",
            uid=uuid.UUID(int=(number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128),
            preemptions=self._preemptions[number],
        )


def measured(directory, queues):
    """With no queues it has no source either."""
    with ExitStack() as stack:
        api = stack.enter_context(KueueServer(new_folder(directory), queues))
        config = {"sources": [SOURCE | {"interval": INTERVAL}] if queues else []}
        adapter = stack.enter_context(Adapter(new_folder(directory), config, api.kubeconfig))
        client = adapter.client(api.front_proxy.issue_client(PROXY_NAME))

        def reaches(metric, expected):
            def read():
                return client.get(metric_path(metric), dict(HPA_HEADERS)).values

            wait_for(read, equals([str(expected)]), PATIENCE)

        if queues:
            reaches("queue_pending_gpus", api.workloads * GPUS_EACH)
            for watched in [True, False]:
                api.preempt(range(0, api.workloads, 10), watched)
                reaches("queue_preempted_workloads", api.preemptions())
            wait_for(partial(own_metric, adapter, "source_polls_total"), at_least(POLLS), PATIENCE)
        pid = adapter.process.pid
        return Run(cpu_seconds(pid), peak_mib(pid), "")


def kueue(directory):
    sizes = [0, QUEUES // 10, QUEUES]
    none, tenth, whole = in_turns(*(partial(measured, directory, each) for each in sizes), rounds=3)
    size = f"{QUEUES} ClusterQueues, {QUEUES * WORKLOADS_EACH:,} Workloads"
    detail = f"{size}: a peak of {whole.peak_mib:.1f} MiB against {none.peak_mib:.1f}"
    yield at_most(whole.peak_mib - none.peak_mib, MOST_MIB, "MiB", detail)
    detail = f"{whole.cpu_seconds:.2f} s of CPU against {tenth.cpu_seconds:.2f} for a tenth"
    yield at_most(whole.cpu_seconds / tenth.cpu_seconds, MOST_TIMES, "times", detail)
