"""What HPAs cost that ask as real ones do, every 15 s, with polls and idle threads counted."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from typing import NamedTuple

from lab.fleet import DUTY_CYCLE, REPLICAS, Fleet
from lab.installation import Installation, hpa_request
from lab.probe import connect, receive
from lab.program import program, using
from lab.result import Result
from lab.usage import cpu_seconds, thread_usage
from rig.waiting import equals, wait_for

PERIOD = 15
# Five minutes hold five polls. After two rounds they also hold one renewal of each verdict,
# whichever side of its five minutes the request falls that comes as they end.
WARM_ROUNDS, SECONDS = 2, 300
# HPAs, and their namespaces. Those of one namespace share a verdict, however short its life.
CLUSTERS = [(20, 20), (400, 400), (400, 10)]
MOST_OF_EARLIER, MOST_REVIEWS = 0.4, PERIOD / 300


class Cost(NamedTuple):
    requests: int
    seconds: float
    reviews: int
    polls: int
    threads: dict

    @property
    def microseconds(self):
        return self.seconds / self.requests * 1e6

    @property
    def reviews_each(self):
        return self.reviews / self.requests


def check_answer(site):
    reply = site.get(site.hpa_path())
    assert "hpa" in reply.items[0]["metricLabels"], "not a bound answer"
    return reply.values


def start(stack, directory, binary, hpas, namespaces):
    """The source's settings and the limits are the defaults."""
    pods = hpas * REPLICAS
    fleet = Fleet(pods, pods_per_namespace=pods // namespaces)
    site = stack.enter_context(Installation(directory, fleet))
    with using(binary):
        site.add("cloud-monitoring").launch()
    wait_for(lambda: check_answer(site), equals([str(DUTY_CYCLE)] * REPLICAS))
    return site


def ask(site, rounds, began, stopped):
    """The HPAs are spread evenly over the period, and share the API server's one connection."""
    fleet = site.fleet
    paths = [site.hpa_path(fleet.first_pod(hpa)) for hpa in range(fleet.hpas)]
    requests = [hpa_request(path).encode() for path in paths]

    def wait_until(seconds):
        left = began + seconds - time.monotonic()
        assert left > -PERIOD / 3, "the requests fell behind; the machine is too busy"
        assert not stopped.wait(max(0, left)), "interrupted"

    def run(numbers):
        for number in numbers:
            for place, request in enumerate(requests):
                wait_until(PERIOD * (number + place / len(requests)))
                connection.sendall(request)
                receive(connection)
        wait_until(PERIOD * numbers.stop)
        totals = [cpu_seconds(site.pid), site.api.reviews, len(site.polls_began)]
        return totals, thread_usage(site.pid)

    with connect(site.client.port, site.client.tls) as connection:
        before, threads_before = run(range(WARM_ROUNDS))
        after, threads = run(range(WARM_ROUNDS, WARM_ROUNDS + rounds))
    assert check_answer(site) == [str(DUTY_CYCLE)] * REPLICAS
    for thread, (name, seconds, turns) in threads.items():
        _, seconds_before, turns_before = threads_before.get(thread, (name, 0, 0))
        threads[thread] = (name, seconds - seconds_before, turns - turns_before)
    totals = (end - start for start, end in zip(before, after, strict=True))
    return Cost(rounds * len(requests), *totals, threads)


def print_threads(title, cost):
    """Threads are numbered in the order in which they began."""
    print(f"{title}: {cost.seconds * 1000:.1f} ms of CPU in {len(cost.threads)} threads")
    rows = [
        (seconds, f"{number:2} {name:16}{turns:7} turns")
        for number, (_, (name, seconds, turns)) in enumerate(sorted(cost.threads.items()))
    ]
    rows.append((cost.seconds - sum(seconds for seconds, _ in rows), "   threads that ended"))
    for seconds, what in sorted(rows, reverse=True):
        if seconds >= cost.seconds / 200:
            print(f"{seconds * 1000:10.1f} ms {seconds / cost.seconds:4.0%}  {what}")


def results(cluster, now, earlier=None):
    detail = f"{cluster}: CPU a request, {now.polls} polls included"
    cpu = Result(f"{now.microseconds:.0f} µs", "none without --against", True, detail)
    figure, target = "{0.reviews_each:.3f} reviews", f"at most {MOST_REVIEWS:g}"
    detail = f"{cluster}: {now.reviews:,} for {now.requests:,} requests"
    reviews = Result(figure.format(now), target, now.reviews_each <= MOST_REVIEWS, detail)
    if not earlier:
        return cpu, reviews
    ratio = now.seconds / earlier.seconds
    cpu = cpu._replace(
        earlier=f"{earlier.microseconds:.0f} µs",
        figure=f"{cpu.figure}, {ratio:.2f}",
        target=f"at most {MOST_OF_EARLIER:g} of earlier",
        met=ratio <= MOST_OF_EARLIER,
    )
    return cpu, reviews._replace(earlier=figure.format(earlier))


def paced(directory, options):
    """Every cluster and both programs run at the same time, so a busy spell slows them alike."""
    programs = {"now": program()} | ({"earlier": options.earlier} if options.earlier else {})
    with ExitStack() as stack:
        sites = {
            (cluster, name): start(stack, directory, binary, *cluster)
            for cluster in CLUSTERS
            for name, binary in programs.items()
        }
        pool, stopped = stack.enter_context(ThreadPoolExecutor(len(sites))), Event()
        stack.callback(stopped.set)
        # The clusters' requests fall between each other's.
        began, gap = time.monotonic(), PERIOD / max(CLUSTERS)[0] / len(sites)
        rounds = options.paced_seconds // PERIOD
        asking = {
            key: pool.submit(ask, site, rounds, began + number * gap, stopped)
            for number, (key, site) in enumerate(sites.items())
        }
        costs = {key: each.result() for key, each in asking.items()}
    for cluster in CLUSTERS:
        title = "{} HPAs in {} namespaces".format(*cluster)
        yield from results(title, *(costs[cluster, name] for name in programs))
        for name in programs if options.threads else []:
            print_threads(f"{title}, {name}", costs[cluster, name])
