"""The second half of scripts/demo.sh: runs the adapter on saved data and asks it things.

Every command that it shows is run by a shell exactly as shown.
"""

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from rig import REPOSITORY
from rig.adapter import BINARY, DEMO_CONFIG, Adapter
from rig.cluster import Cluster
from rig.control_plane import missing_programs
from rig.kube_api import parse_time
from rig.loopback import HOST
from rig.metrics import DISCOVERY, GOOGLE_DUTY_CYCLE, metric_path
from rig.processes import run
from rig.waiting import equals, wait_for

KUBERNETES_DEFAULT_STABILIZATION = 300
PODS = 5
SAMPLE_INTERVAL = 2  # Seconds, as in the config.
DEFAULT_REPORT = REPOSITORY / "build/demo-report.html"
SIMULATION_PAGE = "demo-simulate.html"  # It is written beside the report.
HPA = REPOSITORY / "examples/hpa/gpu-duty-cycle.yaml"

HPAS_SELECTOR = "statefulset=inference"
QUERIES_TO_TRY = [
    "gpu_duty_cycle?labelSelector=by=pod",
    "gpu_duty_cycle?labelSelector=reduce=max",
    "gpu_memory_usage",
    "node_gpu_duty_cycle?labelSelector=by=node",
]


class Shell:
    def __init__(self, directory, **variables):
        self._variables = variables
        self._environment = {"HOME": directory, **variables}

    def output(self, command):
        result = run(["bash", "-o", "pipefail", "-c", command], self._environment)
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout.rstrip()

    def show(self, command):
        print(f"$ {command}\n{self.output(command)}".rstrip(), end="\n\n", flush=True)

    def set(self, name, value):
        print(f"$ {name}={value}")
        self._variables[name] = self._environment[name] = value

    def offer(self, commands):
        """Prints commands for the user to try, then waits for Ctrl-C."""
        exports = " ".join(f"{name}={shlex.quote(str(it))}" for name, it in self._variables.items())
        print("Running until Ctrl-C. In another terminal, try:\n")
        print(*(f"  {line}" for line in [f"export {exports}", *commands]), sep="\n", flush=True)
        signal.pause()


def shell_with_program(directory):
    program = directory / "bin/usage-adapter"  # BINARY may have another name.
    program.parent.mkdir()
    program.symlink_to(BINARY.absolute())
    return Shell(directory, PATH=f"{program.parent}:{os.environ['PATH']}", TZ="UTC")


def yarn_queues(shell):
    progress("Reading replies saved from Hadoop 2.7.3, which says that its root queue is at 33%...")
    shell.set("CONFIG", os.path.relpath(REPOSITORY / "examples/yarn/config.yaml"))
    shell.show('usage-adapter get queue_usage --config "$CONFIG"')
    shell.show('usage-adapter get queue_preempted_containers -l by=queue --config "$CONFIG"')


def generate(file, *flags):
    generator = run([sys.executable, REPOSITORY / "tests/history/generated_month.py", *flags])
    assert generator.returncode == 0, generator.stderr
    file.write_text(generator.stdout)


def generated_month(shell, directory, page):
    progress(
        "Importing a generated month for queues a (30%), b (50%) and c (20%). It is made up..."
    )
    generate(directory / "generated.csv")
    page.parent.mkdir(parents=True, exist_ok=True)

    report = "usage-adapter report queues --history ~/history.db"
    shell.show("usage-adapter history import ~/generated.csv --history ~/history.db")
    shell.show(f"{report} --metric queue_usage_of_guarantee | sed -n 1,8p")
    shell.show(f"{report} -o html > {shlex.quote(os.path.relpath(page))}")
    print(f"To see the generated month in a browser, open {page.absolute().as_uri()}\n", flush=True)


def simulation(shell, directory, page):
    progress("Replaying that month's load on a GPU workload, to find its HPA's cheapest target...")
    generate(directory / "load.csv", "--hpa")
    shell.show("usage-adapter history import ~/load.csv --history ~/history.db")
    shell.set("HPA", os.path.relpath(HPA))
    simulate = 'usage-adapter simulate -f "$HPA" --history ~/history.db --last 30d'
    simulate += " --targets 50,60,70,80,90 --max-overload 0.1% --price 2.5"
    shell.show(simulate)
    shell.show(f"{simulate} -o html > {shlex.quote(os.path.relpath(page))}")
    print(f"To see the simulation in a browser, open {page.absolute().as_uri()}\n", flush=True)


