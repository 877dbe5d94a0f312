"""The Events on an HPA in trouble: how many there are, and what if none can be written."""

from on_call.staging import REPLICAS, TARGET, gauge
from rig.waiting import at_least, contains, equals, stays, wait_for


def test_two_replicas_write_one_event_and_a_second_spell_adds_to_its_count(
    self_registering, new_workload
):
    replicas = self_registering("external", replicas=2)
    workload = new_workload().autoscale(maxReplicas=REPLICAS)

    def announced_by_both(duty_cycle, *levels):
        workload.report(duty_cycle)
        wait_for(lambda: [workload.levels(each) for each in replicas], equals([list(levels)] * 2))

    def counts():
        return [(event["reason"], event["count"]) for event in workload.events()]

    announced_by_both(100, "warning")
    wait_for(counts)
    announced_by_both(TARGET, "warning", "info")
    assert counts() == [("AtMax", 1)]

    announced_by_both(100, "warning", "info", "warning")
    wait_for(counts, equals([("AtMax", 2)]))
    stays(counts, [("AtMax", 2)], seconds=1)
    for replica in replicas:
        assert gauge(replica, "event_write_errors_total") == [({}, 0)]


def test_without_the_right_to_write_events_answers_go_on(
    cluster, config, new_adapter, adapter_rules, kubeconfig_with, new_workload
):
    rules = [rule for rule in adapter_rules if "events" not in rule["resources"]]
    assert rules != adapter_rules
    adapter = new_adapter(config, kubeconfig_with(rules)).start()
    cluster.register(adapter)
    workloads = [new_workload().autoscale(maxReplicas=REPLICAS) for _ in range(2)]

    for workload in workloads:
        workload.report(100)
    wait_for(lambda: sum(n for _, n in gauge(adapter, "event_write_errors_total")), at_least(2))

    for workload in workloads:
        wait_for(lambda workload=workload: workload.levels(adapter), equals(["warning"]))
        assert (workload.state(), workload.events()) == ("at-max", [])
        assert workload.namespace.read().values == ["100"] * REPLICAS
    assert adapter.ops.get("/readyz").status == 200
    log = wait_for(lambda: adapter.process.log, contains("forbidden"))
    assert sum("forbidden" in line for line in log.splitlines()) == 1
