"""What one poll costs: beside jq, at ten times the size, and with exporters that hang."""

import json
from contextlib import ExitStack

from lab import sources
from lab.fleet import GPUS_PER_NODE, Fleet
from lab.installation import Installation
from lab.program import program
from lab.result import Result, at_least, at_most
from lab.usage import cpu_seconds, in_turns, measured_run, new_folder, one_core, peak_mib
from rig.adapter import Adapter

YARN_BYTES = 30_000_000

# The stand-in, its largest size, and what that counts.
SIZES = {
    "cloud-monitoring": (sources.cloud_monitoring, 10_000, "GPUs"),
    "dcgm": (sources.dcgm, 10_000, "GPUs"),
    "prometheus": (sources.prometheus, 10_000, "GPUs"),
    # A 3 MB list adds too little memory to tell from that of start-up, so both sizes are larger.
    "yarn": (sources.yarn, 200_000_000, "bytes"),
    "gridengine": (sources.gridengine, 200_000, "jobs"),
}


def one_poll(directory, source):
    """A function that runs `get`, which polls once, and checks its answer."""
    config = Adapter(new_folder(directory), {"sources": [{"name": "it", **source.config}]}).config
    command = [program(), "get", source.metric, "--config", config, "-o", "json"]

    def get():
        run = measured_run(command + (["-l", source.selector] if source.selector else []))
        total = sum(int(item["value"]) for item in json.loads(run.output)["items"])
        assert total == source.total, f"{source.metric} is {total}, not {source.total}"
        return run

    return get


def yarn_list(directory):
    with (
        sources.yarn(new_folder(directory), YARN_BYTES // 1000) as short,
        sources.yarn(new_folder(directory), YARN_BYTES) as long,
    ):
        summing = ["jq", "[.apps.app[].preemptedResourceMB] | add", long.file]
        base, ours, jq = in_turns(
            one_poll(directory, short), one_poll(directory, long), lambda: measured_run(summing)
        )
    assert int(jq.output) == long.total
    detail = f"{ours.cpu_seconds:.2f} s of CPU; jq {jq.cpu_seconds:.2f} s"
    yield at_least(jq.cpu_seconds / ours.cpu_seconds, 2, "times as fast", detail)
    added, reply = ours.peak_mib - base.peak_mib, long.file.stat().st_size / 2**20
    detail = f"adds {added:.1f} MiB for {reply:.1f} MiB; jq peaks at {jq.peak_mib:.0f} MiB"
    yield Result(f"{added / reply:.2f} of the reply", "under 1", added < reply, detail)


def tenfold(directory, kind):
    """What a tiny source costs is taken off both sides, or start-up would hide the growth."""
    stand_in, size, unit = SIZES[kind]
    with ExitStack() as stack:
        sizes = [size // 1000, size // 10, size]
        running = [stack.enter_context(stand_in(new_folder(directory), each)) for each in sizes]
        base, small, large = in_turns(*(one_poll(directory, source) for source in running))
    for field, form in [("cpu_seconds", "{:.3f} s of CPU"), ("peak_mib", "{:.1f} MiB")]:
        few, many = (getattr(run, field) - getattr(base, field) for run in [small, large])
        detail = f"{form.format(many)} for {size:,} {unit}, against {form.format(few)}"
        yield at_most(many / few, 12, "times", detail)


def hanging_exporters(directory):
    """The source's settings are the defaults."""
    fleet = Fleet(1000 * GPUS_PER_NODE)
    hanging = range(9, fleet.nodes, 10)
    with Installation(directory, fleet) as site:
        site.add("dcgm", hanging)
        with one_core():
            site.start()
        (count, first), before = site.polls(), cpu_seconds(site.pid)
        site.wait_for_polls(count + 1)
        second, used = site.polls()[1] - first, cpu_seconds(site.pid) - before
        served, peak = site.gpus_served(), peak_mib(site.pid)
    assert served == fleet.gpus - len(hanging) * GPUS_PER_NODE, f"{served} GPUs were served"
    detail = f"{served:,} GPUs served; {used:.2f} s of CPU a poll; peak {peak:.0f} MiB"
    yield at_most(max(first / count, second), 15, "s", detail)
