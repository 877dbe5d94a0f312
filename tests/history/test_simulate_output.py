"""The table, CSV and page of `simulate` say what its JSON says, and names in them stay text."""

import re

import pytest

from harness.history import read_csv
from harness.simulating import hpa, scaled_object, steps
from pages import Page, page_table, text_table

LOAD = steps((120, 180), (60, 390), (120, 180))
FLAGS = ["--targets", "30,50,90", "--max-overload", "0.5%", "--price", 2]


@pytest.fixture
def answer(simulate):
    return simulate.json(hpa(target=90), LOAD, *FLAGS)


def shown(simulate, form, manifest=None, load=LOAD):
    return simulate.output(manifest or hpa(target=90), load, *FLAGS, "-o", form)


def on_one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("form", "read"), [("table", text_table), ("html", page_table)])
def test_the_table_has_each_target_and_the_two_yardsticks(simulate, answer, form, read):
    rows = [{key.upper(): cell for key, cell in row.items()} for row in read(shown(simulate, form))]

    assert [row["TARGET"] for row in rows] == ["30", "50", "90", "fixed", "ideal"]
    for row, result in zip(rows, [*answer["results"], answer["fixed"]], strict=False):
        assert float(row["REPLICA-HOURS"]) == pytest.approx(result["replica_hours"], abs=0.051)
        assert (float(row["COST"]), row["OVERLOAD"]) == (result["cost"], f"{result['overload']:g}%")
    assert [row["NOTE"] for row in rows[1:3]] == ["recommended", "present, overloaded"]


def test_the_table_and_the_page_end_with_the_advice_and_the_yaml(simulate, answer):
    ending = on_one_line(answer["advice"] + " " + answer["yaml"])

    assert answer["advice"].startswith("Set the target to 50")
    assert on_one_line(shown(simulate, "table")).endswith(ending)
    assert on_one_line(Page(shown(simulate, "html")).text).endswith(ending)


def test_csv_has_a_row_for_each_target_and_the_words_go_elsewhere(simulate, answer):
    done = simulate.run(hpa(target=90), LOAD, *FLAGS, "-o", "csv")

    rows = read_csv(done.stdout)
    assert [row.pop("recommended") for row in rows] == ["false", "true", "false"]
    for row, result in zip(rows, answer["results"], strict=True):
        del result["scalings"]
        assert {key: float(cell) for key, cell in row.items()} == result
    assert answer["advice"] in on_one_line(done.stderr)


def test_the_page_has_its_charts_and_needs_no_other_file_and_no_script(simulate):
    html = shown(simulate, "html")

    page = Page(html)
    for title in ["Target 50", "Target 90", "Load", "Replicas", "Overload", "Cost against"]:
        assert title in page.text
    assert "svg" in page.tags and not {"script", "link", "img", "iframe"} & set(page.tags)
    assert not re.search(r"@import|url\((?!#)|(src|href)=\"(?!#)", html)


def test_a_load_of_nothing_has_a_page_of_real_numbers(simulate):
    assert not re.search(r"\b(nan|inf)\b", shown(simulate, "html", load=steps((60, 0))))


def with_name(name):
    """The name reaches the output by the trigger's YAML, and by a note on the load's columns."""
    manifest = scaled_object()
    manifest["spec"]["triggers"][0]["metadata"]["remark"] = name
    header, *rows = LOAD.splitlines()
    quoted = name.replace('"', '""')
    return manifest, "\n".join([f'{header},"{quoted}"', *(f"{row},1" for row in rows)])


def test_names_stay_text_in_html(simulate):
    name = "</pre><script>alert(1)</script>&amp;{{name}}"

    page, plain = (Page(shown(simulate, "html", *with_name(each))) for each in [name, "plain"])

    assert (page.tags, page.attributes) == (plain.tags, plain.attributes)
    assert page.text.count(name) == 2


def test_names_stay_text_in_a_terminal(simulate):
    table = shown(simulate, "table", *with_name("red\x1b[31m\x1b]0;title\x07\x9b2J\u202e"))

    assert "red" in table
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", table)


def test_no_name_reaches_the_csv(simulate):
    assert shown(simulate, "csv", *with_name("=1+1")) == shown(simulate, "csv", *with_name("plain"))
