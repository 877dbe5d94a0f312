"""How the tests configure the adapter's `gridengine` source, and ask it things."""

import json
from datetime import UTC, datetime
from pathlib import Path

from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run


def config(**keys):
    plain = {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}
    return {"sources": [{"name": "grid", "type": "gridengine"} | plain]}


def get(adapter, metric, selector=None):
    return adapter.get(metric, *(["-l", selector] if selector else []), "-o", "json")


def items(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["items"]


def value(adapter, metric, selector=None):
    (item,) = items(get(adapter, metric, selector))
    return int(item["value"])


def labelled(result, label):
    return {item["metricLabels"][label]: int(item["value"]) for item in items(result)}


def values_by(adapter, metric, label):
    return labelled(get(adapter, metric, f"by={label}"), label)


def refusal(adapter, metric, selector=None):
    """Why `usage-adapter get` has no answer."""
    result = get(adapter, metric, selector)
    assert (result.returncode, result.stdout) == (1, ""), result
    return result.stderr


def rfc3339(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def run_report(*arguments):
    command = [BINARY.absolute(), "report", "shares", *arguments]
    return run(command, {"TZ": "UTC", "GCE_METADATA_HOST": dead_address()})


class Report(dict):
    """The JSON of `report shares`."""

    def __init__(self, *arguments, run=run_report):
        result = run(*arguments, "-o", "json")
        assert result.returncode == 0, result.stderr
        super().__init__(json.loads(result.stdout))

    @classmethod
    def of(cls, *files, at, half_life="0", weights="cpu=1", options=()):
        """With no config. By default, usage is plain CPU seconds."""
        inputs = [argument for file in files for argument in ["--accounting", file]]
        settings = ["--at", rfc3339(at), "--half-life", half_life, "--weights", weights]
        return cls(*inputs, *settings, *options)

    def column(self, name, by="user"):
        return {row[by]: row[name] for row in self["rows"]}

    @property
    def notes(self):
        return "\n".join(self["notes"])
