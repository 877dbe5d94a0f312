"""The Kubernetes objects that tests create, reduced to the fields that matter here."""

import base64

from rig.loopback import HOST
from rig.metrics import GOOGLE_DUTY_CYCLE, GROUP, VERSION

CONTAINERS = [{"name": "server", "image": "never-pulled"}]
RBAC = "rbac.authorization.k8s.io/v1"


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def node(name, instance_id):
    result = manifest("v1", "Node", name)
    result["metadata"]["annotations"] = {"container.googleapis.com/instance_id": instance_id}
    return result


def pod(name):
    return manifest("v1", "Pod", name, spec={"containers": CONTAINERS})


def workload(name, replicas, kind="Deployment", node_name=None, labels=None, **spec):
    labels = labels or {"app": name}
    pod_spec = {"containers": CONTAINERS, "nodeName": node_name}
    spec |= {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod_spec},
    }
    return manifest("apps/v1", kind, name, spec=spec)


def service(name, labels):
    """It is headless, since the cluster has few addresses to give out."""
    return manifest("v1", "Service", name, spec={"clusterIP": "None", "selector": labels})


def hpa(
    owner,
    target_type="AverageValue",
    target=50,
    selector=None,
    metric_type="External",
    described=None,
    **spec,
):
    """An HPA for the workload `owner`, of the same name. `selector` is its matchLabels.

    An Object metric is of the manifest `described`, or else of `owner`.
    """
    name = owner["metadata"]["name"]
    metric = {"name": spec.pop("metric", GOOGLE_DUTY_CYCLE)}
    if selector:
        metric["selector"] = {"matchLabels": selector}
    field = {"AverageValue": "averageValue", "Value": "value"}[target_type]
    source = {"metric": metric, "target": {"type": target_type, field: str(target)}}
    if metric_type == "Object":
        source["describedObject"] = _reference(described or owner)
    defaults = {
        "scaleTargetRef": _reference(owner),
        "minReplicas": 1,
        "maxReplicas": 20,
        "metrics": [{"type": metric_type, metric_type.lower(): source}],
    }
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=defaults | spec)


def metrics_reader(name, subject, metrics=("*",), verbs=("list",), group=GROUP):
    """A Role and its RoleBinding."""
    rule = {"apiGroups": [group], "resources": metrics, "verbs": verbs}
    role_ref = {"kind": "Role", "name": name}
    return [
        manifest(RBAC, "Role", name, rules=[rule]),
        manifest(RBAC, "RoleBinding", name, roleRef=role_ref, subjects=[subject]),
    ]


def adapter_role_binding(name, subject):
    """Gives `subject` the rights that manifests/rbac.yaml gives the adapter."""
    role_ref = {"kind": "ClusterRole", "name": "usage-adapter"}
    return manifest(RBAC, "ClusterRoleBinding", name, roleRef=role_ref, subjects=[subject])


def registration(service, port, authority, group=GROUP, version=VERSION):
    """The Service and APIService that send one API version's requests to a local port."""
    to_loopback = {"type": "ExternalName", "externalName": HOST}
    external_name = manifest("v1", "Service", service["name"], spec=to_loopback)
    external_name["metadata"] = service
    spec = {
        "group": group,
        "version": version,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "caBundle": base64.b64encode(authority.certificate.read_bytes()).decode(),
        "service": {**service, "port": port},
    }
    name = f"{version}.{group}"
    return [external_name, manifest("apiregistration.k8s.io/v1", "APIService", name, spec=spec)]


def _reference(to):
    return {"apiVersion": to["apiVersion"], "kind": to["kind"], "name": to["metadata"]["name"]}
