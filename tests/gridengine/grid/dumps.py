"""Made-up dumps, and the ways in which dumps reach the adapter."""

import os
import time
from email.utils import formatdate

from rig.loopback import Server

SHARES, QUEUES, JOBS, SETTINGS = "share_mon.txt", "queues.xml", "jobs.xml", "sched_conf.txt"
HOSTS, DETAILS, GLOBAL = "hosts.xml", "job_details.xml", "global_conf.txt"


def share_mon(*rows, at=0):
    """Each row is a node's path, user, shares, total% and actual_share.

    Without `at`, the dump has no time of its own, and is as old as its file.
    """
    lines = [
        [at, 0, path, user, "", shares, 0, total, total, 0, 0, actual, actual, *[0] * 6, ""]
        for path, user, shares, total, actual in rows
    ]
    return "".join("\t".join(map(str, line)) + "\n" for line in lines) + "\n"


def named_rows(text):
    """Reads the output of `sge_share_mon -n`."""
    return [dict(field.split("=") for field in line.split()) for line in text.splitlines() if line]


def queue_summary(**queues):
    """Each queue is its used, available and total slots."""
    summaries = [
        f"<cluster_queue_summary><name>{name}.q</name><used>{used}</used><resv>0</resv>"
        f"<available>{available}</available><total>{total}</total></cluster_queue_summary>\n"
        for name, (used, available, total) in queues.items()
    ]
    return f"<?xml version='1.0'?>\n<job_info>\n{''.join(summaries)}</job_info>\n"


def job(number, state="qw", slots=1, tasks=None):
    return (
        f'<job_list state="{"pending" if "q" in state else "running"}">'
        f"<JB_job_number>{number}</JB_job_number><JB_owner>alice</JB_owner><state>{state}</state>"
        f"<slots>{slots}</slots>{f'<tasks>{tasks}</tasks>' if tasks else ''}</job_list>\n"
    )


def instance(name, used, total, left, state="", jobs=()):
    """`left` is of the tightest limit: the queue's ("qc:2"), the host's (hc) or the cell's (gc)."""
    kind, count = left.split(":")
    return (
        f"<Queue-List><name>{name}</name><slots_used>{used}</slots_used>"
        f"<slots_total>{total}</slots_total>{f'<state>{state}</state>' if state else ''}"
        f'<resource name="slots" type="{kind}">{count}</resource>{"".join(jobs)}</Queue-List>\n'
    )


def job_list(instances=(), waiting=()):
    body = f"<queue_info>\n{''.join(instances)}</queue_info>\n"
    body += f"<job_info>\n{''.join(waiting)}</job_info>\n"
    return f"<?xml version='1.0'?>\n<job_info>\n{body}</job_info>\n"


def pending_jobs(*states):
    """One job of one slot in each state."""
    return job_list(waiting=[job(number, state) for number, state in enumerate(states, 1)])


def host_list(**left):
    """Each host's remainder is written as an instance's is."""
    hosts = [
        f"<host name='{name}'><resourcevalue name='slots' dominance='{each[:2]}'>"
        f"{each[3:]}.000000</resourcevalue></host>\n"
        for name, each in left.items()
    ]
    return f"<?xml version='1.0'?>\n<qhost>\n{''.join(hosts)}</qhost>\n"


def job_details(limits):
    """The -tc of each job number, as the dump script leaves them."""
    jobs = [
        f"<JB_job_number>{number}</JB_job_number>\n"
        f"<JB_ja_task_concurrency>{limit}</JB_ja_task_concurrency>\n"
        for number, limit in limits.items()
    ]
    return f"<detailed_job_info>\n{''.join(jobs)}</detailed_job_info>\n"


def global_settings(execd_params="none", max_aj_instances=2000):
    return f"#global:\nexecd_params {execd_params}\nmax_aj_instances {max_aj_instances}\n"


def scheduler_settings(halftime=168, weights="cpu=1,mem=0,io=0", decay_list="none"):
    return (
        f"algorithm default\nhalftime {halftime}\nusage_weight_list {weights}\n"
        f"weight_tickets_share 10000\nhalflife_decay_list {decay_list}\n"
    )


HEALTHY = {
    SHARES: share_mon(
        ("/", "", 1, 1, 1),
        ("/default", "", 100, 1, 1),
        ("/default/alice", "alice", 100, 0.5, 0.75),
        ("/default/bob", "bob", 100, 0.5, 0.25),
    ),
    QUEUES: queue_summary(all=(3, 5, 8)),
    JOBS: pending_jobs("qw", "qw"),
    SETTINGS: scheduler_settings(),
    HOSTS: host_list(),
    DETAILS: job_details({1: 0, 2: 0}),
    GLOBAL: global_settings(),
}
# The metric that needs each dump, and its value.
HEALTHY_ANSWERS = {
    SHARES: ("share_usage", 75),
    QUEUES: ("queue_usage", 38),
    JOBS: ("queue_pending_slots", 2),
}


def write_dumps(directory, dumps):
    directory.mkdir(exist_ok=True)
    for name, text in dumps.items():
        (directory / "new").write_bytes(text.encode())
        (directory / "new").rename(directory / name)
    return directory


def make_older(file, seconds):
    os.utime(file, (time.time() - seconds,) * 2)


def web_server(directory):
    """Serves the folder under /dumps/."""

    def respond(request):
        file = directory / request.path.removeprefix("/dumps/").replace("/", "-")
        if not file.is_file():
            return request.reply(404, "Not found")
        modified = formatdate(file.stat().st_mtime, usegmt=True)
        return request.reply(200, file.read_text(), {"Last-Modified": modified})

    return Server(respond)


def stand_in_commands(directory, dumps, **scripts):
    """Returns a PATH on which the clients print `dumps`, or run the shell script given instead."""
    write_dumps(directory, dumps)
    printing = {
        "sge_share_mon": f"cat {SHARES}",
        "qstat": f"case $1 in -g) cat {QUEUES};; -j) cat {DETAILS};; -f) cat {JOBS};; esac",
        "qhost": f"cat {HOSTS}",
        "qconf": f"case $1 in -ssconf) cat {SETTINGS};; -sconf) cat {GLOBAL};; esac",
    }
    for name, script in (printing | scripts).items():
        (directory / name).write_text(f"#!/bin/sh\ncd {directory}\n{script}\n")
        (directory / name).chmod(0o755)
    return f"{directory}:{os.environ['PATH']}"
