"""One made-up job, as each flavour of Grid Engine writes it into accounting."""

import json
from dataclasses import dataclass

DAY = 86400
WEEK = 7 * DAY
NOW = 1_790_000_000 // DAY * DAY  # A midnight in UTC.

HEADER = "# Version: 8.1.9\n# \n# DO NOT MODIFY THIS FILE MANUALLY!\n# \n"


@dataclass
class Job:
    user: str = "alice"
    cpu: float = 100
    end: int = NOW - DAY
    seconds: int = 0
    mem: float = 0
    io: float = 0
    project: str = "NONE"
    number: int | str = 1
    slots: int = 1
    failed: int = 0
    category: str = "-q all.q"
    pe_task: str = "NONE"
    times: tuple | None = None  # User and system time, where their sum is not `cpu`.

    def classic(self, ticks_per_second=1):
        """Son of Grid Engine's 45 fields."""
        start, end = (time * ticks_per_second for time in [self.end - self.seconds, self.end])
        user, system = self.times or (self.cpu, 0)
        return (
            f"all.q:node1:lab:{self.user}:job:{self.number}:sge:0:{start}:{start}:{end}:"
            f"{self.failed}:0:{self.seconds}:{user:.6f}:{system:.6f}:4724.000000:0:0:0:0:218:0:0:"
            f"0.000000:16:0:0:0:1:4:{self.project}:defaultdepartment:NONE:{self.slots}:0:"
            f"{self.cpu:.6f}:{self.mem:.6f}:{self.io:.6f}:{self.category}:0.000000:{self.pe_task}:"
            "26087424.000000:0:0\n"
        )

    def univa(self):
        """Milliseconds, and more fields."""
        return self.classic(1000).rstrip() + ":NONE:NONE:0:0:submit1:NONE:qsub -l h_rt=1:00:00 x\n"

    def json_line(self, usage_key="usage"):
        """Open Cluster Scheduler. Later versions call the usage `eusage`."""
        usage = {"wallclock": self.seconds, "cpu": self.cpu, "mem": self.mem, "io": self.io}
        user, system = self.times or (self.cpu, 0)
        rusage = {"ru_wallclock": self.seconds, "ru_utime": user, "ru_stime": system}
        record = {
            "job_number": self.number,
            "start_time": (self.end - self.seconds) * 10**6,
            "end_time": self.end * 10**6,
            "owner": self.user,
            **({} if self.project == "NONE" else {"project": self.project}),
            "qname": "all.q",
            "slots": self.slots,
            "category": self.category,
            "failed": self.failed,
            "usage": {"rusage": rusage, usage_key: usage},
        }
        return json.dumps(record, separators=(",", ":")) + "\n"


def write_accounting(file, *records):
    """Each record is a `Job`, or a line."""
    lines = [record.classic() if isinstance(record, Job) else record for record in records]
    file.write_bytes("".join([HEADER, *lines]).encode())
    return file
