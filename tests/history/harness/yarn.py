"""A folder of ResourceManager replies, in Hadoop 2.7's form, that a test rewrites as it goes."""

import json
import time
from urllib.parse import urlsplit

from rig.loopback import Server
from rig.waiting import equals, wait_for

GB = 1024
CAPACITIES = {"a": 30, "b": 50, "c": 20}


class SavedCluster:
    """It has 100 GB and 100 vCores, so an amount of either is also a percentage of the cluster."""

    def __init__(self, folder):
        self.folder = folder
        self.capacities = dict(CAPACITIES)
        self._applications = {}
        folder.mkdir()
        free = {"availMemoryMB": 100 * GB, "availableVirtualCores": 100}
        node = {"id": "node:1", "state": "RUNNING", "usedMemoryMB": 0, "usedVirtualCores": 0}
        self._write("nodes", {"nodes": {"node": [node | free]}})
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
            }
            for name, capacity in self.capacities.items()
        ]
        root = {"type": "capacityScheduler", "queueName": "root", "queues": {"queue": queues}}
        self._write("scheduler", {"scheduler": {"schedulerInfo": root}})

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


def wait_until_served(adapter, value, metric="queue_usage", queue="root.a"):
    wait_for(lambda: adapter.read(metric, f"queue={queue}").values, equals([str(value)]))
