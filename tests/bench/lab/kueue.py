"""A stand-in for an API server that has Kueue's objects too."""

import json
import queue
import time
import uuid
from string import Template
from urllib.parse import parse_qsl, urlsplit

from lab.api_server import ApiServer
from rig.kueue import GPU, GROUP

WORKLOADS_EACH, QUEUES_PER_COHORT = 100, 10
FLAVORS, RESOURCES = ["a100", "l4"], {"cpu": "64", "memory": "512Gi", GPU: "8"}
GPUS_EACH = 4  # What a Workload asks for.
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
    """A fleet's API server with Kueue. Each ClusterQueue has a namespace of its own."""

    def __init__(self, directory, fleet, queues, workloads_each=WORKLOADS_EACH):
        super().__init__(directory, fleet)
        self.queues, self.workloads = queues, queues * workloads_each
        self._workloads_each = workloads_each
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

    def _collections(self):
        return super()._collections() | {
            "clusterqueues": (self.queues, self._cluster_queue),
            "cohorts": (self.queues // QUEUES_PER_COHORT, self._cohort),
            "localqueues": (self.queues, self._local_queue),
            "workloads": (self.workloads, self._workload),
        }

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
        status["pendingWorkloads"] = self._workloads_each
        return _object("ClusterQueue", {"name": f"team-{number}"}, spec, status)

    def _cohort(self, number):
        return _object("Cohort", {"name": f"department-{number}"}, {"parentName": "company"}, {})

    def _local_queue(self, number):
        metadata = {"name": "main", "namespace": f"team-{number}"}
        return _object("LocalQueue", metadata, {"clusterQueue": f"team-{number}"}, {})

    def _workload(self, number):
        return WORKLOAD.substitute(
            name=f"hyperparameter-sweep-{number:06}-7c9f4",
            namespace=f"team-{number // self._workloads_each}",
            uid=uuid.UUID(int=(number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128),
            preemptions=self._preemptions[number],
        )
