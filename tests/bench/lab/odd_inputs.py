"""Inputs of other shapes than those on which the adapter was tuned."""

import json
import random
from datetime import datetime
from zoneinfo import ZoneInfo

from grid import dumps
from grid.records import Job
from lab.model_servers import ModelFleet
from lab.past import GPU, HOUR, MONTH, START
from rig import manifests
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE


class UnevenFleet(ModelFleet):
    """One Deployment has half of the pods. Each other pod is a Deployment, two to a namespace."""

    WIDE = "wide"  # That Deployment, its HPA and its namespace.

    def __init__(self, pods, metric=DUTY_CYCLE):
        super().__init__(pods)
        self.metric, self._wide = metric, pods // 2
        self.workloads = self.hpas = pods - self._wide + 1

    def namespace(self, pod):
        return self.WIDE if pod < self._wide else f"tenant-{pod // 2}"

    def workload_name(self, pod):
        return self.WIDE if pod < self._wide else f"notebook-{pod}"

    def first_pod(self, workload):
        return workload and self._wide + workload - 1

    def hpa_json(self, number):
        return super().hpa_json(number).replace('"maxReplicas": 20', '"maxReplicas": 9000')


def yarn_tree(directory, leaves):
    """A source that replays a tree of queues, three to a parent, with five applications a leaf."""

    def queue(name, numbers):
        share = {"absoluteCapacity": 100 * len(numbers) / leaves, "absoluteMaxCapacity": 100}
        if len(numbers) == 1:
            used = {"memory": 1024, "vCores": 1}
            return {"queueName": f"q{numbers[0]}", "resourcesUsed": used, **share}
        parts = [numbers[first::3] for first in range(min(3, len(numbers)))]
        children = [queue(f"group{place}", part) for place, part in enumerate(parts)]
        used = {"memory": 1024 * len(numbers), "vCores": len(numbers)}
        return {"queueName": name, "resourcesUsed": used, "queues": {"queue": children}, **share}

    def app(number):
        began = (START + number * MONTH // (5 * leaves)) * 1000
        times = {"startedTime": began, "finishedTime": began + 9 * HOUR * 1000}
        used = {"memorySeconds": 10**7, "vcoreSeconds": 10**4, "preemptedResourceMB": 1024}
        used |= {"preemptedResourceVCores": 1, "numNonAMContainerPreempted": 1}
        place = {"id": f"application_1_{number}", "queue": f"q{number % leaves}"}
        return {"state": "FINISHED", "numAMContainerPreempted": 0, **place, **times, **used}

    node = {"id": "node:1", "state": "RUNNING", "usedMemoryMB": 0, "usedVirtualCores": 0}
    node |= {"availMemoryMB": 4096 * leaves, "availableVirtualCores": 4 * leaves}
    root = queue("root", range(leaves)) | {"type": "capacityScheduler"}
    for name, reply in {
        "scheduler": {"scheduler": {"schedulerInfo": root}},
        "nodes": {"nodes": {"node": [node]}},
        "apps": {"apps": {"app": [app(number) for number in range(5 * leaves)]}},
    }.items():
        (directory / f"{name}.json").write_text(json.dumps(reply))
    return {"name": "yarn", "type": "yarn", "replay": str(directory)}


def grid_cell(directory, size):
    """A source of that many queues, users and limited array jobs. Each host has ten queues."""
    numbers = range(1, size + 1)
    tree = [("/", "", 1, 1, 1), ("/default", "", 100, 1, 1)]
    tree += [(f"/default/user{n}", f"user{n}", 100, 1 / size, 1 / size) for n in numbers]
    instances = [
        dumps.instance(f"q{n}.q@host{n // 10}", 1, 8, "hc:4", jobs=[dumps.job(n, "r", tasks="1")])
        for n in numbers
    ]
    waiting = [dumps.job(n, tasks="2-75000:1") for n in numbers]
    large = {
        dumps.SHARES: dumps.share_mon(*tree),
        dumps.QUEUES: dumps.queue_summary(**{f"q{n}": (1, 7, 8) for n in numbers}),
        dumps.JOBS: dumps.job_list(instances, waiting),
        dumps.HOSTS: dumps.host_list(**{f"host{n // 10}": "hc:4" for n in numbers}),
        dumps.DETAILS: dumps.job_details(dict.fromkeys(numbers, 20)),
    }
    dumps.write_dumps(directory, dumps.HEALTHY | large)
    return {"name": "grid", "type": "gridengine", "directory": str(directory)}


def old_hpas(count):
    """Of a removed version, as YAML documents."""
    for number in range(count):
        yield f"""---
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {{name: web-{number}}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web-{number}}}
  maxReplicas: 5
  metrics:
    - type: External
      external: {{metricName: {GOOGLE_DUTY_CYCLE}, targetAverageValue: 50}}
"""


def hpa_list(count):
    """Deployments and their Pods and Object HPAs, on one line. The metric's name is misspelt."""
    items = []
    for number in range(count):
        owner, kind = manifests.workload(f"web-{number}", 2), ["Pods", "Object"][number % 2]
        items += [owner, manifests.hpa(owner, metric_type=kind, metric="gpu_duty_cycel")]
    yield json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def scaled_objects(count):
    """Every other one is a ScaledJob. Each has a target that no percentage can."""
    metadata = {"scalerAddress": "usage-adapter:9090", "metric": DUTY_CYCLE, "target": "150"}
    for number in range(count):
        kind, name = ["ScaledObject", "ScaledJob"][number % 2], f"web-{number}"
        spec = {"jobTargetRef": {}} if number % 2 else {"scaleTargetRef": {"name": name}}
        spec["triggers"] = [{"type": "external", "metadata": metadata}]
        yield f"---\n{json.dumps(manifests.manifest('keda.sh/v1alpha1', kind, name, spec=spec))}\n"


def json_accounting(jobs):
    """In no order of time, with fifty jobs a user."""
    chance = random.Random(1)
    for number in range(jobs):
        end, user = START + chance.randrange(MONTH), f"user{number // 50}"
        yield Job(user, end=end, seconds=40 * HOUR, number=number + 1, mem=3).json_line()


def spreadsheet(queues):
    """Shuffled rows with local times, decimal commas and short names, at uneven times."""
    chance, zone, rows = random.Random(1), ZoneInfo("Asia/Kathmandu"), []
    for queue in range(queues):
        for number, minute in enumerate(chance.sample(range(MONTH // 60), 100)):
            moment = datetime.fromtimestamp(START + 60 * minute, zone)
            name = f"q{queue}" if number % 2 else f"root.unit{queue % 30}.q{queue}"
            value = f"{chance.randrange(100)},{chance.randrange(100):02}%"
            rows.append(f'"{name}";{value};{moment:%d/%m/%Y %H:%M};queue_usage\r\n')
    chance.shuffle(rows)
    return ["Usage of the queues\r\n", "Queue;Value;Time;Metric\r\n", *rows]


def short_pods(count):
    """Each is a Job of a few hours. Many overlap on one GPU."""
    chance = random.Random(1)
    yield "time,metric,value,seconds,namespace,workload,pod,node,gpu,model,label.team\n"
    for pod in range(count):
        gpu, began = chance.randrange(count // 100), START + chance.randrange(MONTH - 9 * HOUR)
        labels = f"team-{pod % 40},Job/run-{pod},run-{pod}-x,node-{gpu // 2},{GPU.format(gpu)}"
        for hour in range(3):
            sample = f"{began + hour * HOUR},gpu_duty_cycle,{chance.randrange(101)},{HOUR}"
            yield f"{sample},{labels},NVIDIA {['L4', 'A100'][gpu % 2]},t{pod % 97}\n"
