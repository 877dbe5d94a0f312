"""Callers whom the API server has just authorised, under the default lifetimes of verdicts."""

import time

import pytest

from rig import manifests
from rig.certificates import client_tls
from rig.kube_api import object_path
from rig.loopback import Client
from rig.metrics import metric_path
from rig.waiting import equals, wait_for

BRIEF_VERDICT_SECONDS = 10


@pytest.fixture
def adapter(install, monitoring, namespace, deploy):
    installed = install(monitoring.config())
    deploy("inference", [50])
    wait_for(lambda: namespace.read().values)
    return installed


def reviews(cluster):
    lines = cluster.api.get("/metrics").text.splitlines()
    return sum(
        int(line.split()[-1])
        for line in lines
        if line.startswith("apiserver_request_total") and '"subjectaccessreviews"' in line
    )


def test_steady_caller_is_reviewed_once_and_loses_a_right_at_once(adapter, cluster, namespace):
    account = namespace.account("reader")
    grant = [namespace.create(each) for each in manifests.metrics_reader("reader", account)]
    token = {"Authorization": f"Bearer {cluster.token(namespace.name, 'reader')}"}
    path = metric_path(namespace=namespace.name)

    def through_the_api_server():
        return Client(cluster.api.port, client_tls(cluster.authority)).get(path, token)

    wait_for(lambda: through_the_api_server().status, equals(200))
    before = reviews(cluster)
    time.sleep(BRIEF_VERDICT_SECONDS + 1)
    assert through_the_api_server().values == ["50"]
    assert reviews(cluster) == before > 0

    cluster.api.delete(object_path(grant[-1]))
    wait_for(lambda: through_the_api_server().status, equals(403), 3)
    assert adapter.client().get(path, token).refusal(403)


def test_caller_in_700_groups_is_answered(adapter, cluster, namespace):
    groups = [f"--as-group=oidc:{number:03}-{'x' * 40}" for number in range(700)]
    path = metric_path(namespace=namespace.name)

    read = cluster.kubectl("get", "--raw", path, "--as=ann", "--as-group=system:masters", *groups)

    assert '"value":"50"' in read.stdout, read.stderr
