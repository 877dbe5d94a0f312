"""Peak memory with ten times as much in the history, and while it cannot be written."""

import json
import re
import sqlite3
import time
from contextlib import ExitStack, closing
from functools import partial

from lab import past
from lab.fleet import Fleet
from lab.installation import PATIENCE, Installation
from lab.result import at_most
from lab.usage import peak_mib
from rig.waiting import at_least, wait_for

FORMATS = ["table", "csv", "json", "html"]
PODS, NAMES, ROWS = [10_000, 100_000], [200, 2000], [500_000, 5_000_000]
WORKLOADS, QUEUES = 10, 100
FAST_POLLS = {"interval": "1s", "maxAge": "1m"}

# The polls that wait may take 32 MiB. The rest is for the allocator, and for the poll being made.
MOST_ADDED_MIB = 40
POLLS_LEFT_OUT = 10


def flat(peaks, sizes, unit, what):
    (few, many), (small, large) = peaks, sizes
    detail = f"{what}: {many:.1f} MiB for {large:,} {unit}, {few:.1f} for {small:,}"
    return at_most(many / few, 1.5, "times", detail)


def serve(directory):
    """Half of the pods are old enough to be rolled up, which comes before the first write."""
    now = int(time.time())
    peaks = []
    for count in PODS:
        pods = past.pods(count, WORKLOADS, start=now - 50 * past.DAY)
        history = past.history_of(directory / f"{count}.csv", pods)
        with Installation(directory, Fleet(10)) as site:
            site.add("dcgm", **FAST_POLLS).start(history={"path": str(history)})
            wait_for(partial(has_samples_since, history, now), timeout=PATIENCE)
            site.wait_for_polls(site.polls()[0] + 3)
            assert polls_left_out(site) == 0, site.adapter.process.log
            peaks.append(peak_mib(site.pid))
    yield flat(peaks, PODS, "past pods", "serve")


def has_samples_since(history, moment):
    with closing(sqlite3.connect(f"file:{history}?mode=ro", uri=True)) as database:
        [[recent]] = database.execute("SELECT count(*) FROM recent")
    command = ["history", "export", "-", "--history", history, "--from", moment]
    return recent > 0 and "gpu_duty_cycle" in past.adapter(*command).output


def locked(directory):
    """Two adapters make as many polls of a fleet, and another writer holds one's history."""
    fleet, files = Fleet(10_000), [directory / "free.db", directory / "held.db"]
    with ExitStack() as stack:
        free, held = sites = [stack.enter_context(Installation(directory, fleet)) for _ in files]
        for site in sites:
            site.add("dcgm", interval="2s", maxAge="1m")
        for site, file in zip(sites, files, strict=True):
            site.start(history={"path": str(file)})
        writer = stack.enter_context(closing(sqlite3.connect(files[1], timeout=PATIENCE)))
        writer.execute("BEGIN IMMEDIATE")
        first, _ = held.polls()
        # A poll every 2 s fills the queue in far less than this, unless the queue has no limit.
        wait_for(partial(polls_left_out, held), at_least(POLLS_LEFT_OUT), 120)
        held.wait_for_polls(first + POLLS_LEFT_OUT)
        (polls, _), peak, left_out = held.polls(), peak_mib(held.pid), polls_left_out(held)
        free.wait_for_polls(polls)
        usual = peak_mib(free.pid)
    detail = f"{peak:.0f} MiB against {usual:.0f}; {fleet.gpus:,} GPUs; held for {polls - first}"
    detail += f" polls, {left_out} records left out"
    yield at_most(peak - usual, MOST_ADDED_MIB, "MiB more", detail)


def polls_left_out(site):
    text = site.adapter.ops.get("/metrics").text
    return int(re.search(r"^usage_adapter_history_write_errors_total (\d+)", text, re.M)[1])


def in_each_format(commands, sizes, unit, rows=None):
    """There is a command for each size. Its report has that many rows, or else `rows`."""
    for form in FORMATS:
        runs = [past.adapter("report", *command, "-o", form) for command in commands]
        if form == "json":
            for run, size in zip(runs, sizes, strict=True):
                found = len(json.loads(run.output)["rows"])
                assert found == (rows or size), f"the report of {size} {unit} has {found} rows"
        yield flat([run.peak_mib for run in runs], sizes, unit, form)


def from_history(directory, report, lines, sizes, unit, rows=None):
    files = [past.history_of(directory / f"{size}.csv", lines(size)) for size in sizes]
    commands = [[report, "--history", file, *past.PERIOD] for file in files]
    return in_each_format(commands, sizes, unit, rows)


def shares(directory):
    files = [past.write(directory / f"{size}.txt", past.accounting(size)) for size in NAMES]
    flags = ["--at", past.END, "--last", "30d", "--step", "1d", "--timezone", "UTC"]
    flags += ["--half-life", "7d", "--weights", "cpu=1,mem=0,io=0"]
    commands = [["shares", "--accounting", file, *flags] for file in files]
    return in_each_format(commands, NAMES, "users")


def import_and_export(directory):
    def rows(count):
        return past.queues(QUEUES, past.MINUTE, count // QUEUES * past.MINUTE)

    for lines, sizes, unit in [(rows, ROWS, "rows"), (past.pods, PODS, "pods")]:
        files = [past.write(directory / f"{size}.csv", lines(size)) for size in sizes]
        for what, action in [
            ("import", past.import_afresh),
            ("export", past.export),
            ("import of the export", lambda file: past.import_afresh(past.exported(file))),
        ]:
            yield flat([action(file).peak_mib for file in files], sizes, unit, what)


def report_part(report, lines, sizes, unit, rows=None):
    return lambda directory: from_history(directory, report, lines, sizes, unit, rows)


PARTS = {
    "serve": serve,
    "locked": locked,
    "queues": report_part("queues", past.queues, NAMES, "queues"),
    "preemptions": report_part("preemptions", past.preemptions, NAMES, "queues"),
    "gpus": report_part(
        "gpus", partial(past.pods, workloads=WORKLOADS), PODS, "pods in ten rows", WORKLOADS
    ),
    "gpu-jobs": report_part("gpus", past.pods, PODS, "Jobs, a row each"),
    "hpas": report_part("hpas", past.hpas, NAMES, "HPAs"),
    "shares": shares,
    "csv": import_and_export,
}
