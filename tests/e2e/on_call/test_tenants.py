"""A user who may read one namespace learns nothing of another."""

import json

from on_call.staging import REPLICAS, Workload, gauge
from on_call.terminal import output
from rig import manifests
from rig.metrics import metric_path
from rig.waiting import equals, wait_for

SECRET = "secret-model"


def viewer_of(cluster, namespace):
    """The kubeconfig of someone who may see that namespace's objects and metrics."""
    subject = namespace.account("viewer")
    role = {"kind": "ClusterRole", "name": "view"}
    view = manifests.manifest(
        manifests.RBAC, "RoleBinding", "view", roleRef=role, subjects=[subject]
    )
    for manifest in [view, *manifests.metrics_reader("metrics", subject, verbs=["get", "list"])]:
        namespace.create(manifest)
    return cluster.kubeconfig(namespace.name, {"token": cluster.token(namespace.name, "viewer")})


def test_no_view_shows_a_neighbours_trouble(
    cluster, monitoring, install, config, new_terminal, new_workload
):
    adapter = install(config)
    theirs = new_workload("neighbour", SECRET).autoscale(maxReplicas=REPLICAS)
    theirs.report(100)
    ours = new_workload("tenant").autoscale(maxReplicas=REPLICAS)
    ours.report(100)
    home, away = ours.namespace.name, theirs.namespace.name
    # A refusal lists what the selector could have picked, so it might name too much.
    astray = Workload(ours.namespace, monitoring.project, "astray")
    astray.autoscale(selector={"statefulset": "elsewhere"})
    tenant = new_terminal(viewer_of(cluster, ours.namespace))
    for workload in [theirs, ours, astray]:
        wait_for(workload.events)
    wait_for(
        lambda: {row["NAME"]: row["STATE"] for row in tenant.table("-n", home)},
        equals({"web": "at-max", "astray": "refused"}),
    )

    def raw(namespace, selector=None):
        path = metric_path("hpa_status", selector, namespace, explain=True)
        return tenant.kubectl("get", "--raw", path)

    checked = tenant.usage_adapter("check", "-n", home, "-o", "json")
    found = {finding["id"] for finding in json.loads(checked.stdout)["findings"]}
    assert found == {"at-max", "other-workload"}
    assert gauge(adapter, "hpas", state="at-max")[0][1] >= 2
    page = adapter.ops.get("/metrics").text
    assert home not in page
    for text in [
        output(raw(home)),
        output(raw(home, "state=at-max")),
        output(tenant.usage_adapter("explain", "web", "-n", home)),
        output(tenant.usage_adapter("explain", "astray", "-n", home, "-o", "json")),
        output(tenant.kubectl("get", "events", "-n", home, "-o", "json")),
        checked.stdout + checked.stderr,
        page,
    ]:
        assert SECRET not in text and away not in text, text

    for refused in [
        tenant.kubectl("get", "hpa_status", "-A"),
        tenant.kubectl("get", "hpa_status", "-n", away),
        tenant.kubectl("get", "hpa_status", "-n", home, "-l", f"namespace={away}"),
        raw(None),
        raw(None, f"namespace={home}"),
        raw(home, f"namespace in ({home},{away})"),
        tenant.usage_adapter("check"),
        tenant.usage_adapter("check", "-n", away),
    ]:
        assert refused.returncode == 1 and SECRET not in refused.stdout + refused.stderr, refused
    others = raw(home, f"namespace!={home}")
    assert SECRET not in others.stdout + others.stderr

    for namespace in [home, away]:
        real, made_up = (
            tenant.usage_adapter("explain", name, "-n", namespace) for name in [SECRET, "no-such"]
        )
        assert (real.returncode, real.stdout) == (1, "")
        assert real.stderr.replace(SECRET, "no-such") == made_up.stderr
