"""What it costs to scrape 1,000 model servers, beside Prometheus."""

import re
import time

from lab.fleet import REPLICAS
from lab.installation import PATIENCE, Installation
from lab.model_servers import ModelFleet, model_servers, page
from lab.result import at_most
from lab.usage import cpu_seconds, new_folder, peak_mib
from rig.loopback import Client
from rig.metrics import metric_path
from rig.waiting import at_least, wait_for
from server import Prometheus

PODS = 1000
INTERVAL, TIMEOUT = 5, 4  # The source's defaults, in seconds.
WARM_ROUNDS, ROUNDS = 3, 12
SERIES_OF_A_SCRAPE = 5  # `up` and the four others that Prometheus adds to a page's.


def inference(directory):
    """Both scrape one nginx at the same time, so that a busy spell slows them alike.

    Prometheus is spared some of its usual work: it is given its targets, their values never change,
    and it is not queried until the figures are taken.
    """
    fleet = ModelFleet(PODS)
    text = page(fleet, 0)
    series = len(re.findall(r"^\w", text, re.M))
    with (
        model_servers(new_folder(directory), fleet),
        Installation(directory, fleet) as site,
        Prometheus(new_folder(directory), jobs=[_job(fleet)]) as prometheus,
    ):
        site.sources.append({"name": "models", "type": "inference"})
        site.launch()

        def pages():
            stored = _own_metric(prometheus, "prometheus_tsdb_head_samples_appended_total")
            return site.polls()[0] * PODS, stored / (series + SERIES_OF_A_SCRAPE)

        def reading():
            """Waits for a poll to end, since the adapter's work comes in bursts."""
            site.wait_for_polls(site.polls()[0] + 1)
            return zip([cpu_seconds(pid) for pid in pids], pages(), strict=True)

        pids = [site.pid, prometheus.pid]
        wait_for(lambda: min(pages()), at_least(WARM_ROUNDS * PODS), PATIENCE)
        before, began = reading(), time.monotonic()
        _check_adapter(site)
        time.sleep((ROUNDS - 0.5) * INTERVAL)
        after, due = reading(), (time.monotonic() - began) / INTERVAL * PODS
        our_mib, their_mib = map(peak_mib, pids)
        _check_adapter(site)
        _check_prometheus(prometheus, fleet)

    costs = []
    for (cpu_before, pages_before), (cpu, read) in zip(before, after, strict=True):
        read -= pages_before
        assert read > 0.9 * due, f"one read {read:.0f} pages of {due:.0f}; the machine is too busy"
        costs.append((cpu - cpu_before) / read * PODS)
    ours, theirs = costs
    size = f"{PODS:,} pages of {series} series and {len(text) / 1024:.0f} KiB"
    detail = f"{ours:.3f} s for {size}; Prometheus {theirs:.3f} s"
    yield at_most(ours / theirs, 0.5, "of the CPU", detail)
    detail = f"peak {our_mib:.0f} MiB; Prometheus {their_mib:.0f} MiB"
    yield at_most(our_mib / their_mib, 0.25, "of the memory", detail)


def _job(fleet):
    targets = [
        {
            "targets": [f"{fleet.host(pod)}:{fleet.port}"],
            "labels": {"namespace": fleet.namespace(pod), "pod": fleet.gpu(pod).pod},
        }
        for pod in range(fleet.pods)
    ]
    timing = {"scrape_interval": f"{INTERVAL}s", "scrape_timeout": f"{TIMEOUT}s"}
    return {"job_name": "vllm", "static_configs": targets, **timing}


def _own_metric(prometheus, name):
    text = Client(prometheus.port).get("/metrics").text
    return sum(map(float, re.findall(rf"^{name}\b\S* (\S+)", text, re.M)))


def _check_adapter(site):
    fleet, served = site.fleet, {}
    for namespace in {fleet.namespace(pod) for pod in range(fleet.pods)}:
        reply = site.get(metric_path(fleet.metric, "by=pod", namespace))
        assert "Warning" not in reply.headers, reply.headers["Warning"]
        served |= {pod: int(value) for pod, value in reply.values_by("pod").items()}
    assert served == fleet.in_flight(), f"the adapter's figures for {len(served)} pods are wrong"
    mean = sum(list(fleet.in_flight().values())[REPLICAS : 2 * REPLICAS]) // REPLICAS
    assert site.get(site.hpa_path()).values == [str(mean)] * REPLICAS, "not a bound answer"


def _check_prometheus(prometheus, fleet):
    rows = prometheus.query("vllm:num_requests_running + vllm:num_requests_waiting")
    stored = {labels["pod"]: value for labels, value in rows}
    assert stored == fleet.in_flight(), f"Prometheus's figures for {len(stored)} pods are wrong"
