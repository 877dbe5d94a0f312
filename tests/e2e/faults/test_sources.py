"""Each type of source fails in each way, all at once in one adapter."""

import json
import re
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from faults.impostors import grpc_bomb, grpc_without_status, http_bomb
from faults.stand_ins import TYPES, CloudMonitoring, Inference, Yarn
from faults.support import NEVER, lasting_client
from rig import relay
from rig.adapter import Adapter
from rig.kube_api import parse_time
from rig.loopback import Server
from rig.metrics import DUTY_CYCLE, metric_path
from rig.relay import Relay
from rig.scenarios import begin, selected
from rig.waiting import contains, equals, wait_for

QUICK = {"interval": "1s", "timeout": "1s", "maxAge": "4s"}
MOST_SERIES = 10
HOURS = 3 * 3600
PATIENCE = 90  # Seconds. Dozens of stand-ins share one interpreter.

# A pattern for what the error must say beside the source's name, over HTTP and over gRPC.
UNREADABLE = "not valid JSON|not JSON|not whole XML|text format|cut off|Last-Modified"
CAUSES = {
    "refuses": ("cannot connect", "Connection refused"),
    "hangs": ("within 1s", "timeout of 1s"),
    "drips": ("within 1s", "timeout of 1s"),
    "cut-off": ("remaining|partial file", "Cloud Monitoring"),
    "garbage": (UNREADABLE, "Cloud Monitoring"),
    "web-page": (UNREADABLE, "Cloud Monitoring"),
    "bomb": ("limits.replyBytes", "Cloud Monitoring"),
    "too-many-series": ("limits.series", "limits.series"),
    # test_clock_ahead.py checks the wording.
    "clock-ahead": ("clock|maxAge", "clock|maxAge|no valid sample"),
    "clock-behind": ("maxAge", "no live pod|no valid sample|maxAge"),
}
DAMAGE = {
    "hangs": relay.hang,
    "drips": relay.drip,
    "cut-off": relay.cut_off,
    "garbage": relay.garble,
}
SKEWS = {"clock-ahead": HOURS, "clock-behind": -HOURS}


def login_page(request):
    request.reply(200, "<html><body>Please log in</body></html>\n", {"Connection": "close"})


def spoil(source, way, fault, impostors):
    way.damage = DAMAGE.get(fault)
    source.skew = SKEWS.get(fault, 0)
    if fault == "refuses":
        way.refuse()
    elif fault == "web-page":
        way.backends = [impostors.web_page]
    elif fault == "too-many-series":
        source.series = MOST_SERIES + 1
    elif fault == "bomb":
        way.backends = [impostors.grpc if isinstance(source, CloudMonitoring) else impostors.http]


def mend(source, way):
    source.skew, source.series = 0, 1
    way.damage, way.backends = None, [source.port]
    way.listen()


def fail_and_recover(client, source, way, fault, impostors):
    served = set()

    def ask():
        reply = client.get(source.path)
        served.update(reply.values if reply.status == 200 else [])
        return reply

    def error():
        reply = ask()
        if fault == "clock-behind" and source.metric == DUTY_CYCLE:
            # Points from hours ago are outside the period asked for, so there may be none.
            return reply.refusal(404 if reply.status == 404 else 503)
        message = reply.refusal(503)
        if fault != "clock-ahead":
            assert f"source {source.name}" in message, message
        return message

    wait_for(lambda: ask().values, equals(["34"]), PATIENCE)
    spoil(source, way, fault, impostors)
    if fault in SKEWS and isinstance(source, Yarn | Inference):
        # Its replies are the present state, and take the adapter's time.
        source.percent = 56
        item = wait_for(lambda: ask().items[0], lambda item: item["value"] == "56", PATIENCE)
        assert abs(parse_time(item["timestamp"]) - time.time()) < HOURS / 2
    else:
        cause = CAUSES[fault][isinstance(source, CloudMonitoring)]
        print(fault, wait_for(error, re.compile(cause).search, PATIENCE))
    source.percent = 56
    mend(source, way)
    wait_for(lambda: ask().values, equals(["56"]), PATIENCE)
    assert served == {"34", "56"}


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    with ExitStack() as stack:
        impostors = SimpleNamespace(
            web_page=stack.enter_context(Server(login_page)).server_port,
            http=stack.enter_context(http_bomb()),
            grpc=stack.enter_context(grpc_bomb()),
        )
        runs = {}
        for number, case in enumerate(selected(request)):
            source = stack.enter_context(case["kind"](f"source-{number:02}"))
            runs[case["kind"], case["fault"]] = (source, stack.enter_context(Relay(source.port)))
        sources = [source.source(way.port, **QUICK) for source, way in runs.values()]
        config = {"sources": sources, "limits": {"replyBytes": "1Mi", "series": MOST_SERIES}}
        adapter = stack.enter_context(Adapter(tmp_path_factory.mktemp("sources"), config))
        client = lasting_client(adapter)
        yield {
            (kind, fault): begin(fail_and_recover, client, *run, fault, impostors)
            for (kind, fault), run in runs.items()
        }


