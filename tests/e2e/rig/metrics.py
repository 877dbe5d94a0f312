"""The names and URLs of the external-metrics and custom-metrics APIs."""

from urllib.parse import quote, urlencode

GROUP, VERSION = "external.metrics.k8s.io", "v1beta1"
DISCOVERY = f"/apis/{GROUP}/{VERSION}"
API_SERVICE = f"/apis/apiregistration.k8s.io/v1/apiservices/{VERSION}.{GROUP}"

CUSTOM_GROUP, CUSTOM_VERSIONS = "custom.metrics.k8s.io", ["v1beta2", "v1beta1"]

DUTY_CYCLE = "gpu_duty_cycle"
GOOGLE_DUTY_CYCLE = "kubernetes.io|container|accelerator|duty_cycle"
MEMORY_USAGE = "gpu_memory_usage"
NODE_DUTY_CYCLE = "node_gpu_duty_cycle"


def metric_path(metric=DUTY_CYCLE, selector=None, namespace="default", explain=False):
    """A namespace of None asks about all of them, as `kubectl get -A` does."""
    query = _query(labelSelector=selector, explain=explain and "true")
    return f"{DISCOVERY}{_scope(namespace)}/{quote(metric)}{query}"


def custom_discovery(version=CUSTOM_VERSIONS[0]):
    return f"/apis/{CUSTOM_GROUP}/{version}"


def custom_path(
    objects="pods/*",
    metric=DUTY_CYCLE,
    namespace="default",
    labels=None,
    selector=None,
    version=CUSTOM_VERSIONS[0],
    explain=False,
):
    """`labels` picks among the objects, and `selector` among their series."""
    query = _query(labelSelector=labels, metricLabelSelector=selector, explain=explain and "true")
    return f"{custom_discovery(version)}{_scope(namespace)}/{quote(objects)}/{quote(metric)}{query}"


def _scope(namespace):
    return f"/namespaces/{namespace}" if namespace else ""


def _query(**parameters):
    query = urlencode({name: value for name, value in parameters.items() if value})
    return query and f"?{query}"
