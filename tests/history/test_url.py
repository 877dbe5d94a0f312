"""`--url` names a ResourceManager, so that trying the adapter takes no config."""

import json
import time

import pytest

from harness.history import DAY, HOUR, History
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import Process, run
from rig.waiting import equals, wait_for

START = int(time.time()) - DAY


@pytest.fixture
def url(yarn):
    yarn.use(a=15)
    yarn.list_application(1, "a", start=START - HOUR, end=START)
    yarn.list_application(2, "a", start=START, end=START + HOUR, gigabytes=24)
    with yarn.over_http() as server:
        yield f"http://{server.address}"


def get(*flags):
    return run([BINARY.absolute(), "get", "queue_usage", "-l", "queue=root.a", *flags])


def values(*flags):
    result = get(*flags, "-o", "json")
    assert result.returncode == 0, result.stderr
    return [item["value"] for item in json.loads(result.stdout)["items"]]


def test_get(url):
    assert values("--url", url) == ["15"]


def test_get_passes_over_a_standby_and_one_that_is_down(yarn, url):
    with yarn.over_http("STANDBY") as standby:
        others = ["--url", f"http://{dead_address()}", "--url", f"http://{standby.address}"]

        assert values(*others, "--url", url) == ["15"]


def test_get_names_the_one_that_is_down():
    result = get("--url", f"http://{dead_address()}")

    assert result.returncode == 1 and dead_address() in result.stderr


def test_serve_records_into_the_history_that_it_is_given(url, history, tmp_path):
    flags = ["--url", url, "--standalone", "--secure-port", 0, "--ops-port", 0]
    server = Process(history.command("serve", *flags), tmp_path / "log", {"HOME": tmp_path})
    try:
        wait_for(lambda: history.row("root.a")["peak"], equals(50))
    finally:
        server.kill()
        print(server.log)

    assert history.row("root.a")["source"] == "yarn"


def test_backfill(url, history):
    history.output("history", "backfill", "--url", url)

    row = history.row("root.a", "--at", START + HOUR // 2)
    assert (row["source"], row["value"], row["estimated"]) == ("yarn", 80, True)


def test_backfill_asks_for_a_history(url):
    result = run([BINARY.absolute(), "history", "backfill", "--url", url])

    assert result.returncode == 2 and "--history" in result.stderr


def test_it_cannot_be_given_with_a_config(url, history):
    both = History(history.path, config=history.file_of("sources: []"))

    message = both.refusal("history", "backfill", "--url", url, code=2)

    assert "--url" in message and "--config" in message


def test_one_that_is_no_url_is_named(history):
    message = history.refusal("history", "backfill", "--url", 'not "a" url', code=2)

    assert "--url" in message
    assert not history.path.exists()
