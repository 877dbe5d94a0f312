"""A stand-in for a YARN ResourceManager with the Fair Scheduler, whose queues change size."""

from typing import NamedTuple
from urllib.parse import urlsplit

from rig.loopback import Server


class Queue(NamedTuple):
    used_mb: int
    maximum_mb: int


class ResourceManager(Server):
    """Serves for the length of a `with` block."""

    def __init__(self):
        super().__init__(self._respond)
        self.list_queues = dict  # Gives root's children, by name. Tests replace it.

    def source(self, **settings):
        """An entry of an adapter's `sources`."""
        return {"name": "hadoop", "type": "yarn", "urls": [f"http://{self.address}"], **settings}

    def _respond(self, request):
        body = {
            "/ws/v1/cluster/info": {"clusterInfo": {"haState": "ACTIVE", "startedOn": 1.7e12}},
            "/ws/v1/cluster/scheduler": self._scheduler(),
            "/ws/v1/cluster/apps": {"apps": None},
            "/jmx": {"beans": []},
        }.get(urlsplit(request.path).path)
        request.reply(200 if body else 404, body or "", {"Connection": "close"})

    def _scheduler(self):
        queues = {"default": Queue(0, 1024), **self.list_queues()}
        total = Queue(*map(sum, zip(*queues.values(), strict=True)))
        children = [_queue(f"root.{name}", queue) for name, queue in queues.items()]
        root = _queue("root", total) | {"childQueues": {"queue": children}}
        root |= {"clusterResources": root["maxResources"], "schedulingPolicy": "fair"}
        return {"scheduler": {"schedulerInfo": {"type": "fairScheduler", "rootQueue": root}}}


def _queue(path, queue):
    used, maximum = ({"memory": mb, "vCores": 0} for mb in queue)
    allowances = {"maxResources": maximum, "steadyFairResources": maximum}
    return {"queueName": path, "usedResources": used, **allowances}
