"""`report hpas`: what each HPA did, and when it was in trouble."""

import pytest

from harness.history import DAY, HOUR, MINUTE, MONDAY, epoch, period, read_csv, write_csv
from pages import charts, page_table, text_table

SIX_HOURS = period(MONDAY, 6 * HOUR)
DUTY_CYCLE = "gpu_duty_cycle"
NO_ROOM = "2 pods unschedulable"


def series(metric, stretches, **labels):
    """Each stretch is (minutes, value), and follows the one before it. A value of None is a gap."""
    rows, time = [], MONDAY
    for minutes, value in stretches:
        if value is not None:
            cells = value if isinstance(value, dict) else {"value": value}
            rows.append(
                {"time": time, "seconds": minutes * MINUTE, "metric": metric} | labels | cells
            )
        time += minutes * MINUTE
    return rows


def state(name, why=""):
    return {"value": 1, "hpa_state": name, "hpa_why": why}


def hpa(name, namespace="chat", kind="Deployment", metric=DUTY_CYCLE, **figures):
    """Each of `figures` is the stretches of the metric hpa_NAME."""
    names = {"namespace": namespace, "hpa": name, "workload": f"{kind}/{name}-server"}
    rows = []
    for figure, stretches in figures.items():
        of_metric = {} if figure in ["replicas", "ready_replicas"] else {"hpa_metric": metric}
        rows += series(f"hpa_{figure}", stretches, **names, **of_metric)
    return rows


@pytest.fixture
def night(history):
    """At 03:00 llama wanted six pods, and for half an hour it could get only four."""
    llama = hpa(
        "llama",
        replicas=[(120, 2), (60, 4), (60, 6), (120, 3)],
        ready_replicas=[(135, 2), (75, 4), (30, 6), (120, 3)],
        wanted_replicas=[(120, 2), (60, 4), (60, 6), (120, 3)],
        target=[(360, 60)],
        measured=[(120, 60), (15, 100), (45, 60), (15, 80), (15, 100), (150, 60)],
        load=[(120, 120), (15, 200), (45, 240), (15, 320), (15, 400), (30, 360), (120, 180)],
        state=[
            (120, state("ok")),
            (15, state("scaling")),
            (45, state("ok")),
            (30, state("starved", NO_ROOM)),
            (150, state("ok")),
        ],
    )
    calm = hpa("calm", replicas=[(360, 10)], state=[(360, state("ok"))])
    small = hpa("llama", "ads", "StatefulSet", replicas=[(180, 1)], state=[(180, state("ok"))])
    return history.load(write_csv(llama + calm + small))


def only_row(history, *flags):
    [row] = history.report("hpas", *flags)["rows"]
    return row


def llama(history, *flags):
    return only_row(history, "-l", "namespace=chat,hpa=llama", *flags)


def shown(history, form, *flags):
    return history.output("report", "hpas", *SIX_HOURS, "-o", form, *flags)


def spells(row):
    """The state of each, and its first and last minutes."""
    return [
        (spell["state"], *((epoch(spell[end]) - MONDAY) / MINUTE for end in ["from", "to"]))
        for spell in row["spells"]
    ]


def test_an_hpa_has_its_replica_hours_states_scale_events_and_spells(night):
    row = llama(night, *SIX_HOURS)

    assert spells(row) == [("starved", 180, 210)]
    [spell] = row.pop("spells")
    assert (spell["replicas"], spell["ready"], spell["measured"]) == (6, 4, 90)
    assert (spell["metric"], spell["why"]) == (DUTY_CYCLE, NO_ROOM)
    assert row == {
        "namespace": "chat",
        "hpa": "llama",
        "workload": "Deployment/llama-server",
        "replica_hours": 2 * 2 + 4 + 6 + 2 * 3,
        "min_replicas": 2,
        "max_replicas": 6,
        "scale_events": 3,
        "reversals": 1,
        "hours_ok": 5.25,
        "hours_scaling": 0.25,
        "hours_starved": 0.5,
        "hours_at_max": 0,
        "hours_blind": 0,
        "hours_refused": 0,
        "hours_in_trouble": 0.5,
        "coverage": 100,
    }


def test_a_period_takes_only_its_part(night):
    row = llama(night, *period(MONDAY + 195 * MINUTE, HOUR))

    assert (row["replica_hours"], row["scale_events"], row["reversals"]) == (5.25, 1, 0)
    assert spells(row) == [("starved", 195, 210)]
    assert row["spells"][0]["measured"] == 100


