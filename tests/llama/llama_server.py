"""A real llama-server on the CPU, and requests that stay in flight until a test ends them."""

import http.client
import json
from contextlib import closing

from rig.loopback import HOST, exchange, free_ports
from rig.processes import Process

SLOTS = 2
# A request ends when it has filled its slot's share of this many tokens.
CONTEXT = 65536
# This grammar has no end. Without one, the model's random bytes would fail the request at once.
ENDLESS = {"prompt": "a", "n_predict": -1, "stream": True, "grammar": 'root ::= "a" root'}


class LlamaServer:
    """Serves for the length of a `with` block. It takes a whole core while it has a request."""

    def __init__(self, program, model, host=HOST, metrics=True, api_key=None):
        [self.server_port] = free_ports(1)
        self.url = f"http://{host}:{self.server_port}/metrics"
        self._host = host
        self._log_file = model.with_name(f"{host}-{self.server_port}.log")
        self._command = [program, "--model", model, "--host", host, "--port", self.server_port]
        self._command += ["--parallel", SLOTS, "--ctx-size", CONTEXT, "--threads", 1]
        self._command += [
            "--threads-http",
            64,
        ]  # Each open request holds one, and scrapes need one.
        self._command += ["--metrics"] if metrics else []
        self._command += ["--api-key", api_key] if api_key else []
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._requests = []
        self._process = None

    def __enter__(self):
        self._process = Process(self._command, self._log_file)
        try:
            self._process.wait_for(lambda: self.get("/health").status == 200)
        except BaseException:
            self._process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.close_requests()
        self._process.kill()

    def get(self, path):
        with closing(self._connect()) as connection:
            return exchange(connection, "GET", path, headers=self._headers)

    def open_requests(self, count):
        """Their replies are left unread."""
        for _ in range(count):
            connection = self._connect()
            self._requests.append(connection)
            connection.request("POST", "/completion", json.dumps(ENDLESS), self._headers)

    def close_requests(self):
        while self._requests:
            self._requests.pop().close()

    def _connect(self):
        return http.client.HTTPConnection(self._host, self.server_port, timeout=30)
