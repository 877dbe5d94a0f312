"""One test's corner of a shared cluster."""

import itertools
import re

from rig import manifests
from rig.kube_api import collection_path, object_path
from rig.metrics import DUTY_CYCLE, custom_path, metric_path
from rig.project import container_series
from rig.waiting import equals, wait_for

_numbers = itertools.count(1)


class Namespace:
    def __init__(self, cluster, prefix="test"):
        self.name = f"{re.sub('[^a-z0-9]+', '-', prefix.lower())[:55]}-{next(_numbers)}"
        self.cluster = cluster
        self.lifecycle = cluster.kubelet.lifecycles[self.name]
        cluster.api.create(manifests.manifest("v1", "Namespace", self.name))
        # Pods are refused until a controller has made this account.
        account = f"/api/v1/namespaces/{self.name}/serviceaccounts/default"
        wait_for(lambda: cluster.api.get(account).json)

    def create(self, manifest):
        metadata = {**manifest["metadata"], "namespace": self.name}
        return self.cluster.api.create({**manifest, "metadata": metadata})

    def fetch(self, created):
        """The present state of an object that `create` returned."""
        return self.cluster.api.get(object_path(created)).json

    def update(self, created, **spec):
        return self.cluster.api.patch(object_path(created), {"spec": spec}).json

    def deploy(self, name, replicas, **options):
        """Creates a workload and waits until its pods are Ready."""
        workload = self.create(manifests.workload(name, replicas, **options))
        wait_for(lambda: sum(pod.serving for pod in self.pods(name)), equals(replicas), timeout=90)
        return workload

    def deploy_gpus(self, project, name, duty_cycles, **options):
        """Deploys a pod for each duty cycle, which `project` then reports unless it is None."""
        workload = self.deploy(name, len(duty_cycles), **options)
        for pod, duty_cycle in zip(self.pods(name), duty_cycles, strict=True):
            if duty_cycle is not None:
                project.hold(container_series(pod.name, self.name), duty_cycle)
        return workload

    def pods(self, workload_name):
        pods = self.cluster.kubelet.pods(self.name)
        return [pod for pod in pods if pod.labels.get("app") == workload_name]

    def autoscale(self, workload, **options):
        return self.create(manifests.hpa(workload, **options))

    def describe(self, hpa):
        name = hpa["metadata"]["name"]
        return self.cluster.kubectl("describe", "hpa", name, "--namespace", self.name).stdout

    def scaling_active(self, hpa):
        """The HPA's condition that says whether it got a value, and if not, why."""
        conditions = self.fetch(hpa)["status"].get("conditions", [])
        unset = {"status": "Unknown", "message": ""}
        return next((each for each in conditions if each["type"] == "ScalingActive"), unset)

    def read(self, metric=DUTY_CYCLE, selector=None):
        """Asks through kube-apiserver, as the administrator."""
        return self.cluster.api.get(metric_path(metric, selector, self.name))

    def read_custom(self, objects="pods/*", metric=DUTY_CYCLE, **options):
        """The same for the custom group, with `custom_path`'s options."""
        return self.cluster.api.get(custom_path(objects, metric, self.name, **options))

    def explain(self, metric=DUTY_CYCLE, selector=None):
        return self.cluster.api.get(metric_path(metric, selector, self.name, explain=True))

    def account(self, name):
        """Creates a ServiceAccount, and returns it as an RBAC subject."""
        self.create(manifests.manifest("v1", "ServiceAccount", name))
        return {"kind": "ServiceAccount", "namespace": self.name, "name": name}

    def stop_autoscaling(self):
        """All the cleaning that is needed: nothing else in a namespace keeps a controller busy."""
        hpas = collection_path("autoscaling/v2", "HorizontalPodAutoscaler", self.name)
        self.cluster.api.delete(hpas)
