"""What the rig's kubelet leaves out for pods that are scraped: an address, and a server on it."""

import threading
from contextlib import ExitStack

from rig.model_server import new_host


class PodServers:
    """Runs a server for each started pod, on a loopback address of its own, until the pod is gone.

    `new_server(pod, host)` gives a context manager that serves once it is entered, and has a
    `server_port`. No pod of the namespace becomes Ready before its server does.
    """

    def __init__(self, namespace, new_server):
        self._namespace, self._new_server = namespace, new_server
        self._servers = {}  # By uid.
        self._stopped = threading.Event()
        namespace.lifecycle.is_stuck = lambda pod: pod.uid not in self._servers
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __getitem__(self, pod):
        return self._servers[pod.uid]

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def _run(self):
        stacks = {}  # By uid. Closing one stops that pod's server.
        with ExitStack() as every_server:
            while not self._stopped.wait(0.1):
                pods = self._namespace.cluster.kubelet.pods(self._namespace.name)
                for uid in stacks.keys() - {pod.uid for pod in pods}:
                    stacks.pop(uid).close()
                for pod in pods:
                    if pod.started_at and pod.uid not in stacks:
                        stacks[pod.uid] = every_server.enter_context(ExitStack())
                        self._start(pod, stacks[pod.uid])

    def _start(self, pod, stack):
        host = new_host()
        server = stack.enter_context(self._new_server(pod, host))
        # A default port would clash with any program of the user's that listens on every address.
        annotations = {"prometheus.io/port": str(server.server_port)}
        changes = {"metadata": {"annotations": annotations}, "status": {"podIP": host}}
        reply = self._namespace.cluster.api.patch(f"{pod.path}/status", changes)
        assert reply.status in (200, 404), reply  # The pod may have been deleted meanwhile.
        self._servers[pod.uid] = server
