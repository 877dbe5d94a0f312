"""What a large Kueue costs `serve`: a list, a spell of changes, a second list, and polls."""

from contextlib import ExitStack
from functools import partial

from lab.api_server import PROXY_NAME
from lab.fleet import Fleet
from lab.installation import HPA_HEADERS, PATIENCE
from lab.kueue import GPUS_EACH, WORKLOADS_EACH, KueueServer
from lab.result import at_most
from lab.usage import Run, cpu_seconds, in_turns, new_folder, peak_mib
from rig.adapter import Adapter
from rig.asking import own_metric
from rig.kueue import SOURCE
from rig.metrics import metric_path
from rig.waiting import at_least, equals, wait_for

QUEUES = 500
MOST_MIB, MOST_TIMES = 40, 12
# Both sizes get as many polls, unless the lists outlast them.
INTERVAL, POLLS = "3s", 6


def measured(directory, queues):
    """With no queues it has no source either."""
    with ExitStack() as stack:
        api = stack.enter_context(KueueServer(new_folder(directory), Fleet(10), queues))
        config = {"sources": [SOURCE | {"interval": INTERVAL}] if queues else []}
        adapter = stack.enter_context(Adapter(new_folder(directory), config, api.kubeconfig))
        client = adapter.client(api.front_proxy.issue_client(PROXY_NAME))

        def reaches(metric, expected):
            def read():
                return client.get(metric_path(metric), dict(HPA_HEADERS)).values

            wait_for(read, equals([str(expected)]), PATIENCE)

        if queues:
            reaches("queue_pending_gpus", api.workloads * GPUS_EACH)
            for watched in [True, False]:
                api.preempt(range(0, api.workloads, 10), watched)
                reaches("queue_preempted_workloads", api.preemptions())
            wait_for(partial(own_metric, adapter, "source_polls_total"), at_least(POLLS), PATIENCE)
        pid = adapter.process.pid
        return Run(cpu_seconds(pid), peak_mib(pid), "")


def kueue(directory):
    sizes = [0, QUEUES // 10, QUEUES]
    none, tenth, whole = in_turns(*(partial(measured, directory, each) for each in sizes), rounds=3)
    size = f"{QUEUES} ClusterQueues, {QUEUES * WORKLOADS_EACH:,} Workloads"
    detail = f"{size}: a peak of {whole.peak_mib:.1f} MiB against {none.peak_mib:.1f}"
    yield at_most(whole.peak_mib - none.peak_mib, MOST_MIB, "MiB", detail)
    detail = f"{whole.cpu_seconds:.2f} s of CPU against {tenth.cpu_seconds:.2f} for a tenth"
    yield at_most(whole.cpu_seconds / tenth.cpu_seconds, MOST_TIMES, "times", detail)
