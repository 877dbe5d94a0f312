"""`simulate`: its speed against real time, its growth with the period, and its use of the cores."""

import json
import math
import os
import random
import statistics
import time
from functools import partial

from lab import past
from lab.result import at_least, at_most
from lab.usage import in_turns, one_core
from rig import manifests

REPLICAS, TARGET = 20, 50
ROUNDS = 3


def load(seconds):
    """A daily wave under noise, with a row a minute, so that the HPA has work to do."""
    chance = random.Random(1)
    yield "time,load\n"
    for moment in range(0, seconds + 1, past.MINUTE):
        wave = 1 + 0.3 * math.sin(moment / past.DAY * math.tau)
        value = REPLICAS * TARGET * wave * chance.uniform(0.95, 1.05)
        yield f"{past.START + moment},{value:.1f}\n"


def simulate(directory):
    hpa = directory / "hpa.json"
    workload = manifests.workload("inference", REPLICAS)
    hpa.write_text(json.dumps(manifests.hpa(workload, target=TARGET, maxReplicas=10 * REPLICAS)))
    month, tenth = (
        past.write(directory / f"{seconds}.csv", load(seconds))
        for seconds in [past.MONTH, past.MONTH // 10]
    )
    sweep = partial(past.adapter, "simulate", "-f", hpa, "-o", "json", "--load")

    with one_core():
        base, short, long = in_turns(
            partial(past.adapter, "--version"),
            *(partial(sweep, file, "--targets", TARGET) for file in [tenth, month]),
            rounds=ROUNDS,
        )
    [result] = json.loads(long.output)["results"]
    mean = result["replica_hours"] * past.HOUR / past.MONTH
    assert mean >= REPLICAS, f"the workload had only {mean:.1f} replicas on average"

    detail = f"a month of {mean:.0f} replicas on one core: {long.cpu_seconds:.2f} s of CPU"
    yield at_least(past.MONTH / long.cpu_seconds / 1e6, 1, "million times", detail)

    # Start-up is taken off both sides, or it would hide the growth.
    few, many = (run.cpu_seconds - base.cpu_seconds for run in [short, long])
    yield at_most(many / few, 12, "times", f"{many:.2f} s of CPU for 30 days, {few:.2f} s for 3")
    detail = f"{long.peak_mib:.1f} MiB for 30 days, {short.peak_mib:.1f} MiB for 3"
    yield at_most(long.peak_mib / short.peak_mib, 1.2, "times", detail)

    yield cores_in_use(partial(sweep, tenth))


def cores_in_use(sweep):
    """Low targets have the most replicas and take longest, so more cores than two gain less."""
    timings = []
    for _ in range(ROUNDS):
        began = time.monotonic()
        run = sweep()
        timings.append((run.cpu_seconds, time.monotonic() - began))
    cpu, elapsed = map(statistics.median, zip(*timings, strict=True))
    targets = len(json.loads(run.output)["results"])
    detail = f"{targets} targets for 3 days: {cpu:.2f} s of CPU in {elapsed:.2f} s"
    return at_least(cpu / elapsed, 0.75 * min(2, len(os.sched_getaffinity(0))), "cores", detail)
