"""What 2,000 HPAs cost: keeping their states current, and one `check` of them all."""

import json
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from lab.fleet import REPLICAS, Fleet
from lab.installation import Installation
from lab.monitoring import Monitoring
from lab.result import at_most
from lab.sources import monitoring_config
from lab.usage import cpu_seconds, new_folder
from rig import control_plane, manifests
from rig.adapter import Adapter
from rig.cluster import Cluster
from rig.kube_api import object_path
from rig.metrics import DUTY_CYCLE
from rig.namespace import Namespace
from rig.waiting import equals, wait_for

HPAS, MOST_PERCENT = 2000, 2
FEW_HPAS = 2  # An `Installation` starts by asking as the second HPA.
ROUNDS = 3
# The idle time is the source's default interval. It starts between polls, so it holds a whole one.
SETTLING_SECONDS, IDLE_SECONDS = 5, 60


def hpas_followed(adapter):
    page = adapter.ops.get("/metrics").text
    return sum(map(float, re.findall(r"^usage_adapter_hpas{.*} (\S+)$", page, re.MULTILINE)))


def hpa_states(directory):
    """Nobody asks meanwhile. Both adapters poll the same 10,000 GPUs, so that cost cancels out."""
    fleets = [Fleet(HPAS * REPLICAS), Fleet(HPAS * REPLICAS)]
    fleets[1].hpas = FEW_HPAS
    with Installation(directory, fleets[0]) as many, Installation(directory, fleets[1]) as few:
        sites = [site.add("cloud-monitoring").start() for site in [many, few]]
        wait_for(lambda: [hpas_followed(site.adapter) for site in sites], equals([HPAS, FEW_HPAS]))
        time.sleep(SETTLING_SECONDS)
        before = [cpu_seconds(site.pid) for site in sites]
        polls = [len(site.polls_began) for site in sites]
        time.sleep(IDLE_SECONDS)
        whole, rest = (
            (cpu_seconds(site.pid) - start) / IDLE_SECONDS * 100
            for site, start in zip(sites, before, strict=True)
        )
        assert [len(site.polls_began) for site in sites] == [count + 1 for count in polls]
    figure = whole if whole < MOST_PERCENT else whole - rest
    detail = f"the whole adapter: {whole:.2f}% with {HPAS:,} HPAs, {rest:.2f}% with {FEW_HPAS}"
    yield at_most(figure, MOST_PERCENT, "% of a core", detail)


class OnePodEach(Fleet):
    """All in one namespace, which is the hardest case."""

    def __init__(self, namespace):
        super().__init__(HPAS)
        self._namespace = namespace

    def namespace(self, pod):
        return self._namespace.name

    def workload_name(self, pod):
        return f"model-server-{pod}"

    def create(self, number):
        """Writes the statuses too, as no controller or kubelet is running."""
        namespace, name = self._namespace, self.workload_name(number)
        pod = json.loads(self.pod_json(number)) | {"apiVersion": "v1", "kind": "Pod"}
        for key in ["uid", "resourceVersion", "managedFields"]:
            del pod["metadata"][key]
        deployment = manifests.workload(name, 1)
        for manifest, status in [(pod, pod["status"]), (deployment, {"replicas": 1})]:
            path = object_path(namespace.create(manifest))
            assert namespace.cluster.api.patch(f"{path}/status", {"status": status}).json
        namespace.autoscale(deployment, metric=DUTY_CYCLE, selector={"deployment": name})


def timed(command, *arguments):
    """The seconds that it takes, and the JSON that it prints."""
    start = time.monotonic()
    result = command(*arguments, "-o", "json")
    seconds = time.monotonic() - start
    assert result.returncode == 0, result.stderr + result.stdout[:1000]
    return seconds, json.loads(result.stdout)


def check(directory):
    """It runs against the real API server, whose work is much of the time."""
    missing = control_plane.missing_programs()
    assert not missing, f"{', '.join(missing)} not on PATH"
    with Cluster(new_folder(directory)) as cluster:
        cluster.kubelet.stop()
        fleet = OnePodEach(Namespace(cluster))
        with cluster.controllers_paused(), Monitoring(fleet) as monitoring:
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(fleet.create, range(HPAS)))
            config = {"sources": [{"name": "gke", **monitoring_config(monitoring)}]}
            with Adapter(new_folder(directory), config, cluster.adapter_kubeconfig) as adapter:
                cluster.register(adapter)
                wait_for(lambda: hpas_followed(adapter), equals(HPAS), 120)
                rounds = [one_round(cluster, adapter) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    detail = f"{HPAS:,} HPAs: {ours:.2f} s against kubectl's {theirs:.2f}"
    yield at_most(ours / theirs, 1.5, "times", detail)


def one_round(cluster, adapter):
    theirs, listed = timed(cluster.kubectl, "get", "hpa,deploy,pods", "-A")
    ours, report = timed(adapter.run, "check", "--kubeconfig", cluster.admin_kubeconfig)
    assert len(listed["items"]) == 3 * HPAS
    assert (report["hpasChecked"], report["findings"]) == (HPAS, []), report["findings"][:3]
    unchecked = [note for note in report["notes"] if "HPA" in note]
    assert not unchecked, unchecked[:3]
    return ours, theirs
