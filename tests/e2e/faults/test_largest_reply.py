"""The largest reply that the defaults allow fits the chart's memory limit."""

import pytest

from faults.impostors import MIB
from faults.stand_ins import Dcgm, GridEngine, Prometheus, Yarn
from faults.support import NEVER, chart_limit_mib, lasting_client, peak_mib
from rig.waiting import equals, wait_for


@pytest.mark.parametrize("kind", [Dcgm, Prometheus, Yarn, GridEngine], ids=lambda kind: kind.type)
def test_reply_of_256_mib(new_adapter, kind):
    with kind("source") as source:
        source.size = 256 * MIB
        adapter = new_adapter(
            {"sources": [source.source(interval=NEVER, timeout=NEVER, maxAge=NEVER)]}
        ).start()
        client = lasting_client(adapter)

        wait_for(lambda: client.get(source.path).values, equals(["34"]), 120)
        assert peak_mib(adapter) < 1.2 * 256 < chart_limit_mib()
