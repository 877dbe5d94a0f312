"""One fleet, the ways in which it can be presented, and the answers that each must give."""

from typing import NamedTuple

from gpus.managed import managed_series
from rig.exporter import Release, gke_fields, new_fields, old_fields, whole_ratio_fields
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, MEMORY_USAGE, NODE_DUTY_CYCLE
from rig.project import container_series, node_series


class Gpu(NamedTuple):
    node: str
    uuid: str
    duty_cycle: int
    memory: int
    pod: str | None = None
    namespace: str = "default"


FLEET = [
    Gpu("node-1", "GPU-a", 20, 10, "large"),
    Gpu("node-1", "GPU-b", 61, 40, "large"),
    Gpu("node-1", "GPU-c", 0, 0),
    Gpu("node-2", "GPU-d", 1, 95, "quiet"),  # 1 is a percentage here, not a ratio.
    Gpu("node-2", "GPU-e", 100, 60, "busy"),
    Gpu("node-3", "GPU-f", 97, 80, "busy", "research"),
]
NODES = sorted({gpu.node for gpu in FLEET})

RELEASES = {
    "4.8.2": Release(),
    "4.8.3": Release(old_fields, "hostname"),
    "4.8.4-whole-ratio": Release(whole_ratio_fields, "hostname"),
    "4.9.0": Release(new_fields, "hostname"),
    "4.9.0-both-names": Release(lambda *gpu: old_fields(*gpu) | new_fields(*gpu), "hostname"),
    "gke": Release(gke_fields),
    "lower-case": Release(lower_case=True),
}
# In the mixed fleet, node-2's RATIO of 1 is 1% while node-1's RATIO of 0.2 is 20%.
MIXED = {"node-1": "4.9.0", "node-2": "4.8.4-whole-ratio", "node-3": "4.8.2"}
VERSIONS = [*RELEASES, "mixed"]

# By metric, selector and namespace.
ANSWERS = {
    (DUTY_CYCLE, "", "default"): ["47"],
    (DUTY_CYCLE, "", "research"): ["97"],
    (DUTY_CYCLE, "reduce=min", "default"): ["1"],
    (DUTY_CYCLE, "node=node-2", "default"): ["51"],
    (DUTY_CYCLE, "gpu=GPU-b", "default"): ["61"],
    (DUTY_CYCLE, "container=server,model=Tesla-T4", "default"): ["47"],
    (GOOGLE_DUTY_CYCLE, "", "default"): ["100", "41", "1"],
    (MEMORY_USAGE, "", "default"): ["60"],
    (MEMORY_USAGE, "by=pod", "default"): ["60", "25", "95"],
    (NODE_DUTY_CYCLE, "", "default"): ["47"],
    (NODE_DUTY_CYCLE, "by=node", "default"): ["27", "51", "97"],
    (NODE_DUTY_CYCLE, "by=gpu", "default"): ["20", "61", "0", "1", "100", "97"],
}


def answers(adapter):
    return {question: adapter.read(*question).values for question in ANSWERS}


def release_on(node, version):
    return RELEASES[MIXED[node] if version == "mixed" else version]


def page(node, version="4.8.2"):
    """What that node's exporter serves."""
    gpu_rows = release_on(node, version).gpu_rows
    return "".join(
        gpu_rows(gpu.uuid, gpu.duty_cycle, gpu.pod, gpu.namespace, gpu.memory, node=node)
        for gpu in FLEET
        if gpu.node == node
    )


def hold_gke_metrics(project, fleet=FLEET, age=0):
    for gpu in fleet:
        project.hold(node_series(gpu.node, gpu.uuid), float(gpu.duty_cycle), age)
        values = {
            "duty_cycle": gpu.duty_cycle,
            "memory_used": gpu.memory << 27,
            "memory_total": 100 << 27,
        }
        for metric, value in values.items() if gpu.pod else []:
            project.hold(container_series(gpu.pod, gpu.namespace, metric, gpu.uuid), value, age)


def hold_managed_dcgm(project, fleet=FLEET, version="gke"):
    for gpu in fleet:
        release = release_on(gpu.node, version)
        for metric, value in release.fields(gpu.duty_cycle, gpu.memory).items():
            series = managed_series(metric, gpu.uuid, gpu.pod, gpu.namespace, node=gpu.node)
            labels = release.spell(series.metric_labels)
            project.hold(series._replace(metric_items=tuple(labels.items())), float(value))
