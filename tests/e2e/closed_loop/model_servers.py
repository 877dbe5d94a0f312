"""The feed of the `inference` source: a simulated vLLM in each pod, behind an even balancer."""

import socket
import threading
import time
from contextlib import suppress

from closed_loop.app import MAX_AGE
from closed_loop.feeds import Feed
from closed_loop.pod_servers import PodServers
from rig.model_server import REQUESTS, ModelServer, inference_source, vllm_page

# Twice the other sources', since a scrape that a busy machine delays past it counts as timed out.
INTERVAL = 2
SOURCE = inference_source(interval=f"{INTERVAL}s", timeout=f"{INTERVAL}s", maxAge=f"{MAX_AGE}s")
SLOTS = 64  # Requests that a server runs at once. The rest wait.


class ModelServers(Feed):
    metric = REQUESTS
    warm_up = 2 * INTERVAL
    needs_hpa = True

    def new_load(self, list_pods):
        return Requests(list_pods)

    def enrol(self, app):
        app.load.serve_in(app.namespace)

    def steady_state(self, app, replicas, demand):
        return f"label.app={app.name},by=pod", [str(each) for each in _shares(demand, replicas)]


class Requests:
    """Shares `demand` requests in flight among the serving pods. Unlike a GPU, none saturates."""

    def __init__(self, list_pods):
        self.demand = 0
        self._list_pods = list_pods
        self._servers = None
        self._lock = threading.Lock()
        self._in_flight = {}  # By uid, as of the latest poll.
        self._last_scrape = 0

    def serve_in(self, namespace):
        self._servers = PodServers(namespace, self._new_server)

    def stop(self):
        self._servers.stop()

    def hang(self, pods):
        """These pods keep their requests, but answer no scrape."""
        for pod in pods:
            self._servers[pod].answering.clear()

    def answer(self, pods):
        for pod in pods:
            self._servers[pod].answering.set()

    def _new_server(self, pod, host):
        return _Server(lambda: self._page(pod), host)

    def _page(self, pod):
        """The figures change only between polls: one that saw half a burst would ask for half."""
        with self._lock:
            now = time.monotonic()
            if now > self._last_scrape + INTERVAL / 2:
                serving = [each.uid for each in self._list_pods() if each.serving]
                shares = _shares(self.demand, len(serving))
                self._in_flight = dict(zip(serving, shares, strict=True))
            self._last_scrape = now
            requests = self._in_flight.get(pod.uid, 0)
        return vllm_page(running=min(requests, SLOTS), waiting=max(requests - SLOTS, 0))


class _Server(ModelServer):
    """It sleeps between scrapes. Hundreds of servers that polled would delay each other's."""

    def __init__(self, page, host):
        self.request_queue_size = 128  # Scrapes that go unanswered pile up here.
        super().__init__(page, host)
        self.answering = threading.Event()
        self.answering.set()

    def serve_forever(self, _poll_interval):
        with suppress(OSError):
            while True:
                connection, client = self.get_request()
                self.answering.wait()
                with connection, suppress(OSError):  # The adapter may have given up.
                    self.finish_request(connection, client)

    def shutdown(self):
        self.answering.set()
        self.socket.shutdown(socket.SHUT_RDWR)


def _shares(demand, pods):
    return [(demand + place) // pods for place in range(pods)]
