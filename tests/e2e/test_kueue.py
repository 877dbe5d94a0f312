"""The kueue source on a real API server, where the tests write what Kueue would."""

import functools
import json

import pytest
import yaml

from keda import objects
from keda.scaler import Scaler, logged_port, require_grpcurl
from keda.stand_in import Keda
from rig import REPOSITORY, manifests
from rig.asking import value, values_by, wait_for_polls, warnings
from rig.kube_api import object_path
from rig.kueue import FLAVOR, KINDS, NEWEST, SOURCE, Kueue, reader
from rig.metrics import metric_path
from rig.waiting import contains, equals, wait_for

EXAMPLE = REPOSITORY / "examples/kueue"
PENDING, PREEMPTED = "queue_pending_gpus", "queue_preempted_workloads"
V1BETA1 = dict.fromkeys(KINDS, "v1beta1")


@pytest.fixture(scope="module")
def definitions(cluster):
    with Kueue(cluster.api) as defined:
        yield defined


@pytest.fixture
def kueue(definitions):
    definitions.define(NEWEST)
    yield definitions
    definitions.clear()


@pytest.fixture
def grant(cluster, namespace):
    """Gives the test's account Kueue's rights, but for one, and waits until they hold."""
    subject = namespace.account("adapter")
    binding = cluster.api.apply(manifests.adapter_role_binding(f"{namespace.name}-own", subject))
    user = f"system:serviceaccount:{namespace.name}:adapter"

    def allowed(rule):
        [group], [resource], [verb] = rule["apiGroups"], rule["resources"], rule["verbs"]
        attributes = {"group": group, "resource": resource, "verb": verb}
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        reply = cluster.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return reply.json["status"]["allowed"]

    def give(without=None):
        role, _ = map(cluster.api.apply, reader(namespace.name, subject, without))
        wait_for(lambda: list(filter(allowed, everything[0]["rules"])), equals(role["rules"]))

    everything = reader(namespace.name, subject)
    give()
    yield give
    for manifest in [binding, *everything]:
        cluster.api.delete(object_path(manifest))


@pytest.fixture
def serve(cluster, namespace, grant, new_adapter):
    """Starts an adapter under that account. `ask` goes around kube-apiserver."""
    token = cluster.token(namespace.name, "adapter")
    kubeconfig = cluster.kubeconfig(namespace.name, {"token": token})

    def start(*flags, interval="500ms", max_age="1m", **config):
        config["sources"] = [SOURCE | {"interval": interval, "maxAge": max_age}]
        adapter = new_adapter(config, kubeconfig)
        adapter.serve_flags = flags
        adapter.ask = lambda metric, selector=None: adapter.client().get(
            metric_path(metric, selector), {"Authorization": f"Bearer {token}"}
        )
        return adapter.start()

    return start


def by(adapter, key, metric, *terms):
    return adapter.ask(metric, ",".join([*terms, f"by={key}"])).values_by(key)


