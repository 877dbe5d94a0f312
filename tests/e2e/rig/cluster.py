"""A control plane with a kubelet and the adapter's own RBAC rules: what a user installs into."""

from contextlib import ExitStack, contextmanager

from rig import REPOSITORY, manifests
from rig.adapter import SERVICE
from rig.control_plane import ControlPlane
from rig.kube_api import object_path
from rig.kubelet import Kubelet
from rig.metrics import CUSTOM_GROUP, CUSTOM_VERSIONS, DISCOVERY, custom_discovery
from rig.waiting import wait_for


class Cluster(ControlPlane):
    """Runs for the length of a `with` block."""

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(self.stop)
            self.start()
            self.kubelet = Kubelet(self.api)
            stack.callback(self.kubelet.stop)
            self.api.apply_file(REPOSITORY / "manifests/rbac.yaml")
            self.adapter_token = self.token(**SERVICE)
            token_file = self._directory / "usage-adapter.token"
            token_file.write_text(self.adapter_token)
            self.adapter_kubeconfig = self.kubeconfig("adapter", {"tokenFile": str(token_file)})
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @contextmanager
    def node(self, name, instance_id, labels=None):
        """Yields a Node's name. While any Node exists, series of unknown ones do not count."""
        manifest = manifests.node(name, instance_id)
        manifest["metadata"]["labels"] = labels
        self.api.create(manifest)
        try:
            yield name
        finally:
            self.api.delete(object_path(manifest))

    def token(self, namespace, name):
        """A token of an existing ServiceAccount."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        request = {"spec": {"expirationSeconds": 7 * 24 * 3600}}
        return self.api.post(path, request).json["status"]["token"]

    def register(self, adapter):
        """Makes `adapter` the cluster's external-metrics server. Stop the last one first."""
        for manifest in manifests.registration(SERVICE, adapter.port, adapter.authority):
            self.api.apply(manifest)
        # An APIService can be Available while requests fail, so make a request.
        wait_for(lambda: self.api.get(DISCOVERY).json)

    @contextmanager
    def custom_group(self, adapter, versions=CUSTOM_VERSIONS):
        """Makes `adapter` the cluster's custom-metrics server for the length of a `with` block.

        An APIService that outlived its server would break discovery for later tests.
        """
        with ExitStack() as stack:
            for version in versions:
                service, api_service = manifests.registration(
                    SERVICE, adapter.port, adapter.authority, CUSTOM_GROUP, version
                )
                self.api.apply(service)
                stack.callback(self.api.delete, object_path(self.api.apply(api_service)))
            wait_for(lambda: all(self.api.get(custom_discovery(each)).json for each in versions))
            yield
