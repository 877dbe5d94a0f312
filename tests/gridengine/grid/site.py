"""A cell as an admin would set it up, with queues, projects and a share tree, and its jobs."""

import itertools
from typing import NamedTuple

from grid.cell import HOST_NAME, PROGRAMS, USERS, Cell, with_settings
from grid.dumps import named_rows
from rig import REPOSITORY
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.waiting import wait_for

DUMP_SCRIPT = REPOSITORY / "scripts/gridengine-dump.sh"
QUEUES = {"all.q": 8, "gpu.q": 2}
PROJECT = "genomics"

PARALLEL_ENVIRONMENT = """\
pe_name mpi
slots 99
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule $fill_up
control_slaves TRUE
job_is_first_task TRUE
urgency_slots min
accounting_summary FALSE
qsort_args NONE
"""


class Node(NamedTuple):
    name: str
    shares: int
    children: tuple = ()


TREE = Node(
    "Root",
    1,
    (Node("default", 100), Node(PROJECT, 200, (Node("carol", 30), Node("default", 10)))),
)


def spin(seconds):
    """A job that uses about this much CPU time, however busy the machine is."""
    return f"perl -e '$text = q(x) x 2e7; 1 while (times)[0] < {seconds}'"


class Site(Cell):
    """Usage has a half-life of one hour, the shortest there is, and weights cpu=1,mem=1,io=0."""

    def _start(self):
        super()._start()
        self.load("-Ap", PARALLEL_ENVIRONMENT)
        loose = {"pe_name": "smp", "control_slaves": "FALSE"}
        self.load("-Ap", with_settings(PARALLEL_ENVIRONMENT, loose))
        self.load("-Aprj", f"name {PROJECT}\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n")
        for user in USERS:
            self.load(
                "-Auser", f"name {user}\noticket 0\nfshare 0\ndelete_time 0\ndefault_project NONE\n"
            )
        self.load("-Mc", self.show("-sc") + "gpu gpu INT <= YES YES 0 0\n")
        self.run("qconf", "-mattr", "exechost", "complex_values", "gpu=2", HOST_NAME)
        for name, slots in QUEUES.items():
            self._add_queue(name, slots)
        self.set_scheduler(
            schedule_interval="0:0:1",
            job_load_adjustments="NONE",
            halftime=1,
            usage_weight_list="cpu=1,mem=1,io=0",
            weight_tickets_share=10000,
        )
        self.set_tree(TREE)

    def set_scheduler(self, **settings):
        self.load("-Msconf", with_settings(self.show("-ssconf"), settings))

    def set_tree(self, root):
        numbers = itertools.count(1)

        def describe(node, number):
            children = [(child, next(numbers)) for child in node.children]
            listed = ",".join(str(number) for _, number in children) or "NONE"
            text = f"id={number}\nname={node.name}\ntype={int(node.name == PROJECT)}\n"
            text += f"shares={node.shares}\nchildnodes={listed}\n"
            return text + "".join(describe(*child) for child in children)

        self.load("-Mstree", describe(root, 0))

    def submit(self, user, script, *options):
        """Returns the job's number."""
        command = ["qsub", "-terse", "-N", "job", "-S", "/bin/sh", "-j", "y", "-o", "/dev/null"]
        job = self.root / "job.sh"
        job.write_text(f"{script}\n")
        return self.run(*command, *options, job, user=user).strip().split(".")[0]

    def jobs(self, states="prs"):
        """The state of each job and array task."""
        lines = self.run("qstat", "-u", "*", "-g", "d", "-s", states).splitlines()
        return sorted(line.split()[4] for line in lines[2:])

    def delete_jobs(self):
        self.attempt("qdel", "-u", "*")
        wait_for(lambda: not self.jobs())

    def wait_until_booked(self, records):
        """Returns once accounting has that many records, and the scheduler all their CPU time."""

        def booked():
            lines = self.accounting.read_text().splitlines()
            written = [float(line.split(":")[36]) for line in lines if not line.startswith("#")]
            assert len(written) == records, lines
            scheduled = sum(float(row["ltcpu"]) for row in self.share_rows() if row["user_name"])
            assert abs(scheduled - sum(written)) < 0.001, (scheduled, written)
            return True

        wait_for(booked)

    def share_mon(self, *options):
        return self.run(PROGRAMS / "sge_share_mon", "-c", 1, *options)

    def share_rows(self):
        return named_rows(self.share_mon("-u", "-n"))

    def dump(self, directory):
        self.run(DUMP_SCRIPT, directory, 60)
        return directory

    def adapter(self, *arguments):
        """Runs usage-adapter on the submit host, as `run: true` needs."""
        return self.attempt(BINARY.absolute(), *arguments, GCE_METADATA_HOST=dead_address())

    def _add_queue(self, name, slots):
        settings = {
            "qname": name,
            "hostlist": HOST_NAME,
            "slots": slots,
            "pe_list": "mpi smp",
            "load_thresholds": "NONE",  # Or a busy machine would close the queue.
            "tmpdir": self.root / "tmp",
        }
        self.load("-Aq", with_settings(self.show("-sq"), settings))
