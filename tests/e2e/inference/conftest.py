from contextlib import ExitStack

import pytest

from inference.tenant import QUICK, Tenant, require_default_ports
from keda import objects
from rig.adapter import Adapter
from rig.model_server import inference_source


@pytest.fixture(scope="package")
def cluster(cluster):
    require_default_ports()
    objects.define(cluster.api, "ScaledObject")
    return cluster


@pytest.fixture(scope="module")
def adapter(cluster, tmp_path_factory):
    """The chart's default source, but quicker. It holds both groups, and has KEDA's port open."""
    config = {"sources": [inference_source(**QUICK)]}
    adapter = Adapter(tmp_path_factory.mktemp("inference"), config, cluster.adapter_kubeconfig)
    adapter.serve_flags = ["--keda-port", 0]
    with adapter:
        cluster.register(adapter)
        with cluster.custom_group(adapter):
            yield adapter


@pytest.fixture
def new_tenant(cluster):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Tenant(cluster))


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()
