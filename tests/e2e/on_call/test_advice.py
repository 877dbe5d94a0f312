"""The commands in `check`'s other fixes work when pasted on a laptop."""

from rig import manifests
from rig.metrics import DUTY_CYCLE
from rig.waiting import wait_for


def test_commands_for_missing_pending_and_silent_pods(install, config, namespace, deploy, terminal):
    install(config)
    workloads = [manifests.workload("missing", 1), deploy("silent", [50, None])]
    workloads.append(deploy("pending", [50]))
    namespace.lifecycle.is_full = True
    for workload in workloads:
        selector = {"deployment": workload["metadata"]["name"]}
        namespace.autoscale(workload, metric=DUTY_CYCLE, selector=selector, minReplicas=2)

    report = wait_for(
        lambda: terminal.check(namespace, "--grace", "1s"),
        lambda found: found.ids == ["missing-workload", "pending-pods", "silent-pods"],
    )

    for finding in report.findings:
        printed = terminal.paste(finding["fix"])
        assert printed and all(printed.values()), finding
