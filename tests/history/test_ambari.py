"""Replies saved from Ambari Metrics, constructed here from its API's specification."""

import json

import pytest

from harness.history import DAY, HOUR, MINUTE, MONDAY, evenly, period, queue_csv
from harness.yarn import DOMINANT, GB, MEMORY_ONLY

HOURLY = [*period(MONDAY, 3 * HOUR), "--step", "1h"]


def figure(queue, name, values, step=HOUR, early=1):
    """Each point is stamped `early` seconds before its period ends."""
    points = evenly(values, start=MONDAY + step - early, step=step)
    return {
        "metricname": f"yarn.QueueMetrics.Queue={queue}.{name}",
        "appid": "resourcemanager",
        "hostname": "rm1",
        "starttime": MONDAY * 1000,
        "timestamp": MONDAY * 1000,
        "metrics": {str(time * 1000): value for time, value in points},
    }


def of_all_hosts(name, gigabytes):
    """What a request that names no host gives for root.a."""
    series = figure("root.a", name, [amount * GB for amount in gigabytes])
    del series["hostname"]
    return series


def reply(*figures):
    return json.dumps({"metrics": figures}, indent=1)


MEMORY = figure("root.a", "AllocatedMB", [15.0 * GB, 45.0 * GB, 3.0 * GB])
SUM = of_all_hosts("AllocatedMB._sum", [15, 45, 3])


def hourly(history, **options):
    return [point["value"] for point in history.row("root.a", *HOURLY, **options)["series"]]


@pytest.mark.usefixtures("adapter")
class TestWithAYarnSource:
    def test_amounts_are_divided_by_todays_capacities_and_marked(self, history):
        history.load(reply(MEMORY))

        assert hourly(history) == [50, 150, 10]
        assert hourly(history, metric="queue_usage_of_partition") == [15, 45, 3]
        row = history.row("root.a", *HOURLY)
        assert (row["source"], row["estimated"], row["hours_over_100"]) == ("hadoop", True, 1)

    @pytest.mark.parametrize(
        ("calculator", "expected"),
        [(DOMINANT, [80, 150, 20]), (MEMORY_ONLY, [50, 150, 10]), ({}, [80, 150, 20])],
        ids=["dominant", "memory only", "unknown"],
    )
    def test_vcores_count_unless_the_idle_cluster_shows_that_it_ignores_them(
        self, yarn, history, calculator, expected
    ):
        yarn.describe("b", **calculator)

        history.load(reply(MEMORY, figure("root.a", "AllocatedVCores", [24, 3, 6])))

        assert hourly(history) == expected

    @pytest.mark.parametrize(
        ("step", "early"),
        [(5 * MINUTE, 1), (HOUR, 1), (DAY, 1), (HOUR, 2 * MINUTE), (HOUR, HOUR)],
        ids=["five minutes", "hours", "days", "at the last input", "not downsampled"],
    )
    def test_a_point_stands_for_the_period_that_it_was_stamped_in(self, history, step, early):
        history.load(reply(figure("root.a", "AllocatedMB", [3 * GB, 45 * GB, 6 * GB], step, early)))

        row = history.row("root.a", *period(MONDAY - step, 5 * step), "--step", f"{step}s")

        assert [point["value"] for point in row["series"]] == [None, 10, 150, 20, None]

    def test_the_sum_gives_the_mean_and_the_maximum_the_peak(self, history):
        history.load(reply(SUM, of_all_hosts("AllocatedMB._max", [21, 57, 3])))

        assert hourly(history) == [50, 150, 10]
        row = history.row("root.a", *HOURLY)
        assert (row["mean"], row["peak"]) == (70, 190)

    def test_peaks_alone_are_refused(self, history):
        assert "._sum" in history.load_refusal(reply(of_all_hosts("AllocatedMB._max", [1, 2, 3])))

    def test_with_one_resource_manager_a_mean_needs_no_host(self, history):
        history.load(reply(of_all_hosts("AllocatedMB", [15, 45, 3])))

        assert hourly(history) == [50, 150, 10]

    def test_a_standbys_zeros_do_not_count(self, history):
        zeros = {str(int(time) - 7000): 0 for time in MEMORY["metrics"]}

        history.load(reply(MEMORY | {"hostname": "rm0", "metrics": zeros}, MEMORY))

        assert hourly(history) == [50, 150, 10]

    def test_other_queue_metrics_are_kept(self, history):
        history.load(reply(MEMORY, figure("root.a", "PendingMB", [0, 2048, 512])))

        assert hourly(history, metric="queue_pending_mb") == [0, 2048, 512]

    def test_an_amount_joins_the_row_that_serve_records(self, history):
        measured = evenly([4096] * 60, start=MONDAY + HOUR)
        labels = {"source": "hadoop", "partition": "default"}
        history.load(queue_csv(measured, metric="queue_pending_mb", **labels))

        history.load(reply(figure("root.a", "PendingMB", [0, 2048, 512])))

        assert hourly(history, metric="queue_pending_mb") == [0, 4096, 512]

    def test_a_queue_that_is_gone_is_named(self, history):
        file = history.file_of(reply(MEMORY, figure("root.old.etl", "AllocatedMB", [1, 2, 3])))

        result = history.run("history", "import", file)

        assert result.returncode == 0 and "root.old.etl" in result.stderr
        assert hourly(history) == [50, 150, 10]

    def test_importing_twice_changes_nothing(self, history):
        once = history.load(reply(MEMORY)).export()

        assert history.load("\ufeff" + reply(MEMORY).replace("\n", "\r\n")).export() == once

    def test_a_measurement_wins_even_over_replace(self, history):
        measured = evenly([77] * 60, start=MONDAY + HOUR)
        history.load(queue_csv(measured, source="hadoop", partition="default"))

        history.load(reply(MEMORY), "--replace")

        assert hourly(history) == [50, 77, 10]

    @pytest.mark.parametrize(
        ("text", "words"),
        [(reply(), "QueueMetrics"), (reply(MEMORY)[:-20], "line"), ('{"apps": null}', "Ambari")],
        ids=["no figures", "cut short", "another reply"],
    )
    def test_a_reply_of_no_use_is_refused(self, history, text, words):
        assert words in history.load_refusal(text)


class TestWithAStandby:
    @pytest.fixture
    def urls(self, yarn):
        with yarn.over_http() as active, yarn.over_http("STANDBY") as standby:
            yield ["--url", f"http://{standby.address}", "--url", f"http://{active.address}"]

    @pytest.mark.parametrize("name", ["AllocatedMB", "AllocatedMB._avg"])
    def test_a_mean_over_both_is_refused(self, history, urls, name):
        message = history.load_refusal(reply(of_all_hosts(name, [7.5, 22.5, 1.5])), *urls)

        assert "standby" in message and "._sum" in message
        assert not history.path.exists()

    @pytest.mark.parametrize(
        "figures",
        [[SUM], [MEMORY], [of_all_hosts("AllocatedMB", [7.5, 22.5, 1.5]), SUM]],
        ids=["a sum", "one host's mean", "a sum beside the mean"],
    )
    def test_the_active_ones_figure_is_taken(self, history, urls, figures):
        history.load(reply(*figures), *urls)

        assert hourly(history) == [50, 150, 10]


def test_without_a_yarn_source_it_says_that_one_is_needed(history):
    result = history.run("history", "import", history.file_of(reply(MEMORY)))

    assert result.returncode != 0 and "yarn" in result.stderr
