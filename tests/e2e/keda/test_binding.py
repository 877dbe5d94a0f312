"""Per-pod metrics and pools, whose one value depends on the HPA that the ScaledObject owns."""

import pytest
import yaml

from keda import objects
from keda.scaler import failure_of
from rig import REPOSITORY
from rig.metrics import DUTY_CYCLE, NODE_DUTY_CYCLE
from rig.namespace import Namespace
from rig.project import node_series
from rig.waiting import equals, wait_for

METRIC_NAME = "gpu-duty-cycle"


@pytest.fixture
def scaler(cluster, serve, monitoring):
    objects.define(cluster.api, "ScaledObject")
    return serve(monitoring.config(interval="200ms"), kubeconfig=cluster.adapter_kubeconfig)[1]


@pytest.fixture
def scale(cluster, scaler, namespace):
    """Makes a ScaledObject and its HPA, and returns its last trigger. Nothing serves the HPA."""

    def create(name, *triggers):
        owner = namespace.create(objects.scaled_object(name, *triggers))
        given = [each["metadata"] for each in triggers]
        targets = [(each["metric"].replace("_", "-"), each["target"]) for each in given]
        namespace.create(objects.owned_hpa(owner, targets))
        return scaler.trigger(given[-1], name, namespace.name)

    yield create
    cluster.api.delete(f"/apis/{objects.API_VERSION}/namespaces/{namespace.name}/scaledobjects")


def test_each_scaled_object_gets_the_sum_or_the_mean_of_its_own_pods(deploy, scale):
    """Two are copies of the example. Ordinary HPAs that made one request would get a 409."""
    example = yaml.safe_load((REPOSITORY / "examples/keda/gpu-duty-cycle.yaml").read_text())
    (of_example,) = example["spec"]["triggers"]
    deploy("by-sum", [60, 70, 80])
    deploy("by-mean", [90, 100])
    deploy("second-trigger", [55, 65])
    by_sum = scale("by-sum", of_example)
    by_mean = scale("by-mean", objects.trigger(DUTY_CYCLE, metric_type="Value"))
    queue = objects.trigger("queue_usage", metric_type="Value")
    second = scale("second-trigger", queue, of_example)

    wait_for(by_sum.value, equals(210))
    wait_for(by_mean.value, equals(95))
    wait_for(second.value, equals(120))


def test_a_trigger_is_bound_whatever_its_selector(deploy, scale):
    sums = {"model=Tesla-T4": 96, "reduce=mean": 96, "reduce=max": 100, "by=pod": 96}
    triggers = {}
    for number, selector in enumerate(sums):
        deploy(f"app-{number}", [46, 50])
        triggers[selector] = scale(f"app-{number}", objects.trigger(DUTY_CYCLE, selector=selector))

    wait_for(lambda: {selector: each.value() for selector, each in triggers.items()}, equals(sums))


def test_a_pools_percentage_suits_either_type_and_activates_on_the_measurement(
    monitoring, deploy, scale
):
    monitoring.project.hold(node_series("node-1", "GPU-1"), 48)
    for name in ["by-sum", "by-mean"]:
        deploy(name, [None] * 3)
    by_sum = scale("by-sum", objects.trigger(NODE_DUTY_CYCLE, activationThreshold=48))
    by_mean = scale(
        "by-mean", objects.trigger(NODE_DUTY_CYCLE, 50, "Value", activationThreshold=47)
    )

    wait_for(by_sum.value, equals(3 * 48))
    wait_for(by_mean.value, equals(48))
    assert (by_sum.is_active(), by_mean.is_active()) == (False, True)


def test_without_an_hpa_of_its_own_there_is_no_value(cluster, scaler, namespace, deploy, scale):
    namespace.autoscale(deploy("plain", [90]), metric=DUTY_CYCLE)
    deploy("app", [60, 70])
    wait_for(scale("app", objects.trigger(DUTY_CYCLE)).value, equals(130))
    gpus = {"metric": DUTY_CYCLE, "target": "50"}

    for name, where in [("plain", namespace.name), ("app", Namespace(cluster).name)]:
        trigger = scaler.trigger(gpus, name, where)
        failure = failure_of(trigger.metric)
        assert failure.status == "FAILED_PRECONDITION" and name in failure.message
        for advice in ["scalingModifiers.metricType: Value", "reduce=mean", "operator"]:
            assert advice in failure.message
        # KEDA needs these before it makes the HPA.
        assert trigger.spec()["metricName"] == METRIC_NAME and trigger.is_active()

    # With a reducer it needs no HPA, as under a ScaledJob.
    busiest = scaler.trigger(gpus | {"selector": "reduce=max"}, "job", namespace.name)
    wait_for(busiest.value, equals(90))
    foreign = gpus | {"selector": f"reduce=max,resource.labels.namespace_name={namespace.name}"}
    assert failure_of(scaler.trigger(foreign).metric).status == "PERMISSION_DENIED"


def test_two_triggers_on_one_metric_are_told_apart_by_their_targets(deploy, scale):
    deploy("app", [70, 80])
    of_mean = objects.trigger(DUTY_CYCLE, 60, "Value")

    wait_for(scale("app", objects.trigger(DUTY_CYCLE), of_mean).value, equals(75))


def test_two_triggers_that_differ_only_in_type_get_advice_that_works(deploy, scale):
    deploy("app", [70, 80])
    trigger = scale("app", objects.trigger(DUTY_CYCLE), objects.trigger(DUTY_CYCLE, 50, "Value"))

    refusal = wait_for(lambda: failure_of(trigger.metric), lambda got: got.status == "ABORTED")

    assert "different targets" in refusal.message and "same metricType" in refusal.message
    deploy("advised", [70, 80])
    of_mean = objects.trigger(DUTY_CYCLE, 50, "Value")
    wait_for(scale("advised", of_mean, of_mean).value, equals(75))


def test_a_workload_with_no_replicas_reads_as_its_target_so_that_keda_wakes_it(deploy, scale):
    deploy("app", [])
    trigger = scale("app", objects.trigger(DUTY_CYCLE))

    wait_for(trigger.value, equals(50))
    assert trigger.is_active()


def test_a_wait_reads_as_the_target_or_else_has_no_values(namespace, deploy, scale):
    """New pods have no samples yet. A surge pod then makes the target unsafe for AverageValue."""
    deploy("reporting", [60])
    surging = deploy("by-sum", [None, None])
    deploy("by-mean", [None, None])
    by_sum = scale("by-sum", objects.trigger(DUTY_CYCLE))
    by_mean = scale("by-mean", objects.trigger(DUTY_CYCLE, metric_type="Value"))
    wait_for(lambda: (by_sum.value(), by_mean.value()), equals((100, 50)))

    namespace.lifecycle.loading = 600
    namespace.update(surging, template={"metadata": {"labels": {"version": "2"}}})

    wait_for(by_sum.metrics, equals([]))
    assert by_sum.is_active()


def test_a_target_that_can_never_be_met_is_refused(deploy, scale):
    deploy("fraction", [60])
    fraction = scale("fraction", objects.trigger(DUTY_CYCLE, target="500m"))

    refusal = wait_for(lambda: failure_of(fraction.metric), lambda got: "1 to 100" in got.message)
    assert refusal.status == "INVALID_ARGUMENT"
