"""Tables, CSV and HTML say what JSON says, and names in them stay text."""

import re

import pytest

from harness.history import (
    GUARANTEE,
    HOUR,
    MONDAY,
    evenly,
    period,
    read_csv,
    rows_of,
    write_csv,
)
from pages import Page, charts, page_table, text_table

KINDS = ["queues", "preemptions", "gpus", "hpas"]
SIX_HOURS = period(MONDAY, 6 * HOUR)


def load(history, name):
    usage = evenly([10, 130, "", 70, 20, 20], step=HOUR)
    duty = evenly([10, 30], step=HOUR)
    hpa = {"namespace": name, "hpa": name, "workload": f"Deployment/{name}"}
    trouble = {"hpa_metric": name, "hpa_state": "starved", "hpa_why": name}
    return history.load(
        write_csv(
            rows_of(usage, source=name, queue=name, partition=name)
            + rows_of(duty, "queue_preempted_containers", source=name, queue=name)
            + rows_of(duty, "gpu_duty_cycle", namespace=name, pod=name, gpu="0")
            + rows_of(duty, "hpa_replicas", **hpa)
            + rows_of(evenly([1, 1], step=HOUR), "hpa_state", **hpa, **trouble)
        )
    )


def shown(history, kind, form, *flags):
    return history.output("report", kind, *SIX_HOURS, "-o", form, *flags)


def test_the_table_has_the_figures_and_a_sparkline(history):
    table = shown(load(history, "root.a"), "queues", "table")

    [line] = [line for line in table.splitlines() if re.search("[▁-█]", line)]
    assert {"root.a", "50", "130"} <= set(line.replace("%", "").split())


def test_csv_has_a_row_for_each_queue_or_for_each_step(history):
    load(history, "root.a")

    [row] = read_csv(shown(history, "queues", "csv"))
    assert (row["queue"], row["metric"]) == ("root.a", GUARANTEE)
    assert (row["mean"], row["peak"], row["hours_over_100"]) == ("50", "130", "1")
    steps = read_csv(shown(history, "queues", "csv", "--step", "1h"))
    assert [step["value"] for step in steps] == ["10", "130", "", "70", "20", "20"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_needs_no_other_file_and_no_script(history, kind):
    html = shown(load(history, "root.a"), kind, "html")

    page = Page(html)
    assert "svg" in page.tags and "root.a" in page.text
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert not re.search(r"@import|url\((?!#)|(src|href)=\"(?!#)", html)


@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text_in_html(history, kind):
    name = "\"'></title></svg><script>alert(1)</script><b onclick=x>&amp;{{name}}"

    page = Page(shown(load(history, name), kind, "html"))

    plain = Page(shown(load(history.sibling("plain"), "plain"), kind, "html"))
    assert (page.tags, page.attributes) == (plain.tags, plain.attributes)
    assert name in page.text


@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text_in_a_terminal(history, kind):
    load(history, "red\x1b[31m\x1b]0;title\x07\x9b2J\u202e\nnext")

    table = shown(history, kind, "table")
    key = "hpa" if kind == "hpas" else "source"
    refusal = history.refusal("report", kind, *SIX_HOURS, "-l", f"{key}=other")

    plain = shown(load(history.sibling("plain"), "plain"), kind, "table")
    assert "red" in table and table.count("\n") == plain.count("\n")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", table + refusal)


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", '=A1&",x"'])
def test_names_stay_text_in_a_spreadsheet_and_come_back_from_it(history, name):
    load(history, name)

    for text in [history.export(), *(shown(history, kind, "csv") for kind in KINDS)]:
        cells = [cell for row in read_csv(text) for cell in row.values()]
        assert any(name in cell for cell in cells)
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    [row] = history.sibling("copy").load(history.export()).report("queues", *SIX_HOURS)["rows"]
    assert row["queue"] == name


def load_ranked(history, count):
    """In every report, a row matters more the higher the number in its name."""
    rows = []
    for number in range(1, count + 1):
        name, rising = f"n{number:02}", evenly([number] * 2, step=HOUR)
        rows += rows_of(rising, queue=f"root.{name}")
        totals = evenly([0, number], step=HOUR)
        rows += rows_of(totals, "queue_preempted_containers", queue=f"root.{name}")
        falling = evenly([100 - number] * 2, step=HOUR)
        rows += rows_of(falling, "gpu_duty_cycle", namespace="ml", pod=name, gpu="0")
        rows += rows_of(rising, "hpa_replicas", namespace="ml", hpa=name)
    return history.load(write_csv(rows))


def numbers_in(text):
    """Those of the rows that it names, in the order of their first mention."""
    return [*dict.fromkeys(map(int, re.findall(r"\bn(\d\d)\b", text)))]


@pytest.mark.parametrize("kind", KINDS)
def test_top_gives_the_rows_that_matter_most_in_every_format(history, kind):
    load_ranked(history, 4)

    for form in ["table", "csv", "json", "html"]:
        assert numbers_in(shown(history, kind, form, "--top", "2")) == [4, 3], form
    assert "2 of 4 rows" in shown(history, kind, "table", "--top", "2")
    assert numbers_in(shown(history, kind, "json", "--top", "9")) == [4, 3, 2, 1]
    for count in ["0", "-1", "1.5", "few"]:
        assert "--top" in history.refusal("report", kind, *SIX_HOURS, f"--top={count}", code=2)


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_charts_20_rows_and_says_how_many_it_leaves_out(history, kind):
    def charted(page):
        return numbers_in(" ".join(chart.title for chart in charts(page)))

    page = shown(load_ranked(history, 23), kind, "html")

    assert charted(page) == [*range(23, 3, -1)]
    assert "leave out 3" in page
    assert len(numbers_in(str(page_table(page)))) == 23
    everything = shown(history, kind, "html", "--top", "23")
    assert len(charted(everything)) == 23 and "leave out" not in everything


@pytest.mark.parametrize(
    ("kind", "flags", "columns"),
    [
        ("queues", [], ["MEAN", "PEAK", "HOURS >100"]),
        ("preemptions", [], ["CONTAINERS"]),
        ("gpus", [], ["IDLE GPU-HOURS", "MEAN"]),
        ("gpus", ["--price", "2"], ["IDLE COST", "IDLE GPU-HOURS"]),
        ("hpas", [], ["TROUBLE", "REPLICA-HOURS"]),
    ],
)
def test_on_a_page_the_answer_follows_the_name(history, kind, flags, columns):
    load(history, "root.a")

    row = page_table(shown(history, kind, "html", *flags))[0]

    assert list(row)[1 : 1 + len(columns)] == columns
    in_terminal = text_table(shown(history, kind, "table", *flags))[0]
    assert [row[name] for name in columns] == [in_terminal[name] for name in columns]
