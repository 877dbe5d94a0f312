"""A stand-in for the metrics adapter that a cluster had before."""

from rig import manifests
from rig.certificates import Authority, server_tls
from rig.loopback import HOST, Server
from rig.waiting import equals, wait_for

SERVICE = {"namespace": "custom-metrics", "name": "custom-metrics-stackdriver-adapter"}
TAKEN = "is taken by Service {namespace}/{name}".format(**SERVICE)
ANSWER = "the owner's answer"


class OtherAdapter(Server):
    """Serves for the length of a `with` block, in the groups that it is told to register."""

    def __init__(self, api, directory):
        identity = Authority(directory, "owner").issue_server("localhost")
        super().__init__(_respond, server_tls(identity))
        self._api = api

    def register(self, *paths):
        """Makes those APIServices as Google's manifest does, and waits until they answer."""
        self._api.apply(manifests.manifest("v1", "Namespace", SERVICE["namespace"]))
        spec = {"type": "ExternalName", "externalName": HOST}
        self._api.apply({"apiVersion": "v1", "kind": "Service", "metadata": SERVICE, "spec": spec})
        for path in paths:
            self._api.apply(self.manifest(path))
        self.wait_until_answering(*paths)

    def leave_behind(self, path):
        """Makes an APIService whose Service is gone, as a careless uninstall does."""
        self._api.apply(self.manifest(path, SERVICE | {"name": "gone"}))
        wait_for(
            lambda: [each["reason"] for each in self._status(path).get("conditions", [])],
            equals(["ServiceNotFound"]),
        )

    def wait_until_answering(self, *paths):
        requests = [
            f"/apis/{group}/{version}/namespaces/default/any"
            for version, group in map(_version_and_group, paths)
        ]
        wait_for(lambda: {self._api.get(each).text for each in requests}, equals({ANSWER}))

    def _status(self, path):
        return self._api.get(path).json["status"]

    def manifest(self, path, service=SERVICE):
        """That APIService, as Google's manifest has it."""
        version, group = _version_and_group(path)
        spec = {
            "group": group,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 200 if version == "v1beta2" else 100,
            "insecureSkipTLSVerify": True,
            "service": service | {"port": self.server_port},
        }
        kind = ["apiregistration.k8s.io/v1", "APIService"]
        return manifests.manifest(*kind, f"{version}.{group}", spec=spec)


def _version_and_group(path):
    return path.rpartition("/")[2].split(".", 1)


def _respond(request):
    match request.path.split("?")[0].split("/")[1:]:
        case ["apis", group, version]:
            body = {"kind": "APIResourceList", "apiVersion": "v1", "resources": []}
            body["groupVersion"] = f"{group}/{version}"
            request.reply(200, body, {"Content-Type": "application/json"})
        case ["apis", _, _, *_]:
            request.reply(200, ANSWER)
        case _:
            request.reply(404, "")
