"""Peak memory on the largest reply that the defaults allow, and whether it fits under a cap."""

import shlex
from contextlib import contextmanager
from functools import partial

from faults import stand_ins
from grid import dumps
from lab import sources
from lab.api_server import ApiServer
from lab.fleet import Fleet
from lab.installation import Installation
from lab.kueue import GPUS_EACH, KueueServer
from lab.monitoring import Monitoring, field
from lab.program import program, using
from lab.result import FAILURES, Result, at_most
from lab.usage import mapped_mib, new_folder, peak_mib
from rig.kueue import SOURCE
from rig.metrics import DUTY_CYCLE, NODE_DUTY_CYCLE, metric_path
from rig.waiting import equals, wait_for

MIB = 1 << 20
MOST_TIMES = 1.2
LARGEST, LARGEST_PAGE = 256 * MIB, 8 * MIB  # limits.replyBytes, and a model server's page.
# Replies that are made of records cannot have an exact size, and must not pass the limit.
NEARLY_LARGEST, SMALL = 254 * MIB, 16 << 10
POLLED_ONCE = {"interval": "1h", "maxAge": "1h"}
SLOW = {"timeout": "2m"}
PATIENCE = 10  # Seconds, from the first poll's end.


@contextmanager
def padded(kind, _directory, size):
    """One figure, and then blank lines."""
    with kind("default") as stand_in:
        stand_in.size = size
        # Its GPU's pod is not in the cluster.
        metric = NODE_DUTY_CYCLE if stand_in.metric == DUTY_CYCLE else stand_in.metric
        yield sources.Source(stand_in.source(**SLOW), metric, "", stand_in.percent)


class PaddedMonitoring(Monitoring):
    """The nodes' figures follow eight pages of a field that no version of the API has."""

    size = padded = 0

    def _list_time_series(self, message, context):
        if b"/node/" not in message:
            return super()._list_time_series(message, context)
        self.padded = (self.padded + 1) % 9
        if not self.padded:
            return super()._list_time_series(message, context)
        return field(1000, bytes(self.size // 8)) + field(2, "0")


@contextmanager
def cloud_monitoring(_directory, size):
    with PaddedMonitoring(Fleet(8)) as monitoring:
        monitoring.size = size
        config = sources.monitoring_config(monitoring) | SLOW
        yield sources.Source(config, NODE_DUTY_CYCLE, "", 34)


class PaddedKueue(KueueServer):
    """The list of its one Workload is padded with blanks. The client is that of every watch."""

    def __init__(self, directory, fleet, size):
        super().__init__(directory, fleet, queues=1, workloads_each=1)
        self._size = size

    def _workload(self, number):
        return super()._workload(number).ljust(self._size - 100)


@contextmanager
def kueue(_directory, _size):
    yield sources.Source(SOURCE, "queue_pending_gpus", "", GPUS_EACH)


def gridengine_jobs(directory, size):
    jobs = size // len(dumps.job(9_999_999))
    return sources.gridengine(directory, jobs, users=10)


# The stand-in, and the size of its reply. The last two are records throughout.
REPLIES = {
    "cloud-monitoring": (cloud_monitoring, NEARLY_LARGEST),
    "dcgm": (partial(padded, stand_ins.Dcgm), LARGEST),
    "prometheus": (partial(padded, stand_ins.Prometheus), LARGEST),
    "inference": (partial(padded, stand_ins.Inference), LARGEST_PAGE),
    "kueue": (kueue, LARGEST),
    "yarn": (partial(padded, stand_ins.Yarn), LARGEST),
    "gridengine": (partial(padded, stand_ins.GridEngine), LARGEST),
    "yarn-apps": (sources.yarn, NEARLY_LARGEST),
    "gridengine-jobs": (gridengine_jobs, NEARLY_LARGEST),
}


@contextmanager
def reader(directory, kind, size):
    """Yields a function that has `serve` read the reply, and gives its peak and its mapped MiB."""
    api_server = partial(PaddedKueue, size=size) if kind == "kueue" else ApiServer

    def read():
        with Installation(directory, Fleet(8), api_server) as site:
            site.sources.append({"name": "it", **source.config, **POLLED_ONCE})
            site.launch()
            path = metric_path(source.metric, source.selector)
            wait_for(lambda: sum(map(int, site.get(path).values)), equals(source.total), PATIENCE)
            return peak_mib(site.pid), mapped_mib(site.pid)

    with REPLIES[kind][0](new_folder(directory), size) as source:
        yield read


def capped(directory, mib):
    """The program under RLIMIT_DATA, past which its allocations fail. That needs no privilege."""
    script = directory / "capped"
    limits = f"--core=0 --data={int(mib * MIB)}"
    script.write_text(f'#!/bin/sh\nexec prlimit {limits} {shlex.quote(str(program()))} "$@"\n')
    script.chmod(0o755)
    return using(script)


def largest_reply(directory, kind):
    """The idle process is one that has read a small reply of the same source."""
    size = REPLIES[kind][1]
    with reader(directory, kind, SMALL) as read:
        idle, mapped = read()
    with reader(directory, kind, size) as read:
        peak, _ = read()
        detail = f"{size // MIB} MiB: a peak of {peak:.0f} MiB against {idle:.0f}"
        yield at_most(max(0, peak - idle) * MIB / size, MOST_TIMES, "of the reply", detail)
        room, fits = MOST_TIMES * size / MIB, True
        try:
            with capped(directory, mapped + room):
                read()
        except FAILURES:
            fits = False
    detail = f"RLIMIT_DATA is {room:.0f} MiB above the {mapped:.0f} that it maps when idle"
    yield Result("answers" if fits else "fails", "answers under the cap", fits, detail)
