"""The history's CPU time: beside sqlite3 on the same rows, and at ten times the samples."""

import json
import os
from collections import defaultdict
from functools import partial

from lab import past
from lab.result import at_least, at_most
from lab.usage import in_turns, measured_run
from rows.history_memory import FORMATS

QUEUES = 100
SAMPLES = QUEUES * past.MONTH // past.MINUTE
SLOW_ROUNDS = 3

# The table is its own index, so sqlite3 writes each row once, and exports in order without a sort.
INDEXED = """CREATE TABLE samples (time INTEGER, metric TEXT, value REAL, queue TEXT,
                                   PRIMARY KEY (queue, time)) WITHOUT ROWID"""

# With whole numbers for names, which favours the plain query.
NARROW = """CREATE TABLE samples (queue INTEGER, time INTEGER, value REAL,
                                  PRIMARY KEY (queue, time)) WITHOUT ROWID;
            INSERT INTO samples SELECT substr(queue, 7), time, value FROM wide.samples"""
# It gives less than the report does: each queue's mean, peak and time above 100 for each hour of
# the day, in UTC and with every sample weighing the same.
GROUP_BY = f"""SELECT queue, time / 3600 % 24 AS hour, avg(value), max(value), sum(value >= 100.5)
               FROM samples WHERE time >= {past.START} AND time < {past.END} GROUP BY queue, hour"""

# The report, what it reads at a given size, the larger size, and what that counts.
GROWTH = {
    "gpu-samples": (
        "gpus",
        lambda size: past.gpus(20, past.MONTH // size),
        43_200,
        "samples a GPU",
    ),
    "pods": ("gpus", partial(past.pods, workloads=10), 100_000, "pods"),
    "hpa-samples": ("hpas", lambda size: past.hpas(20, past.MONTH // size), 8640, "steps an HPA"),
    "hpas": ("hpas", past.hpas, 1000, "HPAs"),
}


def sqlite3(file, *commands):
    return measured_run(["sqlite3", "-init", os.devnull, "-bail", "-csv", file, *commands])


def against_sqlite(directory):
    file = past.write(directory / "month.csv", past.queues(QUEUES, past.MINUTE))
    wide, narrow, dump = (directory / name for name in ["wide.db", "narrow.db", "dump.csv"])

    def plain_import():
        wide.unlink(missing_ok=True)
        return sqlite3(wide, INDEXED, f".import --skip 1 '{file}' samples")

    def plain_export():
        return sqlite3(wide, ".headers on", f".once '{dump}'", "SELECT * FROM samples")

    for name, ours, plain in [
        ("import", past.import_afresh, plain_import),
        ("export", past.export, plain_export),
    ]:
        runs = in_turns(partial(ours, file), plain, rounds=SLOW_ROUNDS)
        yield faster(*runs, 1, f"{name} of {SAMPLES:,} rows")
    assert past.count_rows(dump) == SAMPLES
    # The history joins neighbours that are equal.
    assert 0.999 * SAMPLES < past.count_rows(past.exported(file)) <= SAMPLES

    sqlite3(narrow, f"ATTACH '{wide}' AS wide", NARROW)
    history = file.with_suffix(".db")
    report = partial(past.adapter, "report", "queues", "--history", history, *past.PERIOD, "-o")
    plain, *reports = in_turns(
        partial(sqlite3, narrow, GROUP_BY), *(partial(report, form) for form in FORMATS)
    )
    check_agreement(reports[FORMATS.index("json")].output, plain.output)
    for form, run in zip(FORMATS, reports, strict=True):
        yield faster(run, plain, 10, f"report queues -o {form}")
    ours, theirs = (bytes_a_sample(each) for each in [history, narrow])
    yield at_most(
        ours / theirs, 1, "of the size", f"{ours:.1f} bytes a sample; sqlite3 {theirs:.1f}"
    )


def faster(ours, plain, least, what):
    detail = f"{what}: {ours.cpu_seconds:.2f} s of CPU; sqlite3 {plain.cpu_seconds:.2f} s"
    return at_least(plain.cpu_seconds / ours.cpu_seconds, least, "times as fast", detail)


def bytes_a_sample(file):
    return sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*")) / SAMPLES


def check_agreement(report, groups):
    hours = defaultdict(list)
    for line in groups.splitlines():
        queue, _, *figures = line.split(",")
        hours[f"root.q{queue}"].append(map(float, figures))
    rows = json.loads(report)["rows"]
    assert len(rows) == len(hours) == QUEUES
    for row in rows:
        means, peaks, minutes_over = zip(*hours[row["queue"]], strict=True)
        problem = f"the report and the query differ on {row['queue']}"
        for reported, plain in zip(row["by_hour"], means, strict=True):
            assert abs(reported - plain) < 0.51, problem
        assert abs(row["peak"] - max(peaks)) < 0.51, problem
        assert abs(row["hours_over_100"] - sum(minutes_over) / 60) < 0.1, problem


def tenfold(directory):
    """Start-up is taken off both sides, or it would hide the growth."""
    for name, (report, lines, size, unit) in GROWTH.items():
        actions = [partial(past.adapter, "--version")]
        for each in [size // 10, size]:
            history = past.history_of(directory / f"{name}-{each}.csv", lines(each))
            actions += [partial(past.adapter, "report", report, "--history", history, *past.PERIOD)]
        base, *runs = in_turns(*actions)
        few, many = (run.cpu_seconds - base.cpu_seconds for run in runs)
        detail = f"report {report}: {many:.3f} s of CPU for {size:,} {unit}, against {few:.3f} s"
        yield at_most(many / few, 12, "times", detail)


PARTS = {"sqlite": against_sqlite, "tenfold": tenfold}
