"""GPUs that a healthy-looking number would hide: those with no sample, and those never used."""

from check.report import wording
from rig import manifests
from rig.metrics import DUTY_CYCLE
from rig.project import container_series
from rig.waiting import contains, equals, wait_for


def with_gpus(name, count):
    workload = manifests.workload(name, 1)
    container = manifests.CONTAINERS[0] | {"resources": {"limits": {"nvidia.com/gpu": count}}}
    workload["spec"]["template"]["spec"]["containers"] = [container]
    return workload


def test_a_workload_that_holds_gpus_and_has_no_sample_is_named(
    install, config, namespace, deploy, terminal
):
    install(config)
    deploy("reporting", [40])
    namespace.deploy("needs-no-gpu", 1)
    namespace.create(with_gpus("unheard", 2))

    def table():
        return terminal.kubectl("get", DUTY_CYCLE, "-A", "-l", "by=deployment")

    shown = wait_for(table, lambda result: "unheard" in result.stderr and result.stdout)

    assert "reporting" in shown.stdout and "unheard" not in shown.stdout
    assert namespace.name in shown.stderr and "needs-no-gpu" not in shown.stderr


def test_an_idle_gpu_beside_a_busy_one_is_a_warning(
    install, config, monitoring, namespace, deploy, terminal
):
    install(config)
    hpa = namespace.autoscale(deploy("web", [100]), metric=DUTY_CYCLE, maxReplicas=1)
    [pod] = namespace.pods("web")
    second = container_series(pod.name, namespace.name, gpu="GPU-second")
    monitoring.project.hold(second, 0)
    wait_for(lambda: namespace.describe(hpa), contains(" 50 / 50\n"))

    finding = wait_for(lambda: terminal.check(namespace).only("unused-gpu"))

    assert finding["severity"] == "warning" and pod.name in wording(finding)
    terminal.paste(finding["fix"])
    monitoring.project.hold(second, 2)
    wait_for(lambda: terminal.check(namespace).ids, equals([]))
