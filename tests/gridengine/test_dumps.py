"""Dumps that are missing, empty, cut off or stale, from each kind of source."""

import time

import pytest

from grid.asking import config, get, items, refusal, rfc3339, value, values_by
from grid.dumps import (
    HEALTHY,
    HEALTHY_ANSWERS,
    JOBS,
    QUEUES,
    SHARES,
    make_older,
    queue_summary,
    share_mon,
    stand_in_commands,
    web_server,
    write_dumps,
)
from rig import REPOSITORY
from rig.kube_api import parse_time
from rig.loopback import dead_address
from rig.waiting import contains, equals, wait_for

DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_text(""),
    "cut off": lambda file: file.write_text(file.read_text()[:-25]),
    "an error message": lambda file: file.write_text("error: commlib error: got select error\n"),
    "a web page": lambda file: file.write_text("<html><body>Please log in</body></html>\n"),
    "stale": lambda file: make_older(file, 310),
}


@pytest.fixture
def folder(tmp_path):
    return write_dumps(tmp_path / "dumps", HEALTHY)


@pytest.fixture(params=["directory", "url"])
def source(request, folder):
    with web_server(folder) as server:
        place = folder if request.param == "directory" else f"http://{server.address}/dumps/"
        yield {request.param: place}


@pytest.fixture
def adapter(source, new_adapter):
    return new_adapter(config(**source))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", HEALTHY_ANSWERS)
def test_a_bad_dump_is_an_error_for_its_own_metrics_only(adapter, folder, name, damage):
    DAMAGE[damage](folder / name)

    for dump, (metric, expected) in HEALTHY_ANSWERS.items():
        if dump == name:
            assert name in refusal(adapter, metric)
        else:
            assert value(adapter, metric) == expected


@pytest.mark.parametrize(("name", "other"), [(QUEUES, JOBS), (JOBS, QUEUES)])
def test_the_other_qstat_output_is_not_an_idle_cell(reading, name, other):
    assert name in refusal(reading({name: HEALTHY[other]}), HEALTHY_ANSWERS[name][0])


def test_a_dumps_age_is_its_files(adapter, folder):
    make_older(folder / QUEUES, 200)

    (item,) = items(get(adapter, "queue_usage"))

    assert parse_time(item["timestamp"]) == pytest.approx((folder / QUEUES).stat().st_mtime, abs=1)


@pytest.mark.parametrize("ticks_per_second", [1, 10**6], ids=["seconds", "microseconds"])
def test_the_time_in_a_share_dump_wins_over_its_files(adapter, folder, ticks_per_second):
    def write(age):
        taken = int(time.time()) - age
        rows = [("/", "", 1, 1, 1), ("/a", "alice", 1, 1, 1)]
        write_dumps(folder, {SHARES: share_mon(*rows, at=taken * ticks_per_second)})
        return taken

    taken = write(age=3 * 86400)
    assert rfc3339(taken) in refusal(adapter, "share_usage")

    taken = write(age=100)
    make_older(folder / SHARES, 86400)
    (item,) = items(get(adapter, "share_usage"))
    assert parse_time(item["timestamp"]) == taken


def test_a_server_follows_the_dumps_and_refuses_a_stale_one(source, folder, new_adapter):
    adapter = new_adapter(config(**source, interval="200ms", maxAge="3s")).start()

    def read_after_writing(dumps, metric="queue_usage"):
        write_dumps(folder, dumps)
        return adapter.read(metric)

    full, shares = {QUEUES: queue_summary(all=(8, 0, 8))}, {SHARES: HEALTHY[SHARES]}
    wait_for(lambda: read_after_writing(full).values, equals(["100"]))

    wait_for(lambda: read_after_writing(shares).refusal(503), contains(QUEUES))
    wait_for(lambda: read_after_writing(shares, "share_usage").values, equals(["75"]))

    wait_for(lambda: read_after_writing(HEALTHY).values, equals(["38"]))


def test_a_dead_web_server_is_named(new_adapter):
    adapter = new_adapter(config(url=f"http://{dead_address()}/dumps"))

    assert dead_address() in refusal(adapter, "queue_usage")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [("echo qmaster is down >&2; exit 3", "qmaster is down"), ("exec sleep 600", "sge_share_mon")],
    ids=["fails", "hangs"],
)
def test_a_bad_command_costs_only_its_own_metrics(new_adapter, tmp_path, script, complaint):
    path = stand_in_commands(tmp_path / "bin", HEALTHY, sge_share_mon=script)
    adapter = new_adapter(config(run=True, timeout="2s"), environment={"PATH": path})

    assert complaint in refusal(adapter, "share_usage")
    assert wait_for(lambda: value(adapter, "queue_usage")) == 38


def test_halves_round_up_and_only_the_ratio_passes_100(reading):
    rows = [("/a", "alice", 1, 0.125, 0.285), ("/b", "bob", 7, 0.875, 0.715)]
    adapter = reading({SHARES: share_mon(("/", "", 1, 1, 1), *rows)})

    assert values_by(adapter, "share_usage", "user") == {"alice": 29, "bob": 72}
    assert values_by(adapter, "share_entitlement", "user") == {"alice": 13, "bob": 88}
    assert value(adapter, "share_usage_of_entitlement") == 228


def test_a_user_with_no_entitlement_has_no_ratio(reading):
    rows = [("/a", "alice", 0, 0, 0.5), ("/b", "bob", 7, 1, 0.5)]
    adapter = reading({SHARES: share_mon(("/", "", 1, 1, 1), *rows)})

    assert "alice" in refusal(adapter, "share_usage_of_entitlement", "user=alice")
    assert value(adapter, "share_usage_of_entitlement", "user=bob") == 50


def test_an_unknown_name_is_answered_with_those_that_exist(reading):
    adapter = reading(HEALTHY)

    assert "alice" in refusal(adapter, "share_usage", "user=dave")
    assert "all.q" in refusal(adapter, "queue_usage", "queue=long.q")


@pytest.mark.parametrize("keys", [{}, {"directory": "dumps", "run": True}], ids=["none", "two"])
def test_a_source_takes_its_dumps_from_one_place(new_adapter, keys):
    result = new_adapter(config(**keys)).get("queue_usage")

    assert result.returncode == 2
    assert "directory" in result.stderr


def test_yarn_and_grid_engine_side_by_side(folder, new_adapter):
    yarn = {"name": "hadoop", "type": "yarn", "replay": str(REPOSITORY / "examples/yarn/saved")}
    adapter = new_adapter({"sources": [yarn, *config(directory=folder)["sources"]]})

    ambiguous = get(adapter, "queue_usage")
    assert ambiguous.returncode != 0
    assert all(name in ambiguous.stderr for name in ["source", "grid", "hadoop"])
    assert value(adapter, "queue_usage", "source=grid") == 38
    assert value(adapter, "queue_usage", "source=hadoop") == 100
    # Only one of them has each of these.
    assert value(adapter, "queue_usage", "queue=all.q") == 38
    assert value(adapter, "queue_pending_slots") == 2
    assert value(adapter, "queue_preempted_containers") == 4
    assert value(adapter, "share_usage") == 75
