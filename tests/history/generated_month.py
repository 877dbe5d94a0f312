"""Prints a made-up month of queue usage as CSV, for the tests and the demo.

Queue a (30%) borrows for a batch each night, b (50%) works office hours and takes its share back
by preemption, and c (20%) is nearly idle except on Saturdays. For one stretch there is no data.

With `--hpa` it prints instead the month's load on examples/hpa/gpu-duty-cycle.yaml, in which 100
keeps one GPU busy. That follows office hours too.
"""

import argparse
import csv
import math
import random
import sys
from datetime import date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

SOURCE = "generated"
STEP = 300
DAYS = 30
GUARANTEES = {"root.a": 30, "root.b": 50, "root.c": 20, "root": 100}
MAXIMUMS = {"root.a": 80, "root.b": 100, "root.c": 60, "root": 100}
BATCH_HOUR, SATURDAY = 2, 5
OUTAGE_START, OUTAGE_LENGTH = (11 * 24 + 9) * 3600, 14 * 3600  # Seconds into the month.
CONTAINER_MB, CONTAINER_VCORES = 4096, 2
HPA = {
    "namespace": "default",
    "workload": "StatefulSet/inference",
    "hpa": "inference",
    "hpa_metric": "kubernetes.io|container|accelerator|duty_cycle",
}


class Month:
    """`usage[metric, queue]` and `preempted[queue]` each map a time to a value."""

    def __init__(self, first_day, zone):
        self.zone = ZoneInfo(zone)
        self.start, self.end = (
            int(datetime.combine(first_day + timedelta(days), time(), self.zone).timestamp())
            for days in [0, DAYS]
        )
        self.outage = range(self.start + OUTAGE_START, self.start + OUTAGE_START + OUTAGE_LENGTH)
        self.usage = {}
        self.preempted = {queue: {} for queue in GUARANTEES}

        chance = random.Random(4)
        workloads = [chance.uniform(0.7, 1.15) for _ in range(DAYS)]
        for moment in range(self.start, self.end, STEP):
            local = datetime.fromtimestamp(moment, self.zone)
            if moment not in self.outage:
                wanted = _demand(local, workloads[(local.date() - first_day).days], chance)
                self._schedule(moment, wanted)

    def write_csv(self, file):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "metric", "value", "source", "queue", "partition"])
        for (metric, queue), values in self.usage.items():
            writer.writerows(
                [moment, metric, value, SOURCE, queue, "default"]
                for moment, value in values.items()
            )
        sizes = {"containers": 1, "am_containers": 0, "mb": CONTAINER_MB}
        for name, size in (sizes | {"vcores": CONTAINER_VCORES}).items():
            for queue, counts in self.preempted.items():
                total = 0
                for moment, count in counts.items():
                    total += count * size
                    writer.writerow([moment, f"queue_preempted_{name}", total, SOURCE, queue, ""])

    def write_hpa_csv(self, file):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "metric", "value", *HPA])
        chance = random.Random(5)
        for moment in range(self.start, self.end, STEP):
            if moment not in self.outage:
                load = _gpu_load(datetime.fromtimestamp(moment, self.zone), chance)
                writer.writerow([moment, "hpa_load", round(load), *HPA.values()])

    def _schedule(self, moment, wanted):
        """When the cluster is full, the queue that is furthest beyond its share gives way."""
        excess = max(0, sum(wanted.values()) - 100)
        borrower = max(wanted, key=lambda queue: wanted[queue] - GUARANTEES[queue])
        used = wanted | {borrower: wanted[borrower] - excess}
        used["root"] = sum(used.values())
        for queue, amount in used.items():
            self.preempted[queue][moment] = math.ceil(excess) if queue in (borrower, "root") else 0
            for metric, whole in [
                ("queue_usage", MAXIMUMS[queue]),
                ("queue_usage_of_partition", 100),
                ("queue_usage_of_guarantee", GUARANTEES[queue]),
            ]:
                self.usage.setdefault((metric, queue), {})[moment] = round(100 * amount / whole, 1)


def _demand(local, workload, chance):
    """What each leaf asks for, in percent of the cluster."""
    workday = local.weekday() < SATURDAY
    around = partial(_nearness, local)
    demand = {
        "root.a": 7 + 4 * around(15, 3) + 58 * workload * around(BATCH_HOUR + 0.5, 2.2),
        "root.b": 14 + 14 * around(3, 1.5) + (30 if workday else 6) * around(13.5, 4),
        "root.c": 3 + (26 if local.weekday() == SATURDAY else 5) * workload * around(18.5, 3),
    }
    return {queue: amount * chance.uniform(0.92, 1.08) for queue, amount in demand.items()}


def _gpu_load(local, chance):
    """About once a day, a burst doubles it."""
    office = 330 if local.weekday() < SATURDAY else 110
    burst = 2 if chance.random() < 0.004 else 1
    return (60 + office * _nearness(local, 13.5, 4)) * burst * chance.uniform(0.8, 1.2)


def _nearness(local, centre, width):
    """It is 1 at the hour `centre`, and fades over `width` hours on either side."""
    hour = local.hour + local.minute / 60
    return math.exp(-((((hour - centre + 12) % 24 - 12) / width) ** 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-day", type=date.fromisoformat, help="default: 30 days ago")
    parser.add_argument("--timezone", default="UTC")
    parser.add_argument("--hpa", action="store_true", help="print an HPA's load, and no queues")
    options = parser.parse_args()
    today = datetime.now(ZoneInfo(options.timezone)).date()
    month = Month(options.first_day or today - timedelta(DAYS), options.timezone)
    (month.write_hpa_csv if options.hpa else month.write_csv)(sys.stdout)


if __name__ == "__main__":
    main()
