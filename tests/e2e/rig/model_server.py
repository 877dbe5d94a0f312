"""A stand-in for an LLM server, and pages worded as each kind of server words them."""

import random
import threading

from rig.exporter import TEXT, row
from rig.loopback import HOST, Server

REQUESTS = "inference_requests"
WAITING = "inference_requests_waiting"
KV_CACHE = "inference_kv_cache_usage"

_hosts = iter(random.SystemRandom().sample(range(254**3), 10_000))


def new_host():
    """A loopback address for one pod. They are drawn by lot, so that test runs may overlap."""
    number = next(_hosts)
    return "127." + ".".join(str(number // 254**place % 254 + 1) for place in range(3))


def gauges(values, labels=None):
    """A value of None is left out."""
    return "".join(
        f"# TYPE {name} gauge\n" + (row(name, value, labels) if labels else f"{name} {value}\n")
        for name, value in values.items()
        if value is not None
    )


def vllm_page(running=0, waiting=0, kv_cache=0.25, model="gemma", engine="0"):
    values = {
        "vllm:num_requests_running": running,
        "vllm:num_requests_waiting": waiting,
        "vllm:kv_cache_usage_perc": kv_cache,
    }
    return gauges(values, {"engine": engine, "model_name": model})


def inference_source(*servers, **settings):
    """An entry of an adapter's `sources`, which scrapes pods unless it is given `servers`."""
    urls = {"urls": [server.url for server in servers]} if servers else {}
    return {"name": "models", "type": "inference", **urls, **settings}


class ModelServer(Server):
    """Serves for the length of a `with` block. Tests change the public attributes meanwhile."""

    def __init__(self, page="", host=HOST, port=0, path="/metrics", tls=None):
        super().__init__(self._respond, tls, host, port)
        self.host = host
        self.url = f"{'https' if tls else 'http'}://{self.address}{path}"
        self.path = path  # Any other is a 404.
        self.page = page  # The text, or a function that gives it.
        self.status = 200
        self.headers = {}
        self.behaviour = ModelServer.answer  # Or `hang`, `drip`, `flood` or `hang_up`.
        self.requests = []
        self._closed = threading.Event()

    def __exit__(self, *_):
        self._closed.set()
        super().__exit__()

    def answer(self, request):
        headers = {"Connection": "close", "Content-Type": TEXT, **self.headers}
        request.reply(self.status, self._text(), headers)

    def hang(self, _request):
        """Says nothing, as a server does whose threads are all busy, until `behaviour` changes."""
        while self.behaviour is ModelServer.hang and not self._closed.wait(0.05):
            pass

    def drip(self, request):
        """Sends the page, then a blank line now and then, for ever."""
        self._never_finish(request, b"\n", pause=0.05)

    def flood(self, request):
        """Sends the page, then comments as fast as they are read, for ever."""
        self._never_finish(request, (b"#" * 1023 + b"\n") * 256, pause=0)

    def hang_up(self, _request):
        """Closes the connection with no reply."""

    def _respond(self, request):
        self.requests.append(request)
        request.close_connection = True  # An open one would outlive the `with` block.
        if request.path == self.path:
            self.behaviour(self, request)
        else:
            request.reply(404, "Not Found", {"Connection": "close"})

    def _text(self):
        return self.page() if callable(self.page) else self.page

    def _never_finish(self, request, filler, pause):
        request.send_response(self.status)
        request.send_header("Connection", "close")
        request.end_headers()
        request.wfile.write(self._text().encode())
        while not self._closed.wait(pause):
            request.wfile.write(filler)
