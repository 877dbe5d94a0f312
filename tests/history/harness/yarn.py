"""A folder of ResourceManager replies, in Hadoop 2.7's form, that a test rewrites as it goes."""

import json
import time
from urllib.parse import urlsplit

from rig.loopback import Server
from rig.waiting import equals, wait_for

GB = 1024
CAPACITIES = {"a": 30, "b": 50, "c": 20}
# A queue's limit for application masters, as each resource calculator rounds it.
MEMORY_ONLY = {"AMResourceLimit": {"memory": 10 * GB, "vCores": 1}}
DOMINANT = {"AMResourceLimit": {"memory": 10 * GB, "vCores": 10}}


class SavedCluster:
    """It has 100 GB and 100 vCores, so an amount of either is also a percentage of the cluster."""

    def __init__(self, folder):
        self.folder = folder
        self.capacities = dict(CAPACITIES)
        self._applications = {}
        self._more_fields = {name: {} for name in CAPACITIES}
        folder.mkdir()
        self._write("nodes", {"nodes": {"node": [_node()]}})
        self._write("apps", {"apps": None})
        self.use()

    def config(self, history_path, **history):
        source = {"name": "hadoop", "type": "yarn", "replay": str(self.folder)}
        return {
            "sources": [source | {"interval": "200ms", "maxAge": "1m"}],
            "history": {"path": str(history_path), **history},
        }

    def use(self, **gigabytes):
        """Queues that are not named become idle."""
        queues = [
            {
                "queueName": name,
                "absoluteCapacity": capacity,
                "absoluteMaxCapacity": 100,
                "resourcesUsed": {"memory": gigabytes.get(name, 0) * GB, "vCores": 0},
                **self._more_fields.get(name, {}),
            }
            for name, capacity in self.capacities.items()
        ]
        root = {"type": "capacityScheduler", "queueName": "root", "queues": {"queue": queues}}
        self._write("scheduler", {"scheduler": {"schedulerInfo": root}})

    def describe(self, queue, **fields):
        """From now on the queue's entry has these fields too. Every queue becomes idle."""
        self._more_fields[queue] |= fields
        self.use()

    def resize(self, gigabytes, vcores):
        size = {"availMemoryMB": gigabytes * GB, "availableVirtualCores": vcores}
        self._write("nodes", {"nodes": {"node": [_node() | size]}})

    def add_label(self, label, queues, exclusivity):
        """A second node, which these queues share equally. The replies take Hadoop 2.8's form."""
        self._write("nodes", {"nodes": {"node": [_node(), _node(label)]}})
        entry = {"name": label, "exclusivity": exclusivity}
        self._write("get-node-labels", {"nodeLabelInfo": [entry]})
        for queue, capacity in self.capacities.items():
            shares = {"": capacity} | ({label: 100 / len(queues)} if queue in queues else {})
            capacities = [
                {"partitionName": name, "absoluteCapacity": share, "absoluteMaxCapacity": 100}
                for name, share in shares.items()
            ]
            idle = [{"partitionName": name, "used": {"memory": 0, "vCores": 0}} for name in shares]
            self.describe(
                queue,
                nodeLabels=[label] if queue in queues else [],
                capacities={"queueCapacitiesByPartition": capacities},
                resources={"resourceUsagesByPartition": idle},
            )

    def list_application(
        self, number, queue, *, start, end, gigabytes=1, vcores=1, running=False, tasks=0, masters=0
    ):
        """It held that much from `start` to `end`, and lost containers of <2 GB, 1 vCore>."""
        self._applications[number] = {
            "id": f"application_1700000000000_{number:04}",
            "queue": queue,
            "state": "RUNNING" if running else "FINISHED",
            "startedTime": start * 1000,
            "finishedTime": 0 if running else end * 1000,
            "elapsedTime": (end - start) * 1000,
            "allocatedMB": gigabytes * GB if running else -1,
            "allocatedVCores": vcores if running else -1,
            "memorySeconds": gigabytes * GB * (end - start),
            "vcoreSeconds": vcores * (end - start),
            "numNonAMContainerPreempted": tasks,
            "numAMContainerPreempted": masters,
            "preemptedResourceMB": 2 * GB * (tasks + masters),
            "preemptedResourceVCores": tasks + masters,
        }
        self._write_applications()

    def amend_application(self, number, **fields):
        self._applications[number] |= fields
        self._write_applications()

    def hide_application(self, number):
        """As it is listed to someone who has no right to view it."""
        self.amend_application(number, startedTime=0, finishedTime=0, elapsedTime=0)

    def preempt(self, tasks):
        """One application runs in root.a, and has lost that many containers so far."""
        now = int(time.time())
        self.list_application(1, "a", start=now - 60, end=now, running=True, tasks=tasks)

    def over_http(self, state="ACTIVE"):
        """A server of the same replies, for a `with` block."""

        def respond(request):
            name = urlsplit(request.path).path.rpartition("/")[2]
            file = self.folder / f"{name}.json"
            if name == "info":
                request.reply(200, {"clusterInfo": {"haState": state, "startedOn": 1.7e12}})
            elif file.exists() and state == "ACTIVE":
                request.reply(200, file.read_text())
            else:
                request.reply(404, "")

        return Server(respond)

    def evict(self, number):
        del self._applications[number]
        self._write_applications()

    def _write_applications(self):
        self._write("apps", {"apps": {"app": list(self._applications.values())}})

    def _write(self, name, reply):
        draft = self.folder / "draft"  # A poll must never see half a file.
        draft.write_text(json.dumps(reply))
        draft.replace(self.folder / f"{name}.json")


def _node(*labels):
    node = {"id": f"node:{1 + len(labels)}", "state": "RUNNING", "nodeLabels": labels}
    free = {"availMemoryMB": 100 * GB, "availableVirtualCores": 100}
    return node | free | {"usedMemoryMB": 0, "usedVirtualCores": 0}


def wait_until_served(adapter, value, metric="queue_usage", queue="root.a"):
    wait_for(lambda: adapter.read(metric, f"queue={queue}").values, equals([str(value)]))
