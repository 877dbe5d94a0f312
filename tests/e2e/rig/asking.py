"""Questions to an adapter that has no server running, and to one that has."""

import json
import re

from rig.metrics import DUTY_CYCLE
from rig.waiting import at_least, wait_for


def items(adapter, metric=DUTY_CYCLE, selector="", namespace="default"):
    result = adapter.get(metric, "-n", namespace, "-l", selector, "-o", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["items"]


def value(adapter, metric=DUTY_CYCLE, selector="", namespace="default"):
    [item] = items(adapter, metric, selector, namespace)
    return item["value"]


def values_by(adapter, label, metric=DUTY_CYCLE, namespace="default"):
    found = items(adapter, metric, f"by={label}", namespace)
    return {item["metricLabels"][label]: item["value"] for item in found}


def refusal(adapter, metric=DUTY_CYCLE, selector="", namespace="default"):
    result = adapter.get(metric, "-n", namespace, "-l", selector)
    assert (result.returncode, result.stdout) == (1, ""), result
    return result.stderr


def source_counter(adapter, name, source="gpus"):
    """One of a running adapter's own metrics."""
    pattern = rf'^usage_adapter_source_{name}{{source="{source}"}} (\S+)$'
    found = re.search(pattern, adapter.ops.get("/metrics").text, re.MULTILINE)
    assert found, f"/metrics has no {name} for {source}"
    return float(found[1])


def own_metric(adapter, name):
    match = re.search(rf"^usage_adapter_{name}\S* (\S+)", adapter.ops.get("/metrics").text, re.M)
    return float(match[1]) if match else 0


def wait_for_polls(adapter, count=2):
    """One may be under way, so only the second is sure to see what was just written."""

    def polls():
        return own_metric(adapter, "source_polls_total")

    wait_for(polls, at_least(polls() + count))


def warnings(reply):
    return "\n".join(reply.headers.get_all("Warning", []))
