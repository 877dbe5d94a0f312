"""A workload whose load a test sets by hand, and the traces that the adapter leaves of its HPA."""

import re

from rig.metrics import DUTY_CYCLE, metric_path
from rig.project import container_series

# A short maxAge lets samples expire, and the adapter forget a change of size, within seconds.
SOURCE_SETTINGS = {"interval": "300ms", "maxAge": "4s"}
TARGET, REPLICAS, MOST = 50, 2, 10


class Workload:
    """A StatefulSet, since its pods' names are known before they exist. It starts at its target."""

    def __init__(self, namespace, project, name="web"):
        self.namespace, self.name, self.hpa = namespace, name, None
        self._project = project
        self._series = [container_series(f"{name}-{each}", namespace.name) for each in range(MOST)]
        self.report(TARGET)
        options = {"kind": "StatefulSet", "podManagementPolicy": "Parallel"}
        self.manifest = namespace.deploy(name, REPLICAS, **options)

    def autoscale(self, **options):
        defaults = {"metric": DUTY_CYCLE, "minReplicas": REPLICAS, "maxReplicas": MOST}
        self.hpa = self.namespace.autoscale(self.manifest, **defaults | options)
        return self

    def report(self, duty_cycle):
        for series in self._series:
            self._project.hold(series, duty_cycle)

    def fall_silent(self):
        for series in self._series:
            self._project.release(series)

    def state(self):
        selector = f"hpa={self.hpa['metadata']['name']}"
        path = metric_path("hpa_status", selector, self.namespace.name)
        items = self.namespace.cluster.api.get(path).items
        assert len(items) == 1, items
        return items[0]["metricLabels"]["state"]

    def events(self):
        """Those that the adapter wrote on the HPA."""
        path = f"/api/v1/namespaces/{self.namespace.name}/events"
        return [
            event
            for event in self.namespace.cluster.api.get(path).items
            if event["source"].get("component") == "usage-adapter"
            and event["involvedObject"]["uid"] == self.hpa["metadata"]["uid"]
        ]

    def logged(self, adapter):
        """The level and the message of each line about the HPA."""
        subject = f"HPA {self.namespace.name}/{self.hpa['metadata']['name']}"
        return re.findall(rf"^\S+ (\w+) +(.*{subject}\b.*)$", adapter.process.log, re.MULTILINE)

    def levels(self, adapter):
        return [level.lower() for level, _ in self.logged(adapter)]


def gauge(adapter, name, **wanted):
    """The labels and the value of each sample on /metrics that has the `wanted` labels."""
    pattern = rf"^usage_adapter_{name}(?:{{(.*)}})? (\S+)$"
    samples = [
        (dict(re.findall(r'(\w+)="(.*?)"', labels)), float(value))
        for labels, value in re.findall(pattern, adapter.ops.get("/metrics").text, re.MULTILINE)
    ]
    return [(labels, value) for labels, value in samples if wanted.items() <= labels.items()]
