"""Made the files beside it, with the program that first wrote format version 2.

It holds what format 1's does, and an hour of all that format 2 adds.
Do not run it again to make a test pass: users have such files. A new format gets a new folder.
"""

import json
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parents[1] / "e2e")]

from harness.history import (  # noqa: E402
    DAY,
    HOUR,
    History,
    evenly,
    period,
    rows_of,
    sql,
    write_csv,
)

FORMAT_1 = runpy.run_path(str(HERE.with_name("format-1") / "make.py"))
ADDED = FORMAT_1["RAW"] - DAY


def halves(metric, first, second, **labels):
    """Half an hour of each value, where None is no sample."""
    samples = evenly([first] * 30 + [second] * 30, ADDED)
    return rows_of([it for it in samples if it[1] is not None], metric, **labels)


def gpu_rows():
    def pod(name, team, **labels):
        return {"namespace": "ml", "pod": name, "node": "n1", "label.team": team, **labels}

    web = pod("web-x", "search", deployment="web", gpu="GPU-0", model="Tesla T4")
    mig = pod("train-x", "vision", workload="Job/train", gpu="GPU-1", model="A100", gpu_slices=3)
    shared = {"gpu": "GPU-2", "model": "Tesla T4", "gpu_share": "device"}
    return (
        halves("gpu_duty_cycle", 20, 60, **web)
        + halves("gpu_duty_cycle", 50, 50, **mig)
        + halves("gpu_duty_cycle", 80, 80, **pod("left", "search", **shared))
        + halves("gpu_duty_cycle", 80, 80, **pod("right", "vision", **shared))
        + halves("gpu_duty_cycle", 30, 30, **pod("own", "ads", gpu="GPU-3", gpu_share="own"))
        + halves("gpus_without_data", 2, 2, **pod("silent", "ads"))
    )


def hpa_rows():
    hpa = {"namespace": "ml", "hpa": "web", "workload": "Deployment/web"}
    metric = hpa | {"hpa_metric": "gpu_duty_cycle"}
    return (
        halves("hpa_replicas", 2, 4, **hpa)
        + halves("hpa_ready_replicas", 2, 4, **hpa)
        + halves("hpa_wanted_replicas", 2, 8, **metric)
        + halves("hpa_target", 50, 50, **metric)
        + halves("hpa_measured", 50, 95, **metric)
        + halves("hpa_load", 100, 380, **metric)
        + halves("hpa_state", 1, None, hpa_state="ok", **metric)
        + halves("hpa_state", None, 1, hpa_state="at-max", hpa_why="it wants 8", **metric)
    )


def expected_reports(history):
    yield from FORMAT_1["expected_reports"](history)
    for report in [["gpus"], ["gpus", "-l", "by=label.team"], ["hpas"]]:
        arguments = [*report, *period(ADDED, 2 * HOUR), "--step", "1h"]
        yield {"of": "added", "arguments": arguments, "rows": history.report(*arguments)["rows"]}


def main():
    with tempfile.TemporaryDirectory() as directory:
        history = History(Path(directory) / "history.db")
        FORMAT_1["import_samples"](history)
        custom = halves("custom_backlog", 1500, 2.25, namespace="ml", **{"result.topic": "orders"})
        history.load(write_csv(gpu_rows() + hpa_rows() + custom))
        FORMAT_1["record"](history, Path(directory))
        sql(history.path, "VACUUM")
        shutil.copy(history.path, HERE)
        lines = map(json.dumps, expected_reports(history))
        (HERE / "reports.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
