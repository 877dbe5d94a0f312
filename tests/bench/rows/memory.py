"""Peak resident memory, with the longest window full of samples and the pods listed three times."""

from contextlib import ExitStack

from lab.fleet import Fleet
from lab.installation import Installation
from lab.result import at_most
from lab.usage import peak_mib, resident_mib

MOST_MIB = {100: 28, 10_000: 75}
PODS_PER_GPU, RELISTS = 3, 2

# By default the adapter holds 16 minutes of scrapes, 15 s apart, so that many are made, but faster.
# Cloud Monitoring's first reply fills the window by itself.
POLLS = {"dcgm": 64, "cloud-monitoring": 6}
TIMING = {"dcgm": {"interval": "1s", "maxAge": "1m"}, "cloud-monitoring": {"interval": "3s"}}


def memory(directory, kind):
    with ExitStack() as stack:
        fleets = [Fleet(gpus, PODS_PER_GPU * gpus) for gpus in MOST_MIB]
        sites = [stack.enter_context(Installation(directory, fleet)) for fleet in fleets]
        for site in sites:
            site.add(kind, **TIMING[kind])
        for site in sites:
            site.start()
        for site in sites:
            for left in reversed(range(RELISTS)):
                site.wait_for_polls(POLLS[kind] - 3 * (left + 1))
                site.relist()
            site.wait_for_polls(POLLS[kind])
            peak, now, fleet = peak_mib(site.pid), resident_mib(site.pid), site.fleet
            polls, _ = site.polls()
            assert site.gpus_served() == fleet.gpus
            site.close()
            detail = f"{fleet.gpus:,} GPUs, {fleet.pods:,} pods; {now:.0f} MiB after {polls} polls"
            yield at_most(peak, MOST_MIB[fleet.gpus], "MiB", detail)
