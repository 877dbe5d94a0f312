"""The CPU time of one answer: beside nginx, and in a large cluster beside a small one."""

import os
import statistics
from contextlib import ExitStack, suppress
from typing import NamedTuple

from lab.fleet import DUTY_CYCLE, REPLICAS, Fleet
from lab.installation import Installation, hpa_request
from lab.nginx import nginx
from lab.probe import connect, receive
from lab.result import at_least, at_most
from lab.usage import cpu_seconds, one_core
from rig.asking import warnings
from rig.loopback import HOST, Client, free_ports

ROUNDS, REQUESTS, CONNECTIONS = 9, 8000, 16
POLLED_ONCE = {"interval": "1h", "maxAge": "1h"}


class Target(NamedTuple):
    """A server, and the request to repeat."""

    pid: int
    client: Client
    path: str


def microseconds_each(target, requests):
    request = hpa_request(target.path).encode()
    with ExitStack() as stack:
        port, tls = target.client.port, target.client.tls
        connections = [stack.enter_context(connect(port, tls)) for _ in range(CONNECTIONS)]

        def one_batch():
            for connection in connections:
                connection.sendall(request)
            for connection in connections:
                receive(connection)

        one_batch()
        before, batches = cpu_seconds(target.pid), requests // CONNECTIONS
        for _ in range(batches):
            one_batch()
        return (cpu_seconds(target.pid) - before) / (batches * CONNECTIONS) * 1e6


def in_turns(targets, requests):
    """The median cost of each. They take turns, so that a busy spell slows them alike.

    A server that outruns its client sleeps and wakes for each request, which would make nginx look
    slow. So each shares the client's core, where neither side interrupts the other's batch.
    """
    with one_core() as core, ExitStack() as stack:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        for target in targets:
            for thread in map(int, os.listdir(f"/proc/{target.pid}/task")):
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, core)
                    os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
        rounds = [[microseconds_each(each, requests) for each in targets] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def fixed_reply(site, reply):
    """nginx's settings to send `reply` from memory, with the adapter's keys and client check."""
    headers = [
        name for name in reply.headers if name not in ["Content-Type", "Content-Length", "Date"]
    ]
    return f"""
        ssl_protocols TLSv1.3;
        ssl_certificate {site.adapter.identity.certificate};
        ssl_certificate_key {site.adapter.identity.key};
        ssl_client_certificate {site.api.front_proxy.certificate};
        ssl_verify_client on;
        default_type {reply.headers["Content-Type"]!r};
        {"".join(f"add_header {name} {reply.headers[name]!r};" for name in headers)}
        return 200 {reply.text!r};"""


def requests(directory):
    with Installation(directory, Fleet(100)) as site:
        site.add("cloud-monitoring", **POLLED_ONCE).start()
        path, [port] = site.hpa_path(), free_ports(1)
        reply = site.get(path)
        with nginx(directory, [(HOST, port)], fixed_reply(site, reply), tls=True) as server:
            client = Client(port, site.client.tls)
            assert client.get(path).text == reply.text
            targets = [Target(site.pid, site.client, path), Target(server.pid, client, path)]
            ours, theirs = in_turns(targets, REQUESTS)
    detail = f"{1e6 / ours:,.0f} a CPU-second; nginx {1e6 / theirs:,.0f}; {len(reply.text)} bytes"
    yield at_least(theirs / ours, 0.55, "of nginx", detail)


def answer_cost(directory):
    """Every pod, Deployment and HPA is in one namespace, which is the hardest case."""
    fleets = [Fleet(gpus, pods_per_namespace=gpus, pods_metric=True) for gpus in [100, 10_000]]
    with Installation(directory, fleets[0]) as small, Installation(directory, fleets[1]) as large:
        sites = [site.add("cloud-monitoring", **POLLED_ONCE).start() for site in [small, large]]
        for name, terms in [("an HPA's request", ""), ("by=pod", ",by=pod")]:
            targets = [Target(it.pid, it.client, it.hpa_path(more_terms=terms)) for it in sites]
            few, many = in_turns(targets, REQUESTS // 4)
            yield at_most(many / few, 1.5, "times", f"{name}: {many:.0f} µs against {few:.0f}")
        yield from pods_cost(*sites)


def pods_cost(small, large):
    for site in [small, large]:
        reply = site.get(site.pods_path())
        assert reply.values == [str(DUTY_CYCLE)] * REPLICAS, reply
        assert "HPA" in warnings(reply), "not a bound answer"
    asked = [(small, small.hpa_path()), (small, small.pods_path()), (large, large.pods_path())]
    targets = [Target(site.pid, site.client, path) for site, path in asked]
    external, few, many = in_turns(targets, REQUESTS // 4)
    yield at_most(many / few, 1.5, "times", f"a Pods request: {many:.0f} µs against {few:.0f}")
    detail = f"a Pods request: {few:.0f} µs against an External one's {external:.0f}"
    yield at_most(few / external, 1.2, "times", detail)
