"""Runs the adapter under pod churn, and checks that its memory and descriptors stay flat."""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lab import sources, usage
from lab.fleet import DUTY_CYCLE, GPUS_PER_NODE, REPLICAS
from lab.installation import HPA_HEADERS, Installation
from lab.kueue import GPUS_EACH, KueueServer
from lab.model_servers import ModelFleet, model_servers
from lab.result import Result, at_most
from rig.loopback import exchange
from rig.metrics import DUTY_CYCLE as GPU_METRIC
from rig.metrics import metric_path
from rig.waiting import equals, wait_for

GPUS, PODS, MODEL_SERVERS = 1000, 3000, 200
CLUSTER_QUEUES, WORKLOADS_EACH = 20, 50
# Short, so that everything which the adapter keeps for a time is at full size within two minutes.
TIMING, LIMITS = {"interval": "5s", "maxAge": "30s"}, {"window": "1m"}
REPLACED_EACH_SECOND, ASKED_EACH_SECOND, RELIST_SECONDS = 4, 20, 60
STEADY_POD = REPLICAS  # Its Deployment is left alone, so that its answer is known.


class Sample(NamedTuple):
    mib: float
    descriptors: int
    threads: int


class MixedFleet(ModelFleet):
    """The HPAs name the GPUs' metric, and the first few a model server's too."""

    metric = GPU_METRIC

    def hpa_json(self, number):
        hpa = json.loads(super().hpa_json(number))
        if self.first_pod(number) < MODEL_SERVERS:
            metrics = json.dumps(hpa["spec"]["metrics"]).replace(self.metric, ModelFleet.metric)
            hpa["spec"]["metrics"] += json.loads(metrics)
        return json.dumps(hpa)


def add_sources(site, directory):
    """Adds one of every type. Returns what the values at each of some paths must add up to."""
    fleet, known = site.fleet, {}
    for name, stand_in, size, timing in [
        ("yarn", sources.yarn, 100_000, TIMING),
        ("grid", sources.gridengine, 1000, TIMING | {"maxAge": "2d"}),
        ("prometheus", sources.scraping_prometheus, 80, TIMING),
    ]:
        source = site.enter_context(stand_in(usage.new_folder(directory), size))
        site.sources.append({"name": name, **source.config, **timing})
        selector = f"source={name},{source.selector}".rstrip(",")
        known[metric_path(source.metric, selector)] = source.total
    site.add("dcgm", hanging=[fleet.nodes - 1], timeout="2s", **TIMING)
    site.add("cloud-monitoring", **TIMING)

    site.enter_context(model_servers(usage.new_folder(directory), fleet, MODEL_SERVERS))
    site.sources.append({"name": "models", "type": "inference", "port": fleet.port})
    steady = range(STEADY_POD, STEADY_POD + REPLICAS)
    path = site.hpa_path(STEADY_POD).replace(fleet.metric, ModelFleet.metric)
    known[path] = sum(fleet.running(pod) + fleet.waiting(pod) for pod in steady)

    site.sources.append({"name": "batch", "type": "kueue", **TIMING})
    known[metric_path("queue_pending_gpus", "source=batch")] = site.api.workloads * GPUS_EACH
    return known


def wrong_answers(site, known):
    replies = {path: site.get(path) for path in known}
    return [
        f"{path}: {reply}"
        for path, reply in replies.items()
        if reply.status != 200 or sum(map(int, reply.values)) != known[path]
    ]


