"""Kueue's four resources, with no schema and no controller. Tests write what Kueue would."""

from rig.kube_api import collection_path, object_path
from rig.manifests import CONTAINERS, RBAC, manifest
from rig.waiting import equals, wait_for

GROUP = "kueue.x-k8s.io"
KINDS = ["ClusterQueue", "Cohort", "LocalQueue", "Workload"]
PLURALS = [f"{kind.lower()}s" for kind in KINDS]
NAMESPACED = ["LocalQueue", "Workload"]
VERSIONS = ["v1alpha1", "v1beta1", "v1beta2"]
NEWEST = dict.fromkeys(KINDS, "v1beta2")

SOURCE = {"name": "batch", "type": "kueue"}
GPU, FLAVOR = "nvidia.com/gpu", "l4"


class Kueue:
    """Installs the definitions for the length of a `with` block."""

    def __init__(self, api):
        self._api = api
        self._versions = {}
        self._made = []

    def __enter__(self):
        self.define(NEWEST)
        return self

    def __exit__(self, *_):
        self.define({})

    def define(self, versions):
        """Serves each kind in that one version, and removes the other kinds with their objects."""
        for kind in KINDS:
            if kind in versions:
                self._api.apply(_definition(kind, versions[kind]))
            else:
                self._api.delete(object_path(_definition(kind)))
        for kind in KINDS:
            expected = [each for each in VERSIONS if each == versions.get(kind)]
            wait_for(lambda kind=kind: self._served(kind), equals(expected))
            if kind not in versions:
                path = object_path(_definition(kind))
                wait_for(lambda path=path: self._api.get(path).status, equals(404))
        self._versions = versions

    def clear(self):
        while self._made:
            self.delete(self._made.pop())

    def delete(self, made):
        self._api.delete(object_path(made))

    def cohort(self, name, gpus=0, parent=None):
        key = "parent" if self._versions["Cohort"] == "v1alpha1" else "parentName"
        return self._put("Cohort", name, {"resourceGroups": _quota(gpus), key: parent})

    def queue(self, name, gpus, held=0, cohort=None, pending=0):
        """A ClusterQueue, and a LocalQueue of the same name in `default`."""
        key = "cohort" if self._versions["ClusterQueue"] == "v1beta1" else "cohortName"
        borrowed = max(0, held - gpus) if cohort else 0
        amount = {"name": GPU, "total": str(held), "borrowed": str(borrowed)}
        use = [{"name": FLAVOR, "resources": [amount]}]
        status = {
            "conditions": [{"type": "Active", "status": "True"}],
            "flavorsReservation": use,
            "flavorsUsage": use,
            "pendingWorkloads": pending,
            "reservingWorkloads": min(held, 1),
            "admittedWorkloads": min(held, 1),
        }
        self._put("LocalQueue", name, {"clusterQueue": name})
        spec = {"resourceGroups": _quota(gpus), key: cohort}
        return self._put("ClusterQueue", name, spec, status)

    def workload(self, name, queue, gpus=1, pods=1, admitted=False, preemptions=0):
        """`gpus` is what each pod asks for."""
        container = CONTAINERS[0] | {"resources": {"limits": {GPU: gpus}}}
        pod_set = {"name": "main", "count": pods, "template": {"spec": {"containers": [container]}}}
        status = {"conditions": [{"type": "QuotaReserved", "status": str(admitted)}]}
        if admitted:
            status["admission"] = {"clusterQueue": queue}
        if preemptions:
            evictions = [{"reason": "Preempted", "underlyingCause": "", "count": preemptions}]
            status["schedulingStats"] = {"evictions": evictions}
        return self._put("Workload", name, {"queueName": queue, "podSets": [pod_set]}, status)

    def _put(self, kind, name, spec, status=None):
        """Creates the object, or changes it."""
        spec = {key: value for key, value in spec.items() if value is not None}
        wanted = manifest(f"{GROUP}/{self._versions[kind]}", kind, name, spec=spec)
        if status:
            wanted["status"] = status
        if kind in NAMESPACED:
            wanted["metadata"]["namespace"] = "default"
        # kube-apiserver delays a POST by two seconds while a definition is new.
        self._made.append(wait_for(lambda: self._api.apply(wanted)))
        return self._made[-1]

    def _served(self, kind):
        return [
            version
            for version in VERSIONS
            if self._api.get(collection_path(f"{GROUP}/{version}", kind)).status == 200
        ]


def reader(name, subject, without=None):
    """A ClusterRole and its binding. `without` is a verb and a resource to leave out."""
    rules = [
        {"apiGroups": [GROUP], "resources": [plural], "verbs": [verb]}
        for plural in PLURALS
        for verb in ["list", "watch"]
        if (verb, plural) != without
    ]
    role_ref = {"kind": "ClusterRole", "name": name}
    return [
        manifest(RBAC, "ClusterRole", name, rules=rules),
        manifest(RBAC, "ClusterRoleBinding", name, roleRef=role_ref, subjects=[subject]),
    ]


def _quota(gpus):
    flavor = {"name": FLAVOR, "resources": [{"name": GPU, "nominalQuota": gpus}]}
    return [{"coveredResources": [GPU], "flavors": [flavor]}]


def _definition(kind, served=None):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = f"{kind.lower()}s"
    spec = {
        "group": GROUP,
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced" if kind in NAMESPACED else "Cluster",
        "versions": [
            {"name": name, "served": name == served, "storage": name == "v1beta2", "schema": schema}
            for name in VERSIONS
        ],
    }
    name = f"{plural}.{GROUP}"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)
