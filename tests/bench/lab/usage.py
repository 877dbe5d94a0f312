"""What a process uses. CPU time is preferred to elapsed time, since other work changes it less."""

import os
import re
import resource
import statistics
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rig.processes import run


class Run(NamedTuple):
    cpu_seconds: float
    peak_mib: float
    output: str


def cpu_seconds(pid):
    """User and system time of all threads, to the nanosecond; /proc counts only whole ticks."""
    return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid gives on Linux.


def thread_usage(pid):
    """By each living thread's id: its name, its CPU seconds, and how often it was given a core."""
    found = {}
    for folder in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            nanoseconds, _, turns = map(int, (folder / "schedstat").read_text().split())
            name = (folder / "comm").read_text().strip()
            found[int(folder.name)] = (name, nanoseconds / 1e9, turns)
    return found


def resident_mib(pid):
    return _status(pid, "VmRSS") / 1024


def peak_mib(pid):
    return _status(pid, "VmHWM") / 1024


def mapped_mib(pid):
    """What RLIMIT_DATA counts: private memory that may be written, whether or not it has been."""
    return _status(pid, "VmData") / 1024


def threads(pid):
    return _status(pid, "Threads")


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def measured_run(command, status=0):
    # GNU time forks from a small process. A child of this one would start with its peak memory.
    before = _children_cpu_seconds()
    result = run(["time", "--format=%M", *command], {"GCE_METADATA_HOST": "127.0.0.1:1"}, 600)
    assert result.returncode == status, result.stderr
    mib = int(result.stderr.split()[-1]) / 1024
    return Run(_children_cpu_seconds() - before, mib, result.stdout)


def in_turns(*actions, rounds=5):
    """The medians of each. They take turns, so that a busy spell slows them alike."""
    turns = [[action() for action in actions] for _ in range(rounds)]
    return [
        Run(
            statistics.median(run.cpu_seconds for run in runs),
            statistics.median(run.peak_mib for run in runs),
            runs[0].output,
        )
        for runs in zip(*turns, strict=True)
    ]


@contextmanager
def one_core():
    """Confines this thread, and the processes that it starts meanwhile."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield {max(cores)}
    finally:
        os.sched_setaffinity(0, cores)


def allow_many_files():
    """For this process and its children: each exporter has a listener and a connection."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def new_folder(parent):
    return Path(tempfile.mkdtemp(dir=parent))


def _status(pid, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def _children_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