def replace_pods(site, numbers):
    for number in numbers:
        site.api.replace_pod(number)
        if number < GPUS:
            site.exporters.write_page(number // GPUS_PER_NODE)


def ask(site, connection, second):
    """Returns the statuses that the HPAs got, and whether the steady answer was right."""
    first = second * ASKED_EACH_SECOND
    paths = [site.hpa_path(n * REPLICAS % GPUS) for n in range(first, first + ASKED_EACH_SECOND)]
    statuses = [exchange(connection, "GET", path, None, dict(HPA_HEADERS)).status for path in paths]
    # These open a connection each. The selector is new every time, and matches nothing, which
    # the adapter cannot be sure of while an exporter hangs.
    site.get(site.hpa_path(more_terms=f",label.release=r{second}")).refusal(503)
    steady = site.get(site.hpa_path(STEADY_POD))
    return statuses, steady.status == 200 and steady.values == [str(DUTY_CYCLE)] * REPLICAS


def churn(site, known, seconds):
    """Returns a `Sample` for each second, and in how many a known answer was wrong."""
    # Every other pod that is replaced has a GPU.
    pods = zip(itertools.cycle(range(2 * REPLICAS, GPUS)), itertools.cycle(range(GPUS, PODS)))
    pods = itertools.chain.from_iterable(pods)
    samples, statuses, wrong, began = [], Counter(), 0, time.monotonic()
    with closing(site.client.connect()) as connection:
        for second in range(1, seconds + 1):
            replace_pods(site, itertools.islice(pods, REPLACED_EACH_SECOND))
            site.api.preempt([second % site.api.workloads], watched=second % RELIST_SECONDS > 0)
            answered, right = ask(site, connection, second)
            statuses.update(answered)
            mistakes = wrong_answers(site, known)
            for mistake in mistakes:
                print(f"Second {second}: {mistake}", file=sys.stderr)
            wrong += bool(mistakes) or not right
            readers = [usage.resident_mib, usage.descriptors, usage.threads]
            samples.append(Sample(*(read(site.pid) for read in readers)))
            if second % RELIST_SECONDS == 0:
                mib, descriptors, threads = medians(samples[-RELIST_SECONDS:])
                print(
                    f"{second // 60:3} min {mib:6.1f} MiB {descriptors:4.0f} descriptors "
                    f"{threads:3.0f} threads {site.polls()[0]:5} polls   {dict(statuses)}",
                    flush=True,
                )
                site.relist()
            time.sleep(max(0, began + second - time.monotonic()))
    return samples, wrong


def medians(samples):
    return Sample(*map(statistics.median, zip(*samples, strict=True)))


def usual_most(samples):
    """Of descriptors. Their count dips for a while as connections to model servers are renewed."""
    return statistics.quantiles((each.descriptors for each in samples), n=4)[-1]


def verdicts(samples, wrong):
    """The last quarter of the run is compared with the second; the first is for warming up."""
    quarter = len(samples) // 4
    spans = [samples[quarter : 2 * quarter], samples[-quarter:]]
    early, late = (medians(span)._replace(descriptors=usual_most(span)) for span in spans)
    detail = f"from {early.mib:.1f} MiB to {late.mib:.1f}"
    yield "memory", at_most(late.mib / early.mib, 1.03, "times", detail)
    for field in ["descriptors", "threads"]:
        before, after = getattr(early, field), getattr(late, field)
        yield field, at_most(after - before, 1, "more", f"from {before:.0f} to {after:.0f}")
    yield "answers", Result(f"{wrong} wrong", "none", wrong == 0, f"of {len(samples)} rounds")


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak.sh", description=__doc__)
    parser.add_argument("--minutes", type=int, default=20, choices=range(1, 1441), metavar="N")
    seconds = 60 * parser.parse_args().minutes
    usage.allow_many_files()
    api_server = partial(KueueServer, queues=CLUSTER_QUEUES, workloads_each=WORKLOADS_EACH)
    with (
        tempfile.TemporaryDirectory() as name,
        Installation(Path(name), MixedFleet(GPUS, PODS), api_server) as site,
    ):
        known = add_sources(site, name)
        site.start(limits=LIMITS, history={"path": f"{name}/history.db"})
        wait_for(partial(wrong_answers, site, known), equals([]))
        results = dict(verdicts(*churn(site, known, seconds)))
    for name, result in results.items():
        print(result.line(name))
    return 0 if all(result.met for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
