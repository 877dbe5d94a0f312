"""Who may read what. kube-apiserver checks too, so these requests go to the adapter's own port."""

import pytest

from rig import manifests
from rig.certificates import client_tls
from rig.loopback import Client
from rig.metrics import CUSTOM_GROUP, DUTY_CYCLE, MEMORY_USAGE, NODE_DUTY_CYCLE, custom_path
from rig.waiting import wait_for

pytestmark = pytest.mark.usefixtures("registered")

POD_DUTY_CYCLE = f"pods/{DUTY_CYCLE}"


@pytest.fixture(scope="module")
def caller(cluster, team):
    """Makes an account in `team`, with a Role if given a resource, and returns its headers."""

    def create(name, resource=None, verb="get", group=CUSTOM_GROUP):
        account = team.account(name)
        if resource:
            for manifest in manifests.metrics_reader(name, account, [resource], [verb], group):
                team.create(manifest)
            # The adapter would remember a refusal from before the Role took effect.
            attributes = {"namespace": team.name, "group": group, "verb": verb}
            attributes["resource"], _, attributes["subresource"] = resource.partition("/")
            user = f"system:serviceaccount:{team.name}:{name}"
            spec = {"user": user, "resourceAttributes": attributes}
            review = manifests.manifest("authorization.k8s.io/v1", "SubjectAccessReview", "")
            wait_for(lambda: cluster.api.create(review | {"spec": spec})["status"]["allowed"])
        return {"Authorization": f"Bearer {cluster.token(team.name, name)}"}

    return create


@pytest.fixture(scope="module")
def reader(caller):
    return caller("reader", POD_DUTY_CYCLE)


def test_stranger_gets_403(adapter, team, caller):
    reply = adapter.client().get(custom_path(namespace=team.name, explain=True), caller("stranger"))

    assert all(word in reply.refusal(403) for word in ["stranger", POD_DUTY_CYCLE, CUSTOM_GROUP])
    assert "web-0" not in reply.text


def test_role_for_one_metric_of_pods_reads_it_by_either_route(cluster, adapter, team, reader):
    api_server = Client(cluster.api.port, client_tls(cluster.authority, None))
    [pod] = team.pods("batch")

    for client in [api_server, adapter.client()]:
        for objects, labels in [("pods/*", "app=batch"), (f"pods/{pod.name}", None)]:
            path = custom_path(objects, namespace=team.name, labels=labels)
            assert client.get(path, reader).values == ["100"]


def test_role_for_one_metric_of_pods_reads_nothing_else(adapter, team, rival, reader):
    for path in [
        custom_path(namespace=rival.name),
        custom_path(metric=MEMORY_USAGE, namespace=team.name),
        custom_path("services/front", namespace=team.name),
        custom_path("metrics", namespace=team.name),
        custom_path("nodes/*", NODE_DUTY_CYCLE, namespace=None),
    ]:
        assert "reader" in adapter.client().get(path, reader).refusal(403), path


def test_namespace_metric_needs_the_resource_metrics(adapter, team, caller):
    path = custom_path("metrics", namespace=team.name)

    assert adapter.client().get(path, caller("overseer", "metrics")).values == ["60"]


@pytest.mark.parametrize(
    ("name", "right"),
    [("lister", {"verb": "list"}), ("outsider", {"group": "external.metrics.k8s.io"})],
)
def test_right_of_another_verb_or_group_is_not_enough(adapter, team, caller, name, right):
    headers = caller(name, POD_DUTY_CYCLE, **right)

    assert name in adapter.client().get(custom_path(namespace=team.name), headers).refusal(403)


@pytest.mark.parametrize("objects", ["pods/secret-0", "statefulsets.apps/secret"])
def test_object_of_another_namespace_is_not_found(team, rival, objects):
    assert rival.read_custom(objects).values == ["90"]

    reply = team.read_custom(objects, explain=True)

    assert reply.refusal(404)
    assert rival.name not in reply.text


def test_selector_cannot_reach_into_another_namespace(team, rival):
    reply = team.read_custom(selector=f"namespace={rival.name}", explain=True)

    assert reply.refusal(403)
    assert "secret" not in reply.text