@pytest.mark.parametrize(
    ("counts", "events", "reversals"),
    [
        ([3, 3, 3], 0, 0),
        ([1, 2, 5, 9], 3, 0),
        ([2, 4, 2, 4, 2], 4, 3),
        ([5, 3, 3, 0, 1], 3, 1),
        ([2, None, 2], 0, 0),
    ],
)
def test_a_reversal_is_a_scale_event_against_the_one_before(history, counts, events, reversals):
    history.load(write_csv(hpa("web", replicas=[(60, count) for count in counts])))

    row = only_row(history, *SIX_HOURS)

    assert (row["scale_events"], row["reversals"]) == (events, reversals)
    assert row["replica_hours"] == sum(filter(None, counts))


def test_time_with_no_data_is_in_no_state_and_parts_two_spells(history):
    blind = [(60, state("blind")), (180, None), (120, state("blind"))]
    history.load(write_csv(hpa("web", replicas=[(60, 2), (180, None), (120, 2)], state=blind)))

    row = only_row(history, *SIX_HOURS)

    assert (row["replica_hours"], row["hours_blind"], row["coverage"]) == (6, 3, 50)
    assert spells(row) == [("blind", 0, 60), ("blind", 240, 360)]
    assert row["spells"][0]["measured"] is None


def test_a_spell_outlasts_midnight_and_a_change_of_reason(history):
    states = [(1380, state("ok")), (90, state("starved", NO_ROOM)), (30, state("starved", "crash"))]
    history.load(write_csv(hpa("web", replicas=[(1500, 4)], state=states)))

    row = only_row(history, *period(MONDAY, 2 * DAY))

    assert spells(row) == [("starved", 1380, 1500)]
    assert (row["spells"][0]["why"], row["scale_events"]) == (NO_ROOM, 0)


def test_an_hpa_is_in_the_worst_state_of_its_metrics(history):
    duty = [(120, state("at-max")), (240, state("ok"))]
    requests = [(60, state("ok")), (120, state("refused")), (60, state("scaling"))]
    rows = hpa("web", replicas=[(360, 2)], state=duty)
    history.load(write_csv(rows + hpa("web", metric="inference_requests", state=requests)))

    row = only_row(history, *SIX_HOURS)

    names = ["at_max", "refused", "scaling", "ok", "in_trouble"]
    assert [row[f"hours_{name}"] for name in names] == [1, 2, 1, 2, 3]
    assert spells(row) == [("at-max", 0, 120), ("refused", 60, 180)]
    assert [spell["metric"] for spell in row["spells"]] == [DUTY_CYCLE, "inference_requests"]


def test_each_step_has_the_means_of_its_time(night):
    flags = [*period(MONDAY + 3 * HOUR, 4 * HOUR), "--step", "1h"]
    names = ["replicas", "ready", "wanted", "target", "measured", "load"]
    expected = [[6, 5, 6, 60, 75, 360], *[[3, 3, 3, 60, 60, 180]] * 2, [None] * 6]

    steps = llama(night, *flags)["series"]

    assert [[step[name] for name in names] for step in steps] == expected
    assert [epoch(step["time"]) for step in steps] == [MONDAY + n * HOUR for n in range(3, 7)]
    text = night.output("report", "hpas", *flags, "-l", "deployment=llama-server", "-o", "csv")
    cells = [[step[name] for name in names] for step in read_csv(text)]
    assert [[int(cell) if cell else None for cell in step] for step in cells] == expected


def test_steps_give_the_replicas_of_an_hpa_that_has_no_other_figure(history):
    history.load(write_csv(hpa("web", replicas=[(180, 2), (180, 5)])))

    steps = only_row(history, *SIX_HOURS, "--step", "3h")["series"]

    assert [step["replicas"] for step in steps] == [2, 5]


@pytest.fixture
def only_replicas(history):
    """As another monitoring system exports them: no workload, state or length."""
    rows = [
        {"time": MONDAY + hour * HOUR, "metric": "hpa_replicas", "value": count}
        | {"namespace": "chat", "hpa": "llama"}
        for hour, count in enumerate([2, 6, 3])
    ]
    return history.load(write_csv(rows))


