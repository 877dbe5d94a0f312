"""Measures the rows of docs/performance.md. scripts/bench.sh runs this, and says how."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from lab.program import using
from lab.result import DASH, FAILURES, columns, no_figure
from lab.usage import allow_many_files
from rows import (
    answers,
    features,
    history_memory,
    history_speed,
    inference,
    largest_reply,
    latency,
    memory,
    on_call,
    paced,
    polls,
)
from rows.kueue import kueue
from rows.shares import shares
from rows.simulate import simulate

WATCHED_SOURCES = ["cloud-monitoring", "dcgm"]
ROWS = {
    "paced": paced.paced,
    "requests": answers.requests,
    "answer-cost": answers.answer_cost,
    **{f"latency/{kind}": partial(latency.latency, kind=kind) for kind in WATCHED_SOURCES},
    **{f"memory/{kind}": partial(memory.memory, kind=kind) for kind in WATCHED_SOURCES},
    **{
        f"largest-reply/{kind}": partial(largest_reply.largest_reply, kind=kind)
        for kind in largest_reply.REPLIES
    },
    **{f"features/{part}": partial(features.features, part=part) for part in features.PARTS},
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
COST = ["paced", "requests", "memory", "largest-reply"]


def measure(row):
    """A row that cannot be measured is a miss, and the others still run."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            yield from row(Path(directory))
        except FAILURES as error:
            yield no_figure(error)


def compare(name, options):
    """The row's results, each with the earlier program's figure if there is such a program."""
    if name == "paced":  # It runs both programs at once.
        yield from measure(partial(ROWS[name], options=options))
        return
    figures = []
    if options.earlier:
        with using(options.earlier):
            figures = list(measure(ROWS[name]))
        if figures and figures[-1].figure == DASH:
            why = figures[-1].detail.strip().rpartition("\n")[2][:200]
            print(f"{name}, of the earlier program: {why}", file=sys.stderr)
    for result in measure(ROWS[name]):
        earlier = figures.pop(0).figure if figures else DASH
        yield result._replace(earlier=earlier) if options.earlier else result


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", add_help=False, allow_abbrev=False)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--against-binary", dest="earlier", type=Path)
    parser.add_argument("--paced-seconds", type=int, default=paced.SECONDS)
    parser.add_argument("--threads", action="store_true")
    options = parser.parse_intermixed_args()
    if options.earlier and not (options.earlier.is_file() and os.access(options.earlier, os.X_OK)):
        parser.error(f"{options.earlier} is not a program")
    if options.paced_seconds <= 0 or options.paced_seconds % paced.PERIOD:
        parser.error(f"--paced-seconds takes a multiple of {paced.PERIOD}")
    options.rows += COST * ("cost" in options.rows)
    for word in set(options.rows) - {"cost"}:
        if not any(word in (name, name.partition("/")[0]) for name in ROWS):
            parser.error(f"there is no row named '{word}'. The rows: {', '.join(ROWS)}")
    return options


def main():
    options = parse_options()
    allow_many_files()
    print(columns("", "ROW", "EARLIER" * bool(options.earlier), "NOW", "TARGET", ""), flush=True)
    all_met = True
    for name in ROWS:
        if not options.rows or {name, name.partition("/")[0]} & set(options.rows):
            for result in compare(name, options):
                print(result.line(name), flush=True)
                all_met &= result.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
