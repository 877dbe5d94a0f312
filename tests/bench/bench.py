"""Measures the rows of docs/performance.md. scripts/bench.sh runs this, and says how."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from lab.result import Result
from lab.usage import allow_many_files
from rows import answers, history_memory, history_speed, inference, latency, memory, on_call, polls
from rows.kueue import kueue
from rows.shares import shares
from rows.simulate import simulate

WATCHED_SOURCES = ["cloud-monitoring", "dcgm"]
ROWS = {
    "requests": answers.requests,
    "answer-cost": answers.answer_cost,
    **{f"latency/{kind}": partial(latency.latency, kind=kind) for kind in WATCHED_SOURCES},
    **{f"memory/{kind}": partial(memory.memory, kind=kind) for kind in WATCHED_SOURCES},
    "yarn-list": polls.yarn_list,
    **{f"tenfold/{kind}": partial(polls.tenfold, kind=kind) for kind in polls.SIZES},
    "hanging-exporters": polls.hanging_exporters,
    "inference": inference.inference,
    "kueue": kueue,
    "shares": shares,
    "hpa-states": on_call.hpa_states,
    "check": on_call.check,
    "simulate": simulate,
    **{f"history-memory/{part}": row for part, row in history_memory.PARTS.items()},
    **{f"history-speed/{part}": row for part, row in history_speed.PARTS.items()},
}


def measure(name):
    """A row that cannot be measured is a miss, and the others still run."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            yield from ROWS[name](Path(directory))
        except (AssertionError, OSError, RuntimeError) as error:
            yield Result("no figure", "", False, str(error))


def main(wanted):
    for word in wanted:
        if not any(word in (name, name.partition("/")[0]) for name in ROWS):
            print(f"There is no row named '{word}'. The rows: {', '.join(ROWS)}", file=sys.stderr)
            return 2
    allow_many_files()
    all_met = True
    for name in ROWS:
        if not wanted or {name, name.partition("/")[0]} & set(wanted):
            for result in measure(name):
                print(result.line(name), flush=True)
                all_met &= result.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
