"""How the tests configure the adapter's `yarn` source, and ask it things."""

import time

from rig.asking import items, wait_for_polls
from rig.kube_api import parse_time
from rig.waiting import at_least, wait_for


def config(*urls, **keys):
    """Polls often, and is patient with a busy machine."""
    source = {"name": "hadoop", "type": "yarn", "urls": list(urls)}
    return {"sources": [source | {"interval": "500ms", "timeout": "30s", "maxAge": "5m"} | keys]}


def get_values(adapter, metric, selector=""):
    """What `usage-adapter get` answers."""
    return [item["value"] for item in items(adapter, metric, selector)]


def wait_for_poll(adapter, metric="queue_usage"):
    """Returns once the server answers from a poll that began after this call."""
    now = int(time.time())
    wait_for_polls(adapter)
    # Failed polls are counted too.
    wait_for(lambda: parse_time(adapter.read(metric).items[0]["timestamp"]), at_least(now))
