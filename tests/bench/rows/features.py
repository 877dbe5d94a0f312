"""The CPU time of each feature through each interface, at one size and at ten times that.

The inputs are shaped unlike the other rows'. Each part is a context manager that gives, by name,
functions that use a feature and return the CPU seconds of one use.
"""

import statistics
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import grpc

from keda.scaler import CHANNEL_OPTIONS, SERVICE, logged_port
from lab import odd_inputs, past
from lab.fleet import Fleet
from lab.installation import HPA_HEADERS, Installation
from lab.kueue import KueueServer
from lab.model_servers import model_servers
from lab.monitoring import field
from lab.odd_inputs import UnevenFleet
from lab.program import program
from lab.result import FAILURES, Result, no_figure
from lab.usage import cpu_seconds, measured_run, new_folder
from rig.loopback import HOST, exchange
from rig.metrics import (
    DISCOVERY,
    DUTY_CYCLE,
    GOOGLE_DUTY_CYCLE,
    NODE_DUTY_CYCLE,
    custom_path,
    metric_path,
)
from rig.monitoring import Monitoring
from rig.project import BACKLOG, backlog_series
from rig.waiting import at_least, wait_for

# Ten times the size may cost this much more, which leaves room for sorting and for cache misses.
MOST_TIMES = 15
ROUNDS, BATCH_SECONDS = 3, 0.05
POLLED_ONCE = {"interval": "1h", "maxAge": "1h"}
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
WIDE = UnevenFleet.WIDE


class Interfaces:
    """The ways to ask one running adapter."""

    def __init__(self, site, **config):
        self._site = site
        site.launch("--keda-port", 0, **config)
        self._connection = site.client.connect()
        site.callback(self._connection.close)
        address = f"{HOST}:{logged_port(site.adapter.process)}"
        self._channel = site.enter_context(grpc.insecure_channel(address, CHANNEL_OPTIONS))

    def path(self, path, status=200, headers=None):
        def call():
            all_headers = dict(HPA_HEADERS) | (headers or {})
            reply = exchange(self._connection, "GET", path, None, all_headers)
            assert reply.status == status, reply

        return partial(self._time, call)

    def external(self, metric, selector=None, namespace=WIDE, explain=False, **expected):
        return self.path(metric_path(metric, selector, namespace, explain), **expected)

    def custom(self, objects, metric=DUTY_CYCLE, namespace=WIDE, **query):
        return self.path(custom_path(objects, metric, namespace, **query))

    def keda(self, metric, selector="", method="GetMetrics"):
        metadata = {"metric": metric, "selector": selector, "target": "50"}
        entries = (field(3, field(1, key) + field(2, value)) for key, value in metadata.items())
        request = field(1, WIDE) + field(2, WIDE) + b"".join(entries)
        request = field(1, request) if method == "GetMetrics" else request

        def call():
            try:
                self._channel.unary_unary(f"/{SERVICE}/{method}")(request, timeout=60)
            except grpc.RpcError as error:
                raise AssertionError(error.details()) from error

        return partial(self._time, call)

    def statuses(self, namespace=None, **how):
        """Waits until the states have been worked out, or there would be nothing to list."""
        site, every = self._site, metric_path("hpa_status", namespace=None)

        def once_known():
            wait_for(lambda: len(site.get(every).json["items"]), at_least(site.fleet.hpas))
            return self.external("hpa_status", namespace=namespace, **how)()

        return once_known

    def ops(self, path):
        return partial(self._time, partial(self._site.adapter.ops.get, path))

    def command(self, *arguments):
        return command(*arguments, "--kubeconfig", self._site.api.kubeconfig)

    def get(self, *arguments):
        return self.command("get", *arguments, "--config", self._site.adapter.config)

    def _time(self, call):
        """The adapter's CPU time, over as many calls as fit in a batch."""
        wait_for(lambda: call() or True, timeout=3)
        before, deadline, calls = cpu_seconds(self._site.pid), time.monotonic() + BATCH_SECONDS, 0
        while calls == 0 or time.monotonic() < deadline:
            call()
            calls += 1
        return (cpu_seconds(self._site.pid) - before) / calls


def command(*arguments, status=0):
    return lambda: measured_run([program(), *arguments], status).cpu_seconds


