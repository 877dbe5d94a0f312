"""The adapter in the cluster of a `Fleet`, asked as kube-apiserver asks on behalf of an HPA."""

import re
import time
from contextlib import ExitStack

from lab.api_server import PROXY_NAME, ApiServer
from lab.exporters import SERVICE, Exporters
from lab.fleet import DUTY_CYCLE, REPLICAS
from lab.monitoring import Monitoring
from lab.sources import monitoring_config
from lab.usage import new_folder
from rig.adapter import Adapter
from rig.loopback import HOST
from rig.metrics import MEMORY_USAGE, NODE_DUTY_CYCLE, custom_path, metric_path
from rig.waiting import at_least, equals, wait_for

PATIENCE = 600  # Seconds.

HPA_HEADERS = [
    ("Accept", "application/vnd.kubernetes.protobuf, */*"),
    ("Accept-Encoding", "gzip"),
    ("Audit-Id", "0b6f2c1e-5d0a-4c57-9f43-7a1e8d2b6c90"),
    ("X-Forwarded-For", "127.0.0.1"),
    ("X-Forwarded-Host", "127.0.0.1:6443"),
    ("X-Forwarded-Proto", "https"),
    ("X-Remote-User", "system:serviceaccount:kube-system:horizontal-pod-autoscaler"),
    ("X-Remote-Uid", "6e1d7c52-83b4-4f0e-a9d1-2c5b7e90f314"),
    ("X-Remote-Group", "system:serviceaccounts"),
    ("X-Remote-Group", "system:serviceaccounts:kube-system"),
    ("X-Remote-Group", "system:authenticated"),
    (
        "X-Remote-Extra-Authentication.kubernetes.io%2fcredential-Id",
        "JTI=9a4c0d7e-1b62-4e85-b3f7-58d20c6a1e49",
    ),
]


def hpa_request(path):
    headers = "".join(f"{name}: {value}\r\n" for name, value in [("Host", HOST), *HPA_HEADERS])
    return f"GET {path} HTTP/1.1\r\n{headers}\r\n"


class Installation(ExitStack):
    """Add sources, then `start`. Closing it stops everything."""

    def __init__(self, directory, fleet, api_server=ApiServer):
        super().__init__()
        self.fleet, self.sources = fleet, []
        self.polls_began = []  # By time.monotonic().
        self._directory = new_folder(directory)
        self.api = self.enter_context(api_server(self._directory, fleet))
        self.api.aggregated = self.get
        self.proxy = self.api.front_proxy.issue_client(PROXY_NAME)

    def add(self, kind, hanging=(), **settings):
        """Adds a source of the fleet's GPUs, named after its type."""
        if kind == "dcgm":
            folder = new_folder(self._directory)
            self.exporters = self.enter_context(Exporters(folder, self.fleet, hanging))
            self.api.endpoint_slices = self.exporters.endpoint_slices()
            self.api.on_endpoint_list = self._note_poll
            config = {"type": kind, "service": "{namespace}/{name}".format(**SERVICE)}
        else:
            monitoring = self.enter_context(Monitoring(self.fleet))
            monitoring.on_poll = self._note_poll
            config = monitoring_config(monitoring)
        self.sources.append({"name": kind, **config, **settings})
        return self

    def launch(self, *flags, **config):
        """Returns once the adapter has synced and has polled."""
        config["sources"] = self.sources
        self.adapter = Adapter(new_folder(self._directory), config, self.api.kubeconfig)
        self.adapter.serve_flags += flags
        self.callback(self.adapter.stop)
        self.pid = self.adapter.launch().process.pid
        self.client = self.adapter.client(self.proxy)
        self.adapter.process.wait_for(
            lambda: self.adapter.ops.get("/readyz").status == 200, PATIENCE
        )
        self.adapter.process.wait_for(lambda: self._sources_polled() == len(self.sources), PATIENCE)

    def start(self, **config):
        """Launches it, and returns once it answers correctly about the GPUs."""
        self.launch(**config)
        wait_for(lambda: self.get(self.hpa_path()).values, equals([str(DUTY_CYCLE)] * REPLICAS))
        assert "hpa" in self.get(self.hpa_path()).items[0]["metricLabels"], "not a bound answer"
        # Cloud Monitoring's is read only once asked for, and the figures are for every metric.
        self.get(metric_path(MEMORY_USAGE, namespace=self.fleet.namespace(0)))
        return self

    def hpa_path(self, pod=REPLICAS, more_terms=""):
        """What the HPA of that pod's Deployment asks."""
        selector = f"deployment={self.fleet.workload_name(pod)}{more_terms}"
        return metric_path(self.fleet.metric, selector, self.fleet.namespace(pod))

    def pods_path(self, pod=REPLICAS):
        """What that HPA asks for a Pods metric."""
        labels = f"app={self.fleet.workload_name(pod)}"
        return custom_path(namespace=self.fleet.namespace(pod), labels=labels)

    def get(self, path):
        return self.client.get(path, dict(HPA_HEADERS))

    def gpus_served(self):
        return len(self.get(metric_path(NODE_DUTY_CYCLE, "by=gpu")).items)

    def polls(self):
        """How many polls have ended, and the seconds that they took together."""
        counts, seconds = self._polls_by_source()
        return sum(counts), sum(seconds)

    def wait_for_polls(self, count):
        wait_for(lambda: self.polls()[0], at_least(count), PATIENCE)

    def relist(self):
        lists = self.api.pod_lists
        self.api.expire_pod_watch()
        wait_for(lambda: self.api.pod_lists, at_least(lists + 1), PATIENCE)

    def _polls_by_source(self):
        text = self.adapter.ops.get("/metrics").text
        pattern = r"^usage_adapter_source_poll_duration_seconds_{}\S* (\S+)"
        count, seconds = (re.findall(pattern.format(part), text, re.M) for part in ["count", "sum"])
        return list(map(int, count)), list(map(float, seconds))

    def _sources_polled(self):
        return sum(count > 0 for count in self._polls_by_source()[0])

    def _note_poll(self):
        self.polls_began.append(time.monotonic())
