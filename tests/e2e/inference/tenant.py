"""A namespace whose pods each have a loopback address, and stand-in servers on it."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from keda import objects
from rig import manifests
from rig.kube_api import collection_path, object_path
from rig.model_server import REQUESTS, ModelServer, new_host, vllm_page
from rig.namespace import Namespace
from rig.waiting import at_least, equals, wait_for

DEFAULT_PORTS = [8000, 8080, 30000, 8002, 3000, 80, 8001]
QUICK = {"interval": "250ms", "timeout": "250ms", "maxAge": "1500ms"}
HOLD = {"scaleUp": {"selectPolicy": "Disabled"}, "scaleDown": {"selectPolicy": "Disabled"}}
TARGET = 10


class Workload(NamedTuple):
    manifest: dict
    servers: list  # In the order of the pods' names.


class Tenant(Namespace):
    """Its servers and HPAs last for the length of a `with` block."""

    def __init__(self, cluster, prefix="tenant"):
        super().__init__(cluster, prefix)
        self._cleanup = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_autoscaling()
        self.cluster.api.delete(collection_path(objects.API_VERSION, "ScaledObject", self.name))
        self._cleanup.close()

    def listen(self, page, host=None, port=8000, **options):
        """Starts a server, on a new address unless given one."""
        return self._cleanup.enter_context(ModelServer(page, host or new_host(), port, **options))

    def assign(self, pod_name, server):
        """Gives a pod the server's address, which the rig's kubelet leaves unset."""
        path = f"/api/v1/namespaces/{self.name}/pods/{pod_name}/status"
        reply = self.cluster.api.patch(path, {"status": {"podIP": server.host}})
        assert reply.status == 200, reply

    def run_pod(self, name, server, labels=None, annotations=None, ports=(), **spec):
        """A pod of no workload. It does not wait for the pod to be Ready."""
        pod = manifests.pod(name)
        pod["metadata"] |= {"labels": labels, "annotations": annotations}
        pod["spec"] = {"containers": [manifests.CONTAINERS[0] | {"ports": list(ports)}], **spec}
        created = self.create(pod)
        self.assign(name, server)
        return created

    def serve(self, name, counts, **pod_spec):
        """A StatefulSet of vLLM pods that run `counts` requests. As on GKE, it declares no port."""
        options = {"kind": "StatefulSet", "podManagementPolicy": "Parallel"}
        manifest = manifests.workload(name, len(counts), **options)
        manifest["spec"]["template"]["spec"] |= pod_spec
        created = self.create(manifest)
        wait_for(lambda: sum(bool(pod.started_at) for pod in self.pods(name)), equals(len(counts)))
        servers = [self.listen(vllm_page(count)) for count in counts]
        for number, server in enumerate(servers):
            self.assign(f"{name}-{number}", server)
        return Workload(created, servers)

    def want(self, workload, **options):
        """An HPA that has pods scraped. Unless given a `behavior`, it never changes their count."""
        defaults = {"metric": REQUESTS, "target": TARGET, "behavior": HOLD}
        return self.autoscale(workload.manifest, **defaults | options)

    def want_by_keda(self, workload):
        """A ScaledObject and the HPA that KEDA would make. Returns the trigger's metadata."""
        trigger = objects.trigger(REQUESTS, TARGET)
        name = workload.manifest["metadata"]["name"]
        target = {"kind": "StatefulSet", "name": name}
        owner = self.create(objects.scaled_object(name, trigger, scaleTargetRef=target))
        self.create(objects.owned_hpa(owner, [(REQUESTS.replace("_", "-"), TARGET)]))
        return trigger["metadata"]

    def remove(self, created):
        self.cluster.api.delete(object_path(created))

    def counts(self, metric=REQUESTS):
        """Each pod's plain figure."""
        return numbers_by_pod(self.read(metric, "by=pod"))

    def hpa_status(self, name):
        items = self.read("hpa_status", f"hpa={name}").items
        assert len(items) == 1, items
        return items[0]["metricLabels"]


def numbers_by_pod(reply):
    return {pod: int(value) for pod, value in reply.values_by("pod").items()}


def wait_for_scrapes(server, count=2):
    """Only the second is sure to be of a poll that began after this call."""
    wait_for(lambda: len(server.requests), at_least(len(server.requests) + count))


def require_default_ports():
    """A program that listens on every address would be taken for each pod's server."""
    tables = [file for file in map(Path, ["/proc/net/tcp", "/proc/net/tcp6"]) if file.exists()]
    for line in [line for file in tables for line in file.read_text().splitlines()[1:]]:
        _, local, _, state, *_ = line.split()
        address, port = (int(part, 16) for part in local.split(":"))
        if state == "0A" and address == 0 and port in DEFAULT_PORTS:
            pytest.skip(f"another program listens on port {port} of every address")