@contextmanager
def gpus(directory, size):
    with Installation(directory, UnevenFleet(size)) as site:
        ask = Interfaces(site.add("cloud-monitoring", **POLLED_ONCE), exportUsage=True)
        own = f"deployment={WIDE}"
        names = ",".join(site.fleet.gpu(pod).pod for pod in range(0, size // 2, 10))
        yield {
            "external, an HPA's": ask.external(DUTY_CYCLE, own),
            "external, explained": ask.external(DUTY_CYCLE, own, explain=True),
            "external, Google's name": ask.external(GOOGLE_DUTY_CYCLE),
            "external, window and p95": ask.external(DUTY_CYCLE, "window=10m,reduce=p95"),
            "external, a list of pods": ask.external(DUTY_CYCLE, f"pod notin ({names})"),
            "external, by label": ask.external("gpu_memory_usage", "by=label.app"),
            "external, a table": ask.external(DUTY_CYCLE, "by=pod", headers=TABLE),
            "external, -A": ask.external(DUTY_CYCLE, "by=deployment", None),
            "external, each GPU": ask.external(NODE_DUTY_CYCLE, "by in (node,gpu)"),
            "external, one node": ask.external(NODE_DUTY_CYCLE, f"node={site.fleet.node_name(1)}"),
            "external, no match": ask.external(DUTY_CYCLE, "pod=absent", status=404),
            "external, discovery": ask.path(DISCOVERY),
            "hpa_status, -A": ask.statuses(),
            "hpa_status, a table of -A": ask.statuses(headers=TABLE),
            "hpa_status, explained": ask.statuses(WIDE, explain=True),
            "custom, Pods": ask.custom("pods/*", labels=f"app={WIDE}"),
            "custom, v1beta1": ask.custom("pods/*", selector="window=5m", version="v1beta1"),
            "custom, one pod": ask.custom(f"pods/{site.fleet.gpu(1).pod}"),
            "custom, Deployment": ask.custom(f"deployments.apps/{WIDE}"),
            "custom, Service": ask.custom(f"services/{WIDE}"),
            "custom, Namespace": ask.custom("metrics"),
            "custom, each node": ask.custom("nodes/*", NODE_DUTY_CYCLE, None),
            "KEDA, GetMetrics": ask.keda(DUTY_CYCLE, f"{own},reduce=mean"),
            "KEDA, IsActive": ask.keda(DUTY_CYCLE, f"label.app={WIDE}", "IsActive"),
            "KEDA, GetMetricSpec": ask.keda(DUTY_CYCLE, method="GetMetricSpec"),
            "/metrics, with exportUsage": ask.ops("/metrics"),
            "get -A": ask.get(DUTY_CYCLE, "-A", "-l", "by=pod"),
            "get --hpa --explain": ask.get(DUTY_CYCLE, "-n", WIDE, "--hpa", WIDE, "--explain"),
            "explain": ask.command("explain", WIDE, "-n", WIDE),
        }


@contextmanager
def inference(directory, size):
    fleet = UnevenFleet(size, metric := "inference_requests")
    fleet.hpas = 1
    with (
        model_servers(new_folder(directory), fleet, size // 2),
        Installation(directory, fleet) as site,
    ):
        site.sources.append({"name": "it", "type": "inference", "port": fleet.port})
        ask = Interfaces(site)
        # It must go on polling to find its pods. The median leaves out a batch that holds a poll.
        wait_for(lambda: site.get(site.hpa_path(0)).items)
        yield {
            "external, an HPA's": ask.external(metric, f"deployment={WIDE}"),
            "external, by model": ask.external("inference_kv_cache_usage", "by=model_name"),
            "custom, Pods": ask.custom("pods/*", metric, labels=f"app={WIDE}"),
            "KEDA": ask.keda(metric, f"deployment={WIDE},reduce=sum"),
            "get": ask.get(metric, "-n", WIDE, "-l", "by=pod"),
        }


@contextmanager
def kueue(directory, size):
    api_server = partial(KueueServer, queues=size, workloads_each=1)
    with Installation(directory, Fleet(10), api_server) as site:
        site.sources.append({"name": "it", "type": "kueue"} | POLLED_ONCE)
        ask = Interfaces(site)
        yield {
            "external, one queue": ask.external("queue_usage", "queue=team-7"),
            "external, each queue": ask.external("queue_usage", "by=queue"),
            "external, a cohort's": ask.external("queue_usage", "cohort=department-3,by=queue"),
            "external, each cohort": ask.external("queue_pending_gpus", "by=cohort"),
            "external, misspelt": ask.external("queue_usage", "queue=tean-7", status=404),
            "KEDA": ask.keda("queue_pending_workloads", "queue=team-7"),
            "get": ask.get("queue_usage", "-l", "by=queue"),
        }


@contextmanager
def queues(directory, size):
    with Installation(directory, Fleet(10)) as site:
        site.sources.append(odd_inputs.yarn_tree(new_folder(directory), size) | POLLED_ONCE)
        site.sources.append(odd_inputs.grid_cell(new_folder(directory), size) | POLLED_ONCE)
        ask = Interfaces(site)
        usage = partial(ask.external, "queue_usage")
        history = ["--history", directory / "backfill.db", "--config", site.adapter.config]
        yield {
            "YARN, a short name": usage("source=yarn,queue=q7"),
            "YARN, each leaf": usage("source=yarn,by=queue"),
            "YARN, all but one": usage("source=yarn,queue!=q7"),
            "YARN, preemptions": ask.external("queue_preempted_mb", "by=queue"),
            "YARN, KEDA": ask.keda("queue_usage", "source=yarn,queue=q7"),
            "YARN, get": ask.get("queue_usage", "-l", "source=yarn,by=queue"),
            "YARN, history backfill": command("history", "backfill", "--replace", *history),
            "Grid Engine, each queue": usage("source=grid,by=queue"),
            "Grid Engine, one user": ask.external("share_usage", "user=user7"),
            "Grid Engine, each user": ask.external("share_usage_of_entitlement", "by=user"),
            "Grid Engine, KEDA": ask.keda("queue_pending_slots"),
            "Grid Engine, get": ask.get("queue_pending_slots"),
        }


@contextmanager
def passthrough(directory, size):
    with Monitoring() as monitoring, Installation(directory, Fleet(10)) as site:
        for number in range(size):
            monitoring.project.hold(backlog_series(f"jobs-{number}"), number)
        site.sources += monitoring.config(**POLLED_ONCE)["sources"]
        own = {"name": "custom_backlog", "source": "gke", "unit": "count"}
        own["filter"] = f'metric.type = "{BACKLOG}"'
        ask = Interfaces(site, passthrough={"prefixes": ["pubsub.googleapis.com/"]}, metrics=[own])
        name = BACKLOG.replace("/", "|")
        yield {
            "external, Google's": ask.external(name),
            "external, your own": ask.external(own["name"]),
            "KEDA, Google's": ask.keda(name),
            "KEDA, your own": ask.keda(own["name"]),
            "get, Google's": ask.get(name),
        }


@contextmanager
def files(directory, size):
    def check(name, lines, *flags):
        return command("check", "-f", past.write(directory / name, lines), *flags, status=1)

    accounting = past.write(directory / "accounting", odd_inputs.json_accounting(50 * size))
    shares = ["report", "shares", "--accounting", accounting, "--at", past.END]
    shares += ["--half-life", "7d", "--weights", "cpu=1,mem=1,io=1"]
    yield {
        "check -f, old HPAs": check("old.yaml", odd_inputs.old_hpas(size)),
        "check -f, one List": check("list.json", odd_inputs.hpa_list(size), "-o", "json"),
        "check -f, KEDA's": check("keda.yaml", odd_inputs.scaled_objects(size)),
        "report shares, of JSON": command(*shares),
        "report shares, hourly": command(*shares, "--last", "30d", "--step", "1h", "--top", 5),
    }


@contextmanager
def history(directory, size):
    sheet = past.write(directory / "sheet.csv", odd_inputs.spreadsheet(size))
    pods = past.write(directory / "pods.csv", odd_inputs.short_pods(10 * size))
    hpas = past.write(directory / "hpas.csv", past.hpas(size, step=5 * past.DAY))
    losses = past.write(directory / "losses.csv", past.preemptions(size // 4))
    held, copy = ["--history", directory / "all.db"], directory / "copy.db"
    local = ["--timezone", "Asia/Kathmandu", "--date-order", "dmy"]

    def on_history(*arguments):
        return command(*arguments, *held)

    def importing(file, *flags):
        return on_history("history", "import", file, "--replace", *flags)

    def report(*arguments):
        return on_history("report", *arguments, *past.PERIOD)

    # The imports come first, since the rest read what they leave.
    yield {
        "import, a shuffled spreadsheet": importing(sheet, *local),
        "import, preemptions": importing(losses),
        "import, short-lived pods": importing(pods),
        "import, HPAs": importing(hpas),
        "export, selected": on_history("history", "export", "-", "-l", "namespace=team-1"),
        "backup": on_history("history", "backup", copy),
        "restore": command("history", "restore", copy, "--replace", "--history", f"{copy}.back"),
        "report queues, hourly": report("queues", "--step", "1h", "--top", 5, "-o", "json"),
        "report queues, a page": report("queues", "-o", "html"),
        "report queues --at": on_history("report", "queues", "--at", past.START + past.DAY),
        "report preemptions, daily": report("preemptions", "--step", "1d", "-o", "csv"),
        "report gpus, priced": report("gpus", "-l", "by in (label.team,model)", "--price", "2.5"),
        "report gpus, daily by node": report("gpus", "-l", "by=node", "--step", "1d", "-o", "csv"),
        "report hpas, a page": report("hpas", "-o", "html"),
    }


# The part, its larger size, and what that counts.
PARTS = {
    "gpus": (gpus, 4000, "pods"),
    "inference": (inference, 2000, "pods"),
    "kueue": (kueue, 4000, "queues"),
    "queues": (queues, 4000, "queues"),
    "passthrough": (passthrough, 4000, "series"),
    "files": (files, 2000, "objects or users"),
    "history": (history, 2000, "queues or HPAs"),
}


def features(directory, part):
    """The sizes take turns, so that a busy spell slows them alike."""
    stand_in, size, unit = PARTS[part]
    with ExitStack() as stack:
        sizes = [size // 10, size]
        small, large = (stack.enter_context(stand_in(new_folder(directory), n)) for n in sizes)
        for name in small:
            try:
                turns = [(small[name](), large[name]()) for _ in range(ROUNDS)]
            except FAILURES as error:
                yield no_figure(f"{name}: {error}")
                continue
            few, many = (statistics.median(each) * 1000 for each in zip(*turns, strict=True))
            detail = f"{name}: {size:,} {unit}, against {few:.3f} ms for a tenth"
            figure, target = f"{many:.2f} ms, {many / few:.1f}", f"at most {MOST_TIMES} times"
            yield Result(figure, target, many <= MOST_TIMES * few, detail)
