"""Fixtures. A test that asks for `site` installs for real; the others need only helm."""

import math
import os
import shutil
from contextlib import ExitStack

import pytest

from rig import manifests
from rig.control_plane import ControlPlane
from rig.google_identity import MetadataServer
from rig.kubelet import Kubelet, Lifecycle
from rig.project import node_series
from stage import NAME, sandbox
from stage.node import Node
from stage.other_adapter import OtherAdapter
from stage.render import output
from stage.service import Service
from stage.site import API_SERVICE, CUSTOM_API_SERVICES, NODE_PERCENT, Site
from tests.e2e.conftest import (  # noqa: F401
    _built_adapter,
    control_plane_programs,
    monitoring,
    namespace,
)


@pytest.fixture(scope="session", autouse=True)
def _helm():
    if not shutil.which("helm"):
        pytest.skip("helm is not on PATH: run scripts/test.sh, which installs it")


@pytest.fixture(scope="session")
def cluster(control_plane_programs, tmp_path_factory):  # noqa: F811
    """Unlike the rig's, it grants the adapter nothing: every right has to come from the chart."""
    with ExitStack() as stack:
        # This plugin only refuses more, so what passes with it passes without it. The first
        # release, which test_upgrade.py may be given, cannot start under it.
        strict = [] if "EARLIER_CHART" in os.environ else ["OwnerReferencesPermissionEnforcement"]
        running = ControlPlane(tmp_path_factory.mktemp("cluster"), admission=strict)
        stack.callback(running.stop)
        running.start()
        running.kubelet = Kubelet(running.api)
        stack.callback(running.kubelet.stop)
        # These pods are `Node`'s to run.
        running.kubelet.lifecycles[NAME] = Lifecycle(pending=math.inf, terminating=math.inf)
        running.api.create(manifests.node("gpu-node", "1"))
        yield running


@pytest.fixture
def google_tokens():
    return set()


@pytest.fixture
def site(cluster, monitoring, google_tokens, tmp_path):  # noqa: F811
    if reason := sandbox.why_unavailable():
        pytest.skip(reason)
    monitoring.project.hold(node_series("gpu-node", "GPU-1"), NODE_PERCENT)
    config = monitoring.config() | {"limits": {"shutdownDelay": "500ms"}}
    # Every test thus shows that the pods are admitted under the strictest standard.
    restricted = manifests.manifest("v1", "Namespace", NAME)
    restricted["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.apply(restricted)
    with (
        MetadataServer(google_tokens) as metadata,
        Node(cluster, tmp_path / "node", {"GCE_METADATA_HOST": metadata.address}) as node,
        Service(node) as service,
    ):
        yield Site(cluster, node, service, config, tmp_path)
    _remove_installation(cluster)


@pytest.fixture
def other_adapter(site, tmp_path):
    with OtherAdapter(site.api, tmp_path / "other-adapter") as running:
        yield running


def _remove_installation(cluster):
    """However it was made. Deleting the namespace instead would take ten seconds a test."""
    ours = f"--selector=app.kubernetes.io/instance={NAME}"
    output(cluster.kubectl("delete", "clusterroles,clusterrolebindings", ours, "--wait=false"))
    for path in [API_SERVICE, *CUSTOM_API_SERVICES.values()]:
        cluster.api.delete(path)
    inside = {
        "apis/apps/v1": ["deployments", "replicasets"],
        "apis/policy/v1": ["poddisruptionbudgets"],
        "apis/rbac.authorization.k8s.io/v1": ["roles", "rolebindings"],
        "api/v1": ["pods", "services", "configmaps", "secrets", "serviceaccounts"],
    }
    for group, kinds in inside.items():
        for kind in kinds:
            cluster.api.delete(f"/{group}/namespaces/{NAME}/{kind}")
    # The controller that would lift a claim's finalizer does not run here.
    claim = f"/api/v1/namespaces/{NAME}/persistentvolumeclaims/{NAME}"
    cluster.api.delete(claim)
    cluster.api.patch(claim, {"metadata": {"finalizers": None}})
