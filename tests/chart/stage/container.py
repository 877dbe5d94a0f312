"""The one container of a pod, running the real program."""

import re
from urllib.parse import urlsplit

import yaml

from rig.kube_api import object_path
from rig.loopback import HOST, Client, free_ports
from rig.processes import Process
from stage import sandbox
from stage.volumes import Volumes


class Container:
    def __init__(self, cluster, pod, directory, environment):
        self.pod = pod
        self.name = pod["metadata"]["name"]
        self.path = object_path({**pod, "apiVersion": "v1", "kind": "Pod"})
        self.spec = pod["spec"]["containers"][0]
        self.ready = self.stopping = False
        self._directory = directory / pod["metadata"]["uid"]
        self.volumes = Volumes(cluster, pod, self._directory / "volumes", directory / "claims")
        self.environment = {
            "KUBERNETES_SERVICE_HOST": HOST,
            "KUBERNETES_SERVICE_PORT": str(urlsplit(cluster.url).port),
            **{each["name"]: each["value"] for each in self.spec.get("env", [])},
            **environment,
        }
        self._host_ports = {}
        self.process = None

    def start(self):
        self._refuse_outside_sources()
        command = self.command(self._on_loopback(self.spec["args"]))
        self.process = Process(command, self._directory / "log", self.environment)

    def command(self, arguments):
        """What runs the program among this container's files, as `kubectl exec` would."""
        user = self.pod["spec"]["securityContext"]["runAsUser"]
        return sandbox.command(self._directory / "root", self.volumes.mounts, user, arguments)

    def port(self, name):
        """Where a named port really is. Raises KeyError unless a flag opens that port."""
        numbers = {each["name"]: each["containerPort"] for each in self.spec["ports"]}
        return self._host_ports[numbers[name]]

    def passes(self, probe):
        request = self.spec[probe]["httpGet"]
        try:
            return Client(self.port(request["port"])).get(request["path"]).status == 200
        except OSError:
            return False

    def _on_loopback(self, arguments):
        """Pods share the host's network, so each port moves to a free one."""
        if arguments[0] != "serve":
            return arguments
        spare = free_ports(len(arguments))

        def move(flag):
            self._host_ports[int(flag[2])] = spare.pop()
            return f"{flag[1]}={self._host_ports[int(flag[2])]}"

        moved = [re.sub(r"^(--\w+-port)=(\d+)$", move, each) for each in arguments]
        return [*moved, f"--bind-address={HOST}"]

    def _refuse_outside_sources(self):
        """The chart's default config would call Google."""
        config = yaml.safe_load((self._directory / "volumes/config/config.yaml").read_text())
        for source in config["sources"]:
            if source["type"] == "inference" and "urls" not in source:
                continue  # It reaches only pods, and a pod here has a loopback address or none.
            if "replay" not in source and not source.get("endpoint", "").startswith(f"{HOST}:"):
                raise RuntimeError(f"{self.name} has a source that is not on loopback: {source}")