def with_kubernetes(directory, keep):
    progress("Starting etcd, kube-apiserver, kube-controller-manager and the adapter...")
    with (
        Cluster(directory, KUBERNETES_DEFAULT_STABILIZATION) as cluster,
        Adapter(directory / "adapter", DEMO_CONFIG, cluster.adapter_kubeconfig) as adapter,
    ):
        cluster.register(adapter)
        start_workloads(cluster)

        shell = Shell(directory, KUBECONFIG=cluster.admin_kubeconfig)
        describe = "kubectl describe hpa inference | grep -A4 ^Metrics"
        wait_for(lambda: "<unknown>" not in shell.output(describe))
        shell.show(describe)
        shell.set("API", f"{DISCOVERY}/namespaces/default")
        shell.show("kubectl get --raw $API/gpu_duty_cycle")
        shell.show('kubectl get --raw "$API/gpu_duty_cycle?labelSelector=node=gpu-node-3"')

        if keep:
            print(
                "Four pods could carry this load, so in five minutes the HPA starts removing pods."
            )
            shell.offer(
                [
                    f"export PATH={shlex.quote(str(Path(shutil.which('kubectl')).parent))}:$PATH",
                    "kubectl describe hpa inference",
                    f'kubectl get --raw "$API/{GOOGLE_DUTY_CYCLE}?labelSelector={HPAS_SELECTOR}"',
                    *(f'kubectl get --raw "$API/{query}"' for query in QUERIES_TO_TRY),
                    'kubectl get --raw "$API/gpu_duty_cycle?labelSelector=instance_id=1002"',
                ]
            )


def without_kubernetes(directory, keep):
    progress("Starting `usage-adapter serve --standalone`, which has no pods or HPAs...")
    with Adapter(directory, DEMO_CONFIG) as adapter:
        wait_for(lambda: adapter.read().values)

        shell = Shell(directory, CURL_CA_BUNDLE=adapter.authority.certificate)
        shell.set("API", f"https://{HOST}:{adapter.port}{DISCOVERY}/namespaces/default")
        shell.show("curl -sS $API/gpu_duty_cycle")
        shell.show('curl -sS "$API/gpu_duty_cycle?labelSelector=node=gpu-node-3"')

        if keep:
            shell.offer([f'curl --noproxy {HOST} "$API/{query}"' for query in QUERIES_TO_TRY])


def start_workloads(cluster):
    def two_to_a_node(pod_name):  # As in the sample.
        ordinal = pod_name.rpartition("-")[2]
        return f"gpu-node-{int(ordinal) // 2 + 1 if ordinal.isdigit() else 1}"

    cluster.kubelet.lifecycles["default"].choose_node = two_to_a_node
    cluster.api.apply_file(REPOSITORY / "examples/demo/cluster.yaml")
    wait_for(lambda: sum(pod.serving for pod in cluster.kubelet.pods("default")), equals(PODS))

    # An HPA ignores the samples of a pod's first two intervals, so let those pass first.
    warm_at = time.time() + 2 * SAMPLE_INTERVAL
    wait_for(lambda: parse_time(cluster.api.get(metric_path()).items[0]["timestamp"]) >= warm_at)
    cluster.api.apply_file(HPA)


def progress(message):
    print(f"{message}\n", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave it running until Ctrl-C")
    parser.add_argument("--report", type=Path, default=DEFAULT_REPORT, help="the page to write")
    options = parser.parse_args()
    for stop_signal in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
        signal.signal(stop_signal, signal.default_int_handler)

    demo = without_kubernetes if missing_programs() else with_kubernetes
    with tempfile.TemporaryDirectory(prefix="usage-adapter-demo-") as directory:
        try:
            shell = shell_with_program(Path(directory))
            yarn_queues(shell)
            generated_month(shell, Path(directory), options.report)
            simulation(shell, Path(directory), options.report.with_name(SIMULATION_PAGE))
            demo(Path(directory), options.keep)
        except KeyboardInterrupt:
            sys.exit(0 if options.keep else 130)


if __name__ == "__main__":
    main()
