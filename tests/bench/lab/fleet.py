"""A made-up cluster: five-pod Deployments, each behind a Service.

The first have a GPU in each pod, and an HPA.
"""

import json
import uuid
from collections import Counter
from pathlib import Path
from string import Template
from typing import NamedTuple

from rig import manifests
from rig.metrics import DUTY_CYCLE as METRIC

GPUS_PER_NODE, REPLICAS = 8, 5
DUTY_CYCLE = 34  # Of every GPU, so that any answer can be checked.

_POD = json.dumps(json.loads(Path(__file__).with_name("pod.json").read_text()), separators=",:")
GPU_POD, OTHER_POD = Template(_POD), Template(_POD.replace("nvidia.com/gpu", "hugepages-2Mi"))


class Gpu(NamedTuple):
    uuid: str
    index: int
    node: str
    namespace: str
    pod: str


class Fleet:
    """Pods, GPUs, nodes and workloads go by number. Pod N holds GPU N, if there is one.

    With `pods_metric`, each HPA lists a Pods metric beside its External one.
    """

    metric = METRIC  # What the HPAs name.

    def __init__(self, gpus, pods=None, pods_per_namespace=600, pods_metric=False):
        self.gpus, self.pods = gpus, pods or gpus
        self.nodes = -(-gpus // GPUS_PER_NODE)
        self.workloads, self.hpas = self.pods // REPLICAS, gpus // REPLICAS
        self.replaced = Counter()  # How often each pod has given way to one with a new name.
        self._pods_per_namespace = pods_per_namespace
        self._pods_metric = pods_metric

    def namespace(self, pod):
        return f"team-{pod // self._pods_per_namespace}"

    def workload_name(self, pod):
        return f"model-server-{pod // REPLICAS}"

    def first_pod(self, workload):
        return workload * REPLICAS

    def node_name(self, node):
        return f"gke-prod-gpu-pool-5d1c7a3e-{node:04x}"

    def gpu(self, number):
        pod = "{workload}-{hash}-{suffix}".format(**self._name_parts(number))
        node, index = divmod(number, GPUS_PER_NODE)
        name = f"GPU-{uuid.UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128)}"
        return Gpu(name, index, self.node_name(node), self.namespace(number), pod)

    def gpus_of(self, node):
        first = node * GPUS_PER_NODE
        return [self.gpu(number) for number in range(first, min(first + GPUS_PER_NODE, self.gpus))]

    def pod_json(self, number):
        return (GPU_POD if number < self.gpus else OTHER_POD).substitute(
            self._name_parts(number),
            namespace=self.namespace(number),
            uid=uuid.UUID(int=self.replaced[number] << 32 | number),
            node=self.node_name(number // GPUS_PER_NODE % self.nodes),
        )

    def node_json(self, number):
        name = self.node_name(number)
        node = manifests.node(name, str(7_000_000_000_000_000_000 + number))
        labels = {f"cloud.google.com/gke-setting-{each}": "a-usual-value" for each in range(24)}
        node["metadata"]["labels"] = labels | {"kubernetes.io/hostname": name}
        return json.dumps(node)

    def deployment_json(self, number):
        return self._in_namespace(self._deployment(number), number)

    def service_json(self, number):
        name = self.workload_name(self.first_pod(number))
        return self._in_namespace(manifests.service(name, {"app": name}), number)

    def hpa_json(self, number):
        selector = {"deployment": self.workload_name(self.first_pod(number))}
        hpa = manifests.hpa(self._deployment(number), metric=self.metric, selector=selector)
        if self._pods_metric:
            other = manifests.hpa(self._deployment(number), metric=self.metric, metric_type="Pods")
            hpa["spec"]["metrics"] += other["spec"]["metrics"]
        return self._in_namespace(hpa, number)

    def _deployment(self, number):
        first, end = self.first_pod(number), self.first_pod(number + 1)
        workload = manifests.workload(self.workload_name(first), end - first)
        return workload | {"status": {"replicas": end - first}}

    def _in_namespace(self, manifest, workload):
        manifest["metadata"]["namespace"] = self.namespace(self.first_pod(workload))
        return json.dumps(manifest)

    def _name_parts(self, pod):
        return {
            "workload": self.workload_name(pod),
            "hash": f"7c9f{pod // REPLICAS:06x}",
            "suffix": f"{self.replaced[pod] * REPLICAS + pod % REPLICAS:05x}",
        }
