"""How the tests configure the adapter's `yarn` source, and ask it things."""

import json
import time

from rig.asking import items, wait_for_polls
from rig.kube_api import parse_time
from rig.waiting import at_least, wait_for

HISTORY = {"history": {"path": "history.db"}}


def config(*urls, **keys):
    """Polls often, and is patient with a busy machine."""
    source = {"name": "hadoop", "type": "yarn", "urls": list(urls)}
    return {"sources": [source | {"interval": "500ms", "timeout": "30s", "maxAge": "5m"} | keys]}


def get_values(adapter, metric, selector=""):
    """What `usage-adapter get` answers."""
    return [item["value"] for item in items(adapter, metric, selector)]


def get_with_warnings(adapter, metric, selector=""):
    """The one value that `usage-adapter get` answers, and what it says beside it."""
    result = adapter.get(metric, "-l", selector, "-o", "json")
    assert result.returncode == 0, result.stderr
    [item] = json.loads(result.stdout)["items"]
    return item["value"], result.stderr


def backfill(adapter, code=0):
    """What `usage-adapter history backfill` says."""
    result = adapter.run("history", "backfill", "--config", adapter.config)
    assert result.returncode == code, result.stderr
    return result.stderr


def report_rows(adapter, kind, *flags):
    result = adapter.run("report", kind, "--config", adapter.config, "-o", "json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["rows"]


def wait_for_poll(adapter, metric="queue_usage"):
    """Returns once the server answers from a poll that began after this call."""
    now = int(time.time())
    wait_for_polls(adapter)
    # Failed polls are counted too.
    wait_for(lambda: parse_time(adapter.read(metric).items[0]["timestamp"]), at_least(now))
