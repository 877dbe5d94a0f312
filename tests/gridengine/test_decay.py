"""The arithmetic of `report shares`: decay, windows and weights."""

import math

import pytest

from grid.asking import Report, config, rfc3339, run_report
from grid.dumps import SETTINGS, scheduler_settings, write_dumps
from grid.records import DAY, NOW, WEEK, Job, write_accounting


@pytest.fixture
def file(tmp_path):
    return tmp_path / "accounting"


@pytest.mark.parametrize(("weeks", "left"), [(1, 500), (2, 250), (3, 125), (4, 62.5)])
def test_usage_halves_with_each_half_life(file, weeks, left):
    write_accounting(file, Job(cpu=1000, end=NOW))

    report = Report.of(file, at=NOW + weeks * WEEK, half_life="7d")

    assert report.column("raw_usage") == {"alice": 1000}
    assert report.column("decayed_usage") == pytest.approx({"alice": left})


def test_a_half_life_of_zero_means_no_decay(file):
    write_accounting(file, Job(cpu=1000, end=NOW - 400 * DAY, seconds=DAY))

    report = Report.of(file, at=NOW, half_life="0")

    assert report.column("decayed_usage") == pytest.approx({"alice": 1000})


def test_shares_are_of_decayed_usage_and_a_selector_leaves_them_alone(file):
    write_accounting(file, Job("alice", end=NOW - 2 * WEEK), Job("bob", end=NOW - 1))

    everyone = Report.of(file, at=NOW, half_life="7d")
    one = Report.of(file, at=NOW, half_life="7d", options=["-l", "user=alice"])

    assert everyone.column("share") == {"alice": 20, "bob": 80}
    assert one.column("share") == {"alice": 20}


def test_top_gives_the_most_decayed_usage_first_and_leaves_shares_alone(file):
    old = Job("alice", cpu=800, end=NOW - 3 * WEEK)
    write_accounting(file, old, Job("bob", cpu=300, end=NOW - 1), Job("eve", cpu=600, end=NOW - 1))

    report = Report.of(file, at=NOW, half_life="7d", options=["--top", "2"])

    assert list(report.column("share").items()) == [("eve", 60), ("bob", 30)]
    assert "2 of 3" in report.notes


def test_a_job_is_spread_over_its_run(file):
    write_accounting(file, Job(cpu=400, end=NOW - DAY // 2, seconds=4 * DAY))

    (row,) = Report.of(file, at=NOW, half_life="1d", options=["--last", "3d"])["rows"]

    def left(oldest, newest):
        """Of 100 a day, between two ages in days."""
        return 100 / math.log(2) * (2**-newest - 2**-oldest)

    assert [(window["from"], window["to"]) for window in row["windows"]] == [
        (rfc3339(NOW - age * DAY), rfc3339(NOW - (age - 1) * DAY)) for age in [3, 2, 1]
    ]
    assert [window["usage"] for window in row["windows"]] == pytest.approx([100, 100, 50])
    assert [window["decayed_usage"] for window in row["windows"]] == pytest.approx(
        [left(3, 2), left(2, 1), left(1, 0.5)], abs=0.001
    )
    assert row["earlier"] == pytest.approx({"usage": 150, "decayed_usage": left(4.5, 3)}, abs=0.001)
    assert row["decayed_usage"] == pytest.approx(left(4.5, 0.5), abs=0.001)


def test_usage_after_the_reports_time_does_not_count(file):
    write_accounting(file, Job(end=NOW + 3 * DAY, seconds=4 * DAY), Job(end=NOW + DAY))

    assert Report.of(file, at=NOW).column("raw_usage") == pytest.approx({"alice": 25})


def test_windows_count_on_from_a_given_start(file):
    write_accounting(file, Job(cpu=1000, end=NOW, seconds=10 * DAY))

    options = ["--from", rfc3339(NOW - 10 * DAY), "--step", "1w"]
    (row,) = Report.of(file, at=NOW, options=options)["rows"]

    assert [window["usage"] for window in row["windows"]] == pytest.approx([700, 300])


def test_a_job_of_many_half_lives_overflows_nothing(file):
    write_accounting(file, Job(cpu=2400 * 3600, end=NOW, seconds=100 * DAY))

    report = Report.of(file, at=NOW, half_life="1h")

    assert report.column("decayed_usage") == pytest.approx({"alice": 3600 / math.log(2)})


@pytest.mark.parametrize(
    ("weights", "shown", "usage", "qmon_shows_thirds"),
    [
        ("cpu=1,mem=1,io=0", {"cpu": 50, "mem": 50, "io": 0}, 55, True),
        ("cpu=0.5,mem=0.5,io=0", {"cpu": 50, "mem": 50, "io": 0}, 55, False),
        ("cpu=0.1,io=0.3", {"cpu": 25, "mem": 0, "io": 75}, 25.75, True),
        ("cpu=1,gpu=3", {"cpu": 25, "mem": 0, "io": 0, "gpu": 75}, 25, None),
    ],
)
def test_weights_are_divided_by_their_sum(file, weights, shown, usage, qmon_shows_thirds):
    write_accounting(file, Job(cpu=100, mem=10, io=1))

    report = Report.of(file, at=NOW, weights=weights)

    assert report["weights"] == shown
    assert report.column("raw_usage") == pytest.approx({"alice": usage})
    assert qmon_shows_thirds in (None, "qmon" in report.notes)


@pytest.fixture
def of_cell(file, new_adapter, tmp_path):
    """Reports on a week-old job, with the settings of a cell."""
    write_accounting(file, Job(cpu=1000, mem=200, end=NOW - WEEK))

    def report(settings, *options):
        dumps = write_dumps(tmp_path / "dumps", {SETTINGS: settings})
        adapter = new_adapter(config(directory=dumps, accounting=[str(file)]))
        report = Report("--config", adapter.config, "--at", rfc3339(NOW), *options)
        return report.column("decayed_usage")["alice"]

    return report


def test_the_cells_settings_are_the_defaults(of_cell):
    assert of_cell(scheduler_settings()) == pytest.approx(500)
    assert of_cell(scheduler_settings(halftime=0)) == pytest.approx(1000)
    assert of_cell(scheduler_settings(), "--half-life", "84h") == pytest.approx(250)
    assert of_cell(scheduler_settings(), "--weights", "mem=1") == pytest.approx(100)


def test_halflife_decay_list_holds_unless_a_half_life_is_given(of_cell):
    settings = scheduler_settings(weights="cpu=1,mem=1", decay_list=f"mem={WEEK // 2 // 60}")

    assert of_cell(settings) == pytest.approx((500 + 50) / 2)
    assert of_cell(settings, "--half-life", "7d") == pytest.approx((500 + 100) / 2)


def test_without_the_cells_settings_both_are_asked_for(file):
    result = run_report("--accounting", write_accounting(file, Job()))

    assert result.returncode == 2
    assert "--half-life" in result.stderr
    assert "--weights" in result.stderr


@pytest.mark.parametrize(
    ("flag", "text"),
    [("--half-life", "soon"), ("--weights", "cpu"), ("--weights", "cpu=x"), ("--step", "0s")],
)
def test_a_bad_setting_is_named(file, flag, text):
    settings = {"--half-life": "7d", "--weights": "cpu=1"} | {flag: text}

    arguments = [word for pair in settings.items() for word in pair]
    result = run_report("--accounting", write_accounting(file, Job()), *arguments)

    assert result.returncode == 2
    assert flag in result.stderr
