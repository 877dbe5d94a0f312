import pytest

from rig import manifests
from rig.adapter import Adapter
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.project import container_series
from rig.waiting import equals, wait_for


@pytest.fixture(scope="package")
def google():
    with Monitoring() as running:
        yield running


@pytest.fixture(scope="package")
def adapter(cluster, google, tmp_path_factory):
    directory = tmp_path_factory.mktemp("custom")
    with Adapter(directory, google.config(), cluster.adapter_kubeconfig) as running:
        yield running


@pytest.fixture(scope="package")
def team(cluster, google):
    """A namespace with no HPA. Of its pods, web-1 has two GPUs and web-2 reports none."""
    team = Namespace(cluster, "team")
    team.deploy_gpus(google.project, "web", [30, 40, None], kind="StatefulSet")
    team.deploy_gpus(google.project, "batch", [100])
    team.create(manifests.service("front", {"app": "web"}))
    google.project.hold(container_series("web-1", team.name, gpu="GPU-second"), 60)
    google.project.hold(container_series("web-3", team.name), 100)  # This pod has vanished.
    return team


@pytest.fixture(scope="package")
def rival(cluster, google):
    rival = Namespace(cluster, "rival")
    rival.deploy_gpus(google.project, "secret", [90], kind="StatefulSet")
    return rival


@pytest.fixture(scope="module")
def registered(cluster, adapter, team, rival):
    with cluster.custom_group(adapter):
        wait_for(lambda: sorted(team.read_custom().values, key=int), equals(["30", "50", "100"]))
        wait_for(lambda: rival.read_custom().values, equals(["90"]))
        yield
