"""`report shares` with 30 daily windows, beside one `qacct -o`. It needs 3.2 GB in TMPDIR."""

import json
import math
import random
import shutil
import sys
import time
from typing import NamedTuple

from grid.asking import rfc3339
from grid.cell import Cell, why_missing
from grid.records import DAY, HEADER, NOW, Job
from lab.program import program
from lab.result import at_least, at_most
from rig.loopback import dead_address

USERS, DAYS, LINES, RUNS = 200, 30, 1_000_000, 5


class Measurement(NamedTuple):
    seconds: float
    mib: float
    output: str


def write_jobs(file, count):
    """Every job falls in the report's windows, and lasts from a second to three days."""
    chance = random.Random(1)
    with file.open("w") as output:
        output.write(HEADER)
        for number in range(count):
            seconds = int(math.exp(chance.uniform(0, math.log(3 * DAY))))
            job = Job(
                user=f"user{chance.randrange(USERS)}",
                number=number + 1,
                end=NOW - DAYS * DAY + DAYS * DAY * number // count,
                seconds=seconds,
                cpu=seconds * chance.random(),
                mem=seconds * chance.random() * 4,
                io=chance.random(),
                category="-q all.q -l h_rt=259200,h_vmem=4G",
            )
            output.write(job.classic())


def measure(cell, command):
    # GNU time forks from a small process. A child of this one would start with its peak memory.
    began = time.monotonic()
    result = cell.attempt("time", "--format=%M", *command, GCE_METADATA_HOST=dead_address())
    seconds = time.monotonic() - began
    assert result.returncode == 0, f"{command[0]} failed: {result.stderr}"
    return Measurement(seconds, int(result.stderr.split()[-1]) / 1024, result.stdout)


def report_command(file):
    command = [program(), "report", "shares", "--accounting", file, "-o", "json"]
    command += ["--at", rfc3339(NOW), "--last", f"{DAYS}d", "--step", "1d"]
    return [*command, "--half-life", "7d", "--weights", "cpu=1,mem=1,io=0"]


def same_totals(report, qacct):
    ours = {row["user"]: row["cpu"] for row in json.loads(report.output)["rows"]}
    rows = [line.split() for line in qacct.output.splitlines()[2:]]
    return len(rows) == len(ours) and all(
        math.isclose(ours[row[0]], float(row[4]), abs_tol=0.01) for row in rows
    )


def shares(directory):
    # qacct works only in a cell.
    if reason := why_missing():
        print(f"Skipped shares: {reason}", file=sys.stderr)
        return
    small, large = directory / "small", directory / "large"
    write_jobs(small, LINES)
    with Cell() as cell:
        # In turns, so that a busy spell slows both.
        commands = [["qacct", "-o", "-f", small], report_command(small)]
        turns = [[measure(cell, command) for command in commands] for _ in range(RUNS)]
        qacct, report = map(min, zip(*turns, strict=True))
        assert same_totals(report, qacct), "the CPU totals differ from qacct's"
        detail = f"{report.seconds:.2f} s for {LINES:,} jobs; qacct {qacct.seconds:.2f} s"
        yield at_least(qacct.seconds / report.seconds, 10, "times as fast", detail)
        yield at_most(report.mib, 50, "MiB", f"qacct peaks at {qacct.mib:.0f} MiB")

        with large.open("wb") as output:
            for _ in range(10):
                with small.open("rb") as part:
                    shutil.copyfileobj(part, output)
        tenfold = measure(cell, report_command(large))
    detail = f"{tenfold.mib:.1f} MiB and {tenfold.seconds:.2f} s for {10 * LINES:,} jobs"
    yield at_most(tenfold.mib - report.mib, 1, "MiB more", detail)
