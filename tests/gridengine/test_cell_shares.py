"""Shares and totals after real jobs, against the cell's own tools."""

from collections import Counter

import pytest

from grid.asking import Report, config, get, labelled, value, values_by
from grid.cell import USERS
from grid.dumps import SHARES, web_server
from grid.site import PROJECT
from rig.waiting import wait_for


def percent(fractions):
    """Rounding, and a little more: the shares of an idle cell still move in the fourth place."""
    return pytest.approx({name: 100 * each for name, each in fractions.items()}, abs=0.6)


def by_user(rows, column):
    totals = Counter()
    for row in rows:
        if row["user_name"]:
            totals[row["user_name"]] += float(row[column])
    return totals


@pytest.fixture(params=["directory", "url", "run"])
def ask(request, used_site, new_adapter, tmp_path):
    """Gives a metric's values by a label, through each kind of source."""
    dumps = used_site.dump(tmp_path / "dumps")
    with web_server(dumps) as server:
        places = {"directory": dumps, "url": f"http://{server.address}/dumps", "run": True}
        adapter = new_adapter(config(**{request.param: places[request.param]}, timeout="60s"))

        def on_the_submit_host(metric, label):
            command = ["get", metric, "-l", f"by={label}", "-o", "json"]
            return labelled(used_site.adapter(*command, "--config", adapter.config), label)

        def from_dumps(metric, label):
            return values_by(adapter, metric, label)

        yield on_the_submit_host if request.param == "run" else from_dumps


def test_live_shares_match_sge_share_mon(used_site, ask):
    rows = used_site.share_rows()
    usage, entitlement = by_user(rows, "actual_share"), by_user(rows, "total%")
    (of_project,) = (
        float(row["actual_share"]) for row in rows if row["node_name"] == f"/{PROJECT}"
    )
    assert min(usage[user] for user in USERS) > 0.02

    assert ask("share_usage", "user") == percent(usage)
    assert ask("share_entitlement", "user") == {"alice": 19, "bob": 19, "carol": 61}
    assert ask("share_usage_of_entitlement", "user") == pytest.approx(
        {user: 100 * usage[user] / entitlement[user] for user in USERS}, abs=1
    )
    assert ask("share_usage", "project")[PROJECT] == pytest.approx(100 * of_project, abs=0.6)
    assert ask("share_entitlement", "project")[PROJECT] == 67
    assert ask("queue_usage", "queue") == {"all.q": 0, "gpu.q": 0}


def test_a_server_gives_the_same_shares(used_site, new_adapter, tmp_path):
    adapter = new_adapter(config(directory=used_site.dump(tmp_path / "dumps"))).start()

    served = wait_for(lambda: adapter.read("share_usage", "by=user").values_by("user"))

    assert {user: int(share) for user, share in served.items()} == percent(
        by_user(used_site.share_rows(), "actual_share")
    )


FIELDS = "actual_share,total%,project_name,user_name,node_name"
LAYOUTS = [
    [],
    ["-h"],
    ["-n"],
    ["-h", "-n"],
    ["-x"],
    ["-t"],
    ["-t", "-n"],
    ["-t", "-h", "-d", ","],
    ["-h", "-f", FIELDS],
    ["-n", "-f", FIELDS],
    ["-d", ","],
    ["-d", ":"],
    ["-d", " "],
    ["-n", "-d", "||"],
    ["-s", "%20s"],
    ["-h", "-d", ",", "-s", '"%s"'],
    ["-n", "-s", '"%s"'],
    ["-h", "-c", "2", "-i", "1"],
]
# Nothing in these says where a row or a column ends, or what it holds.
AMBIGUOUS_LAYOUTS = [
    ["-f", FIELDS],
    ["-t", "-d", ":"],
    ["-t", "-d", " "],
    ["-l", ";"],
    ["-h", "-l", ";"],
    ["-n", "-l", ";"],
    ["-h", "-r", "END"],
]


@pytest.mark.parametrize("options", LAYOUTS, ids=" ".join)
def test_every_layout_gives_the_same_shares(used_site, reading, options):
    adapter = reading({SHARES: used_site.share_mon("-u", *options)})
    rows = used_site.share_rows()

    assert values_by(adapter, "share_usage", "user") == percent(by_user(rows, "actual_share"))
    assert value(adapter, "share_entitlement", f"project={PROJECT}") == 67


@pytest.mark.parametrize("options", AMBIGUOUS_LAYOUTS, ids=" ".join)
def test_an_ambiguous_layout_is_never_misread(used_site, reading, options):
    result = get(reading({SHARES: used_site.share_mon("-u", *options)}), "share_usage", "by=user")

    if result.returncode == 0:
        assert labelled(result, "user") == percent(by_user(used_site.share_rows(), "actual_share"))
    else:
        assert result.returncode == 1
        assert SHARES in result.stderr


@pytest.mark.parametrize(("option", "label"), [("-o", "user"), ("-P", "project")])
def test_raw_totals_match_qacct(used_site, option, label):
    header, _, *lines = used_site.run("qacct", option).splitlines()
    table = {
        line.split()[0]: dict(zip(header.split(), line.split(), strict=True)) for line in lines
    }

    settings = ["--half-life", "1h", "--weights", "cpu=1"]
    report = Report("--accounting", used_site.accounting, *settings, "-l", f"by={label}")

    assert report["skipped_lines"] == 0
    for ours, theirs in [("cpu", "CPU"), ("mem", "MEMORY"), ("io", "IO"), ("raw_usage", "CPU")]:
        expected = {name: float(row[theirs]) for name, row in table.items()}
        assert report.column(ours, by=label) == pytest.approx(expected, abs=0.0011)