def report(adapter, kind, *flags):
    result = adapter.run("report", kind, "--config", adapter.config, "-o", "json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["rows"]


def by_name(rows, field):
    return {row.get("cohort") or row["queue"]: row[field] for row in rows}


@pytest.mark.parametrize(
    "versions",
    [NEWEST, V1BETA1, V1BETA1 | {"Cohort": "v1alpha1"}],
    ids=["v1beta2", "v1beta1", "v1alpha1-cohorts"],
)
def test_each_api_version_gives_the_same_figures(kueue, serve, versions):
    kueue.define(versions)
    kueue.cohort("company", gpus=8)
    kueue.cohort("lab", gpus=2, parent="company")
    kueue.queue("train", gpus=4, held=6, cohort="lab", pending=1)
    kueue.queue("tune", gpus=6, held=3, cohort="lab")
    kueue.queue("alone", gpus=5, held=4)
    kueue.workload("running", "train", gpus=6, admitted=True)
    kueue.workload("waiting", "train", gpus=8, pods=2, preemptions=1)

    adapter = serve()

    usage = {"train": "30", "tune": "15", "alone": "80"}  # The first two can each reach 20.
    wait_for(lambda: by(adapter, "queue", "queue_usage"), equals(usage))
    guarantee = "queue_usage_of_guarantee"
    assert by(adapter, "cohort", guarantee) == {"lab": "75", "company": "45"}
    assert by(adapter, "queue", guarantee, "cohort=company") == {"train": "150", "tune": "50"}
    assert by(adapter, "queue", guarantee, "cohort!=lab") == {"alone": "80"}
    assert by(adapter, "partition", "queue_borrowed_gpus") == {FLAVOR: "2"}
    assert by(adapter, "queue", PENDING) == {"train": "16", "tune": "0", "alone": "0"}
    assert adapter.ask(PREEMPTED, "cohort=lab").values == ["1"]


def test_a_kueue_from_before_cohort_objects_has_cohorts_by_name(kueue, serve):
    kueue.define({kind: "v1beta1" for kind in KINDS if kind != "Cohort"})
    kueue.queue("train", gpus=4, held=6, cohort="lab")
    kueue.queue("tune", gpus=6, cohort="lab")

    adapter = serve()

    wait_for(lambda: by(adapter, "queue", "queue_usage"), equals({"train": "60", "tune": "0"}))
    assert by(adapter, "cohort", "queue_allocated_gpus") == {"lab": "6"}


def test_an_upgrade_that_ends_a_version_is_followed(kueue, serve):
    kueue.define(V1BETA1)
    kueue.queue("train", gpus=4)
    kueue.workload("victim", "train", gpus=3, preemptions=1)
    adapter = serve()
    wait_for(lambda: adapter.ask(PENDING).values, equals(["3"]))

    kueue.define(NEWEST)
    kueue.workload("victim", "train", gpus=5, preemptions=1)

    wait_for(lambda: adapter.ask(PENDING).values, equals(["5"]))
    assert adapter.ask(PREEMPTED).values == ["1"]


def test_a_change_shows_within_an_interval(kueue, serve):
    kueue.queue("train", gpus=8, held=2)
    gone = kueue.queue("gone", gpus=1)
    adapter = serve(interval="1s")
    wait_for(lambda: by(adapter, "queue", "queue_usage"), equals({"train": "25", "gone": "0"}))

    kueue.queue("train", gpus=8, held=6, pending=1)
    kueue.workload("waiting", "train", gpus=2, pods=2)
    kueue.delete(gone)
    wait_for_polls(adapter)

    assert by(adapter, "queue", "queue_usage") == {"train": "75"}
    assert by(adapter, "queue", PENDING) == {"train": "4"}


def test_a_victim_that_is_deleted_between_two_polls_counts(kueue, serve):
    kueue.queue("serving", gpus=1, held=1)
    kueue.workload("pod", "serving", admitted=True)
    adapter = serve()
    wait_for(lambda: by(adapter, "queue", PREEMPTED), equals({"serving": "0"}))

    with adapter.process.paused():
        kueue.delete(kueue.workload("pod", "serving", admitted=True, preemptions=1))
        # No poll ever saw this one.
        kueue.workload("brief", "serving", admitted=True)
        kueue.delete(kueue.workload("brief", "serving", admitted=True, preemptions=1))

    wait_for(lambda: by(adapter, "queue", PREEMPTED), equals({"serving": "2"}))
    assert adapter.ask(PENDING).values == ["0"]


def test_totals_survive_a_restart_and_reach_the_reports(kueue, serve):
    kueue.queue("train", gpus=4, held=6, cohort="lab")
    kueue.queue("tune", gpus=6, cohort="lab")
    alone = kueue.queue("alone", gpus=2)
    kueue.workload("kept", "train", preemptions=1)  # A baseline, which no report books.
    adapter = serve(history={"path": "history.db"})
    totals = functools.partial(by, adapter, "queue", PREEMPTED)

    def booked(*flags):
        return by_name(report(adapter, "preemptions", *flags), "workloads")

    wait_for(totals, equals({"train": "1", "tune": "0", "alone": "0"}))
    wait_for_polls(adapter)
    kueue.workload("kept", "train", preemptions=2)
    kueue.delete(kueue.workload("deleted", "tune", preemptions=3))
    kueue.delete(kueue.workload("lonely", "alone", preemptions=5))
    wait_for(booked, equals({"root": 9, "lab": 4, "train": 1, "tune": 3, "alone": 5}))

    adapter.stop()
    kueue.workload("kept", "train", preemptions=4)
    kueue.delete(alone)
    kueue.queue("late", gpus=1)
    kueue.workload("early", "late", preemptions=2)  # No baseline, though its queue is new.
    adapter.start()

    wait_for(totals, equals({"train": "4", "tune": "3", "alone": "5", "late": "2"}))
    assert adapter.ask(PREEMPTED).values == ["14"]
    wait_for(booked, equals({"root": 13, "lab": 6, "train": 3, "tune": 3, "alone": 5, "late": 2}))
    assert booked("-l", "cohort=lab") == {"lab": 6}
    rows = report(adapter, "queues", "--metric", "queue_usage_of_guarantee")
    idle = dict.fromkeys(["tune", "alone", "late"], 0)
    assert by_name(rows, "peak") == {"root": 55, "lab": 60, "train": 150} | idle
    assert by_name(rows, "preempted_workloads") == booked()
    assert by_name(report(adapter, "queues", "-l", "cohort=lab"), "preempted_workloads") == {
        "lab": 6
    }


def test_a_history_with_cohorts_is_exported_and_imported(kueue, serve, new_adapter):
    kueue.queue("train", gpus=4, held=3, cohort="lab")
    kueue.queue("lab", gpus=4, held=1, cohort="lab")  # A queue may have its cohort's name.
    adapter = serve(history={"path": "history.db"})
    wait_for_polls(adapter)
    kueue.workload("victim", "train", preemptions=2)

    def figures(of):
        rows = report(of, "queues", "--metric", "queue_usage_of_guarantee")
        return {
            (row.get("cohort"), row.get("queue")): (row["peak"], row["preempted_workloads"])
            for row in rows
        }

    expected = {
        (None, "root"): (50, 2),
        ("lab", None): (50, 2),
        (None, "train"): (75, 2),
        (None, "lab"): (25, 0),
    }
    wait_for(lambda: figures(adapter), equals(expected))
    exported = adapter.run("history", "export", "-", "--config", adapter.config).stdout
    copy = new_adapter({"history": {"path": "copy.db"}})

    imported = copy.run("history", "import", "-", "--config", copy.config, stdin=exported)

    assert imported.returncode == 0, imported.stderr
    assert figures(copy) == expected


def test_missing_definitions_are_named_until_they_are_installed(kueue, serve):
    kueue.define({})
    adapter = serve()
    wait_for(lambda: adapter.ask(PENDING).refusal(503), contains("clusterqueues"))

    kueue.define({kind: "v1beta2" for kind in KINDS if kind != "Workload"})
    kueue.queue("train", gpus=4)
    message = wait_for(lambda: adapter.ask(PENDING).refusal(503), contains("workloads"))
    assert "clusterqueues" not in message

    kueue.define(NEWEST)
    kueue.workload("waiting", "train", gpus=3)
    wait_for(lambda: adapter.ask(PENDING).values, equals(["3"]))


@pytest.mark.parametrize(("verb", "resource"), [("list", "cohorts"), ("watch", "workloads")])
def test_a_missing_right_is_named_until_it_is_given(kueue, grant, serve, verb, resource):
    kueue.queue("train", gpus=4)
    kueue.workload("waiting", "train", gpus=3)
    grant(without=(verb, resource))
    adapter = serve(max_age="1s")  # With only `list`, the first poll is good until then.

    needed = f"needs to list and watch {resource}.kueue.x-k8s.io"
    message = wait_for(lambda: adapter.ask(PENDING).refusal(503), contains(needed))
    assert f'cannot {verb} resource "{resource}"' in message

    grant()
    wait_for(lambda: adapter.ask(PENDING).values, equals(["3"]))


def test_an_odd_quantity_costs_only_its_own_workload(kueue, serve):
    kueue.queue("careful", gpus=4, held=1)
    kueue.workload("fine", "careful", gpus=3)
    odd = {"words": "many", "negative": "-1", "vast": "1E", "nested": {"a": [1]}}
    for name, gpus in odd.items():
        kueue.queue(name, gpus=4, held=2)
        kueue.workload(f"{name}-odd", name, gpus=gpus)
        kueue.workload(f"{name}-fine", name, gpus=2)

    adapter = serve()

    expected = dict.fromkeys(odd, "2") | {"careful": "3"}
    wait_for(lambda: by(adapter, "queue", PENDING), equals(expected))
    assert by(adapter, "queue", "queue_usage") == dict.fromkeys(odd, "50") | {"careful": "25"}
    assert adapter.ask(PENDING).values == ["11"]
    for name in odd:
        assert name in warnings(adapter.ask(PENDING, f"queue={name}"))


def test_the_example_hpa_follows_the_pending_gpus(cluster, namespace, kueue, serve):
    kueue.queue("training", gpus=8)
    kueue.queue("other", gpus=8)
    kueue.workload("elsewhere", "other", gpus=8, pods=8)
    cluster.register(serve())
    loader = namespace.deploy("loader", 1)
    namespace.create(yaml.safe_load((EXAMPLE / "pending-gpus.yaml").read_text()))

    def replicas():
        return namespace.fetch(loader)["spec"]["replicas"]

    kueue.workload("first", "training", gpus=4, pods=2)
    kueue.workload("second", "training", gpus=2)
    wait_for(replicas, equals(3))

    kueue.workload("first", "training", gpus=4, pods=2, admitted=True)
    wait_for(replicas, equals(1))


def test_keda_scales_on_pending_gpus_from_zero(cluster, namespace, kueue, serve, tmp_path):
    require_grpcurl()
    kueue.queue("train", gpus=8)
    kueue.queue("other", gpus=8)
    kueue.workload("elsewhere", "other", gpus=8, pods=8)
    scaler = Scaler(logged_port(serve("--keda-port", 0).process))
    loader = namespace.deploy("loader", 0)
    trigger = objects.trigger(PENDING, target=4, selector="queue=train")

    with Keda(cluster, scaler, tmp_path / "keda") as keda:
        keda.create(namespace, objects.scaled_object("loader", trigger, minReplicaCount=0))
        replicas = functools.partial(keda.poll, namespace, loader)
        assert replicas() == 0

        waiting = kueue.workload("waiting", "train", gpus=2, pods=5)
        wait_for(replicas, equals(3))

        kueue.delete(waiting)
        wait_for(replicas, equals(0))


def test_the_example_needs_no_cluster(new_adapter):
    adapter = new_adapter(EXAMPLE / "config.yaml")

    assert values_by(adapter, "queue", "queue_usage") == {"serving": "19", "training": "75"}
    assert value(adapter, "queue_usage_of_guarantee", "queue=training") == "150"
    assert value(adapter, "queue_usage_of_guarantee", "cohort=ml") == "94"
    assert value(adapter, PENDING, "queue=training") == "10"
    assert values_by(adapter, "queue", PREEMPTED) == {"serving": "0", "training": "1"}
