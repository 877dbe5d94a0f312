"""The least that each type of source must say for one figure, with a clock that can be wrong."""

import json
import time
from email.utils import formatdate
from urllib.parse import parse_qs, urlsplit

from rig.loopback import HOST, Server
from rig.metrics import DUTY_CYCLE, metric_path
from rig.model_server import REQUESTS, vllm_page
from rig.monitoring import Monitoring
from rig.project import Project, container_series
from rig.relay import INTACT_BYTES

UTILISATION = "DCGM_FI_DEV_GPU_UTIL"
# Makes a reply long enough for a relay's damage to begin before its figure.
FILLER = "x" * INTACT_BYTES


class StandIn:
    """Serves on `port` for the length of a `with` block. Tests change the public attributes.

    Its GPUs belong to a namespace of the source's own name, so that sources never merge.
    """

    metric = DUTY_CYCLE
    mark = UTILISATION  # Only the reply with the figure has this in it.

    def __init__(self, name):
        self.name = name
        self.percent = 34
        self.series = 1  # How many GPUs or queues report that figure.
        self.skew = 0  # Seconds by which its clock is ahead.
        self.size = 0  # The HTTP reply with the figure is padded to this many bytes.
        self.nesting = 0  # A JSON reply is this deep, if that is more than it would be.
        self.path = metric_path(self.metric, f"source={name}", name)

    def __enter__(self):
        self._server = Server(self._respond).__enter__()
        self.port = self._server.server_port
        return self

    def __exit__(self, *_):
        self._server.__exit__()

    def source(self, port=None, **settings):
        """Its entry in the config, by way of `port` if given. A setting of None is left out."""
        place = self._place(f"{HOST}:{port or self.port}")
        entry = {"name": self.name, "type": self.type, **place, **settings}
        return {key: value for key, value in entry.items() if value is not None}

    def _place(self, address):
        return {"url": f"http://{address}"}

    def _now(self):
        return time.time() + self.skew

    def _respond(self, request):
        url = urlsplit(request.path)
        now = formatdate(self._now(), usegmt=True)
        request.date_time_string = lambda: now
        body = self._body(url.path, parse_qs(url.query))
        headers = {"Connection": "close", "Last-Modified": now}
        if body is None:
            request.reply(404, "", headers)
        else:
            request.reply(200, self._padded(body), headers)

    def _padded(self, body):
        if not isinstance(body, str):
            deep = "[" * (self.nesting - 1) + "]" * (self.nesting - 1) or "0"
            body = f'{{"filler": "{FILLER}", "deep": {deep}, {json.dumps(body)[1:]}'
        if self.size and self.mark in body:
            lines, rest = divmod(self.size - len(body), 1024)
            return body + (" " * 1023 + "\n") * lines + "\n" * rest
        return body

    def _gpus(self):
        return [
            {"UUID": f"GPU-{self.name}-{number}", "namespace": self.name, "pod": f"pod-{number}"}
            for number in range(self.series)
        ]


class Dcgm(StandIn):
    type = "dcgm"

    def _place(self, address):
        return {"urls": [f"http://{address}/metrics"]}

    def _body(self, _path, _query):
        # The exporter itself gives no times, but a proxy or a federating server does.
        stamp = f" {int(self._now() * 1000)}" if self.skew else ""
        rows = [",".join(f'{key}="{value}"' for key, value in gpu.items()) for gpu in self._gpus()]
        lines = [f"{UTILISATION}{{{labels}}} {self.percent}{stamp}\n" for labels in rows]
        return f"# HELP {UTILISATION} {FILLER}\n{''.join(lines)}"


class Inference(StandIn):
    type, metric, mark = "inference", REQUESTS, "vllm:"

    def _place(self, address):
        return {"urls": [f"http://{address}/metrics"]}

    def _body(self, _path, _query):
        """Each series is a model. The first has all the requests."""
        counts = [self.percent] + [0] * (self.series - 1)
        pages = [vllm_page(count, model=f"model-{number}") for number, count in enumerate(counts)]
        stamp = f" {int(self._now() * 1000)}" if self.skew else ""
        rows = [line for line in "".join(pages).splitlines() if not line.startswith("#")]
        return f"# {FILLER}\n" + "".join(f"{line}{stamp}\n" for line in rows)


class Prometheus(StandIn):
    type = "prometheus"

    def _body(self, _path, query):
        # A second point shows how often it scrapes.
        points = [[round(self._now() - age, 3), str(self.percent)] for age in (15, 0)]
        gpus = self._gpus() if "GPU_UTIL" in query["query"][0] else []
        result = [{"metric": {"__name__": UTILISATION, **gpu}, "values": points} for gpu in gpus]
        return {"status": "success", "data": {"resultType": "matrix", "result": result}}


class Yarn(StandIn):
    type, metric, mark = "yarn", "queue_usage", "schedulerInfo"

    def _place(self, address):
        return {"urls": [f"http://{address}"]}

    def _body(self, path, _query):
        """The cluster has 100 MB a leaf. Root is a series too."""
        leaves = max(1, self.series - 1)
        node = {"id": "node:1", "state": "RUNNING", "usedMemoryMB": 0, "usedVirtualCores": 0}
        node |= {"availMemoryMB": 100 * leaves, "availableVirtualCores": 100}
        leaf = {"absoluteCapacity": 100 / leaves, "absoluteMaxCapacity": 100}
        leaf["resourcesUsed"] = {"memory": self.percent, "vCores": 0}
        queues = [{"queueName": f"q{number}", **leaf} for number in range(leaves)]
        root = {"type": "capacityScheduler", "queueName": "root", "queues": {"queue": queues}}
        return {
            "info": {"clusterInfo": {"haState": "ACTIVE", "startedOn": 1.7e12 + self.skew * 1000}},
            "scheduler": {"scheduler": {"schedulerInfo": root}},
            "nodes": {"nodes": {"node": [node]}},
            "apps": {"apps": None},
        }.get(path.rpartition("/")[2])


class GridEngine(StandIn):
    type, metric, mark = "gridengine", "queue_usage", "job_info"

    def _body(self, path, _query):
        """The whole cell is a series too."""
        slots = f"<used>{self.percent}</used><resv>0</resv>"
        slots += f"<available>{100 - self.percent}</available><total>100</total>"
        queues = "".join(
            f"<cluster_queue_summary><name>q{number}</name>{slots}</cluster_queue_summary>\n"
            for number in range(max(1, self.series - 1))
        )
        text = f"<?xml version='1.0'?>\n<job_info note='{FILLER}'>\n{queues}</job_info>\n"
        return text if path == "/queues.xml" else None


class CloudMonitoring(StandIn):
    type = "cloud-monitoring"

    def __enter__(self):
        self._server = Monitoring()
        self._server.project.query = self._query
        self._server.__enter__()
        self.port = int(self._server.endpoint.rpartition(":")[2])
        self.calls = self._server.calls
        return self

    def _place(self, address):
        return self._server.config(endpoint=address)["sources"][0] | {"name": self.name}

    def _query(self, *arguments):
        project = Project()
        for gpu in self._gpus():
            project.hold(container_series(gpu["pod"], self.name), self.percent)
        return {
            series: [point._replace(time=point.time + self.skew) for point in points]
            for series, points in project.query(*arguments).items()
        }


TYPES = [CloudMonitoring, Dcgm, Prometheus, Yarn, GridEngine, Inference]
