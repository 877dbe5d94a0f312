"""Made the files beside it, with the program that first wrote format version 1.

Do not run it again to make a test pass: users have such files. A new format gets a new folder.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parents[1] / "e2e")]

from harness.history import DAY, HOUR, History, evenly, period, rows_of, write_csv  # noqa: E402
from harness.yarn import SavedCluster  # noqa: E402
from rig.adapter import Adapter  # noqa: E402
from rig.asking import wait_for_polls  # noqa: E402
from rig.waiting import equals, wait_for  # noqa: E402

NOW = int(time.time())
ROLLED_UP, RAW, ESTIMATED = (NOW // DAY * DAY - age * DAY for age in [50, 3, 2])
QUARTER = [40] * 6 + [120.5, 180, 120] + [40.25] * 6


def import_samples(history):
    rows = []
    for start in [ROLLED_UP, RAW]:
        usage = evenly(QUARTER * 4, start) + evenly([20] * 30, start + 90 * 60)
        rows += rows_of(usage, source="hadoop", queue="root.a")
        totals = evenly([7] * 20 + [9] * 40, start)
        rows += rows_of(totals, "queue_preempted_containers", source="hadoop", queue="root.a")
        duty = evenly([10, 50] * 30, start)
        rows += rows_of(duty, "gpu_duty_cycle", namespace="ml", deployment="web", gpu="0")
    history.load(write_csv(rows))


def record(history, directory):
    """Backfills, then serves for a moment. The checkpoint has 5 preemptions, of application 2."""
    yarn = SavedCluster(directory / "replies")
    yarn.capacities = {"a": 30}
    yarn.use(a=12)
    yarn.list_application(1, "a", start=ESTIMATED - HOUR, end=ESTIMATED)
    yarn.list_application(2, "a", start=ESTIMATED, end=ESTIMATED + HOUR, gigabytes=18, tasks=3)
    adapter = Adapter(directory, yarn.config(history.path))
    History(history.path, adapter.config).output("history", "backfill")

    with adapter:
        wait_for_polls(adapter)
        yarn.list_application(2, "a", start=ESTIMATED, end=ESTIMATED + HOUR, tasks=5)
        wait_for(lambda: history.preemptions("--last", "1h")["root.a"]["containers"], equals(2))
        adapter.process.terminate()
        assert adapter.process.exit_code() == 0


def expected_reports(history):
    periods = {"rolled up": ROLLED_UP, "raw": RAW, "estimated": ESTIMATED, "recent": NOW - HOUR}
    for name, start in periods.items():
        reports = [["queues", "--metric", "queue_usage_of_guarantee"], ["preemptions"]]
        reports += [["gpus"]] if start in (ROLLED_UP, RAW) else []
        for report in reports:
            arguments = [*report, *period(start, 2 * HOUR), "--step", "1h"]
            yield {"of": name, "arguments": arguments, "rows": history.report(*arguments)["rows"]}


def main():
    with tempfile.TemporaryDirectory() as directory:
        history = History(Path(directory) / "history.db")
        import_samples(history)
        record(history, Path(directory))
        with closing(sqlite3.connect(history.path)) as database:
            database.execute("VACUUM")
        shutil.copy(history.path, HERE)
        lines = map(json.dumps, expected_reports(history))
        (HERE / "reports.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
