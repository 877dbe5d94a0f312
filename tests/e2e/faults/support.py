"""Steady traffic, and a process's memory."""

import re
import threading
from pathlib import Path

import yaml

from rig import REPOSITORY
from rig.certificates import client_tls
from rig.kube_api import KubeApi
from rig.scenarios import begin
from rig.waiting import wait_for

AS_ADMINISTRATOR = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
# For a time limit that must not be what makes a test pass.
NEVER = "20m"


def lasting_client(adapter, identity=None):
    """Keeps its connections open, as kube-apiserver does."""
    return KubeApi(adapter.port, client_tls(adapter.authority, identity))


def requests_with(adapter, status):
    """How many it has answered so."""
    page = adapter.ops.get("/metrics").text
    count = re.search(rf'requests_total\{{code="{status}"\}} (\d+)', page)
    return int(count[1]) if count else 0


def peak_mib(adapter):
    status = Path(f"/proc/{adapter.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) // 1024


def chart_limit_mib():
    values = yaml.safe_load((REPOSITORY / "charts/usage-adapter/values.yaml").read_text())
    limit = values["resources"]["limits"]["memory"]
    return int(limit[:-2]) * {"Mi": 1, "Gi": 1024}[limit[-2:]]


class Traffic:
    """Repeats each of `requests` throughout a `with` block, which fails unless all read 34."""

    def __init__(self, *requests):
        self._requests = requests
        self._counts = [0] * len(requests)
        self._stopped = threading.Event()

    def __enter__(self):
        self._callers = [begin(self._repeat, index) for index in range(len(self._requests))]
        return self

    def __exit__(self, *_):
        self._stopped.set()
        for caller in self._callers:
            caller.result()

    def flows(self, count=10):
        """Waits until each caller has had `count` more answers."""
        goals = [done + count for done in self._counts]

        def reached():
            return all(done >= goal for done, goal in zip(self._counts, goals, strict=True))

        wait_for(lambda: reached() or any(caller.done() for caller in self._callers), timeout=120)
        assert reached(), "a request failed"

    def _repeat(self, index):
        while not self._stopped.wait(0.005):
            assert self._requests[index]().values == ["34"]
            self._counts[index] += 1
