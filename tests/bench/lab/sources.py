"""Each type of source at a chosen size. All are context managers that give a `Source`."""

import json
import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from grid import dumps
from lab import TESTS
from lab.exporters import READ, Exporters, label_text
from lab.fleet import Fleet
from lab.monitoring import Monitoring
from lab.nginx import nginx
from lab.usage import new_folder
from rig.loopback import HOST, free_ports
from rig.metrics import NODE_DUTY_CYCLE
from rig.project import CLUSTER, LOCATION, PROJECT
from server import Prometheus

YARN_REPLIES = TESTS / "sources/yarn/fixtures/2.7.3/preempted"


@dataclass
class Source:
    config: dict
    # A request whose values add up to `total` only if the whole of the source was read.
    metric: str
    selector: str
    total: int
    file: Path | None = None


def monitoring_config(monitoring):
    cluster = {"project": PROJECT, "location": LOCATION, "cluster": CLUSTER}
    return {
        "type": "cloud-monitoring",
        "endpoint": monitoring.endpoint,
        "plaintext": True,
    } | cluster


def _gpu_source(config, fleet):
    return Source(config, NODE_DUTY_CYCLE, "by=node", READ["DCGM_FI_DEV_GPU_UTIL"] * fleet.nodes)


@contextmanager
def cloud_monitoring(_directory, gpus):
    fleet = Fleet(gpus)
    with Monitoring(fleet) as monitoring:
        yield _gpu_source(monitoring_config(monitoring), fleet)


@contextmanager
def dcgm(directory, gpus):
    fleet = Fleet(gpus)
    with Exporters(directory, fleet) as exporters:
        yield _gpu_source({"type": "dcgm", "urls": exporters.urls}, fleet)


@contextmanager
def prometheus(directory, gpus):
    """A real one, which holds the last minute's four scrapes."""
    fleet, now = Fleet(gpus), int(time.time())
    labels = [label_text(fleet.gpu(number)) for number in range(gpus)]
    lines = [
        f"{metric}{each} {value} {now - age}"
        for metric, value in READ.items()
        for each in labels
        for age in [45, 30, 15, 0]
    ]
    with Prometheus(directory).load(lines) as server:
        config = {"type": "prometheus", "url": server.url, "maxAge": "10m", "timeout": "15s"}
        yield _gpu_source(config, fleet)


@contextmanager
def scraping_prometheus(directory, gpus):
    """A real one that goes on scraping exporters, of the first GPUs of any fleet."""
    fleet = Fleet(gpus)
    with Exporters(new_folder(directory), fleet) as exporters:
        targets = [{"targets": [urlsplit(url).netloc for url in exporters.urls]}]
        job = {
            "job_name": "dcgm",
            "scrape_interval": "5s",
            "static_configs": targets,
        }
        with Prometheus(directory, jobs=[job]) as server:
            yield _gpu_source({"type": "prometheus", "url": server.url}, fleet)


@contextmanager
def yarn(directory, reply_bytes):
    """A ResourceManager's saved replies, with one of its applications copied to fill the list."""
    folder = directory / "ws/v1/cluster"
    folder.mkdir(parents=True)
    for name, place in [("scheduler", folder), ("nodes", folder), ("jmx", directory)]:
        shutil.copy(YARN_REPLIES / f"{name}.json", place / name)
    (folder / "info").write_text('{"clusterInfo":{"haState":"ACTIVE","startedOn":1}}')

    app = json.loads((YARN_REPLIES / "apps.json").read_text())["apps"]["app"][0]
    del app["resourceRequests"]  # The adapter asks for the list without them.
    count = reply_bytes // len(json.dumps(app, separators=",:"))
    apps = [app | {"id": f"application_1798214145420_{number:04}"} for number in range(count)]
    (folder / "apps").write_text(json.dumps({"apps": {"app": apps}}, separators=",:"))

    [port] = free_ports(1)
    with nginx(directory, [(HOST, port)], f"root {directory}; default_type application/json;"):
        config = {"type": "yarn", "urls": [f"http://{HOST}:{port}"]}
        total = count * app["preemptedResourceMB"]
        yield Source(config, "queue_preempted_mb", "queue=root", total, folder / "apps")


@contextmanager
def gridengine(directory, jobs, users=None):
    """Dumps of that many pending jobs, and a share tree with by default a tenth as many users."""
    users = [f"user{number}" for number in range(users or jobs // 10)]
    share = 1 / len(users)
    tree = [("/", "", 1, 1, 1), ("/default", "", 100, 1, 1)]
    tree += [(f"/default/{user}", user, 100, share, share) for user in users]
    large = {dumps.SHARES: dumps.share_mon(*tree), dumps.JOBS: dumps.pending_jobs(*["qw"] * jobs)}
    dumps.write_dumps(directory, dumps.HEALTHY | large)
    yield Source(
        {"type": "gridengine", "directory": str(directory)}, "queue_pending_slots", "", jobs
    )