def test_an_import_of_only_replicas_is_reported_in_every_format(only_replicas):
    row = only_row(only_replicas, *SIX_HOURS)

    names = ["replica_hours", "min_replicas", "max_replicas", "scale_events", "reversals"]
    assert [row[name] for name in names] == [11, 2, 6, 2, 1]
    assert (row["coverage"], row["spells"]) == (50, [])
    [cells] = read_csv(shown(only_replicas, "csv"))
    assert [float(cells[name]) for name in names] == [11, 2, 6, 2, 1]
    page = shown(only_replicas, "html")
    for [cells] in [text_table(shown(only_replicas, "table")), page_table(page)]:
        assert (cells["REPLICA-HOURS"], cells["REPLICAS"]) == ("11.0", "2-6")
    [chart] = charts(page)
    assert [chart.at("behind", hour / 6) for hour in [0.51, 1.51, 2.51, 3.51]] == [2, 6, 3, None]


def test_an_hpa_with_no_recorded_state_is_not_said_to_be_free_of_trouble(only_replicas):
    row = only_row(only_replicas, *SIX_HOURS)

    assert {value for name, value in row.items() if name.startswith("hours_")} == {None}
    [cells] = text_table(shown(only_replicas, "table"))
    assert (cells["TROUBLE"], cells["OK"]) == ("-", "-")


def test_the_table_and_csv_say_what_json_says(night):
    flags = ["-l", "namespace=chat,hpa=llama"]

    table = shown(night, "table", *flags)

    [row] = text_table(table)
    names = ["REPLICA-HOURS", "REPLICAS", "SCALE EVENTS", "REVERSALS", "TROUBLE", "SCALING"]
    assert [row[name] for name in names] == ["20.0", "2-6", "3", "1", "30m", "15m"]
    assert f"03:00-03:30 starved at 4, measured 90: {NO_ROOM}" in table
    assert "12:00-12:30 starved" in shown(night, "table", "--timezone", "Asia/Tokyo")
    figures = llama(night, *SIX_HOURS)
    del figures["spells"]
    assert read_csv(shown(night, "csv", *flags)) == [{k: str(v) for k, v in figures.items()}]


def test_the_page_puts_trouble_first_and_charts_it(night):
    page = shown(night, "html")

    rows = page_table(page)
    assert list(rows[0].items())[:3] == [
        ("NAMESPACE / HPA", "chat / llama"),
        ("TROUBLE", "30m"),
        ("REPLICA-HOURS", "20.0"),
    ]
    assert f"03:00-03:30 starved at 4, measured 90: {NO_ROOM}" in page
    counts, metric, *_ = charts(page)
    calm, starved = 1.01 / 6, 3.4 / 6
    needed = round(400 / 60, 1)  # Its load over its target.
    assert [counts.at(layer, starved) for layer in ["values", "behind", "line"]] == [4, 6, needed]
    assert (counts.is_marked(calm), counts.is_marked(starved)) == (False, True)
    assert [metric.at(layer, starved) for layer in ["values", "line"]] == [100, 60]


@pytest.mark.parametrize(
    ("flags", "hours"),
    [
        ([], [3, 60, 20]),
        (["-l", "hpa=llama"], [3, 20]),
        (["-l", "namespace!=ads"], [60, 20]),
        (["-l", "deployment=llama-server"], [20]),
        (["-l", "statefulset=llama-server"], [3]),
        (["--top", "2"], [20, 60]),
    ],
)
def test_selectors_pick_hpas_and_top_takes_trouble_before_size(night, flags, hours):
    rows = night.report("hpas", *SIX_HOURS, *flags)["rows"]

    assert [row["replica_hours"] for row in rows] == hours


def test_an_export_comes_back_as_the_same_report(night):
    copy = night.sibling("copy").load(night.export())

    flags = [*SIX_HOURS, "--step", "1h"]
    assert copy.report("hpas", *flags) == night.report("hpas", *flags)


def test_a_report_that_cannot_be_given_says_why(night):
    for flags, code, words in [
        (period(MONDAY - 9 * DAY, DAY), 1, "2025-01-06"),
        ([*SIX_HOURS, "-l", "hpa=lama"], 1, "calm, llama"),
        ([*SIX_HOURS, "-l", "pod=a"], 2, "namespace, hpa"),
        ([*SIX_HOURS, "--step", "0s"], 2, "--step"),
        ([*SIX_HOURS, "--price", "2"], 2, "--price"),
    ]:
        assert words in night.refusal("report", "hpas", *flags, code=code)
    queues = night.sibling("queues").load(write_csv(series("queue_usage", [(60, 1)], queue="root")))
    assert "no HPA" in queues.refusal("report", "hpas", *SIX_HOURS)