@pytest.mark.parametrize("fault", CAUSES)
@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: kind.type)
def test_fault_gives_an_error_and_never_a_wrong_figure_until_it_ends(outcomes, kind, fault):
    outcomes[kind, fault].result()


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: kind.type)
def test_hung_source_holds_up_no_request_other_source_or_shutdown(new_adapter, kind):
    with kind("stuck") as stuck, kind("sound") as sound, Relay(stuck.port) as way:
        way.damage = relay.hang
        waits = {"interval": NEVER, "timeout": NEVER, "maxAge": NEVER}
        often = {"interval": "1s", "timeout": "1s", "maxAge": NEVER}
        sources = [stuck.source(way.port, **waits), sound.source(**often)]
        adapter = new_adapter({"sources": sources, "limits": {"firstPollWait": "0s"}}).start()
        client = lasting_client(adapter)
        wait_for(lambda: way.connections)

        assert "stuck" in client.get(stuck.path).refusal(503)
        wait_for(lambda: client.get(sound.path).values, equals(["34"]))

        adapter.process.terminate()
        assert adapter.process.exit_code() == 0


def test_grpc_reply_with_no_status_is_an_error_until_it_ends(new_adapter):
    """The retry filter of gRPC 1.51 aborts the process on one."""
    with CloudMonitoring("gke") as source, grpc_without_status() as port, Relay(port) as way:
        client = new_adapter({"sources": [source.source(way.port, **QUICK)]}).start().client()
        wait_for(lambda: client.get(source.path).refusal(503), contains("Cloud Monitoring"))

        mend(source, way)

        wait_for(lambda: client.get(source.path).values, equals(["34"]))


def test_fair_queue_outside_root_is_an_error_for_its_source_alone(new_adapter, queue, tmp_path):
    """Its application's preemptions are added to each ancestor, a walk that must end at root."""
    whole = {"memory": 4096, "vCores": 4}
    shares = {"usedResources": whole, "steadyFairResources": whole, "maxResources": whole}
    root = {"queueName": "root", "clusterResources": whole, **shares}
    root["childQueues"] = {"queue": [{"queueName": "stray.etl", **shares}]}
    app = {"id": "application_1_0001", "queue": "etl", "state": "RUNNING", "startedTime": 1}
    app |= {"numNonAMContainerPreempted": 1, "numAMContainerPreempted": 0}
    app |= {"preemptedResourceMB": 1024, "preemptedResourceVCores": 1}
    replies = {
        "scheduler": {"scheduler": {"schedulerInfo": {"type": "fairScheduler", "rootQueue": root}}},
        "apps": {"apps": {"app": [app]}},
    }
    for name, reply in replies.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(reply))
    fair = {"name": "fair", "type": "yarn", "replay": str(tmp_path)}
    adapter = new_adapter({"sources": [fair, queue.source(maxAge=NEVER)]}).start()
    client, path = adapter.client(), metric_path("queue_usage", "source=fair")

    adapter.process.wait_for(lambda: "stray.etl" in client.get(path).refusal(503), timeout=15)

    assert "source fair" in client.get(path).refusal(503)
    wait_for(lambda: client.get(queue.path).values, equals(["34"]))
