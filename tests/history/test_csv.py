"""CSV as people save it reads like a clean file, and what cannot be read is named with its line."""

import re

import pytest

from harness.history import GUARANTEE, HOUR, MONDAY, period

CLEAN = """\
time,metric,value,queue
2025-01-13T00:00:00Z,queue_usage,12.5,root.a
2025-01-13T01:00:00Z,queue_usage,80,root.a
2025-01-13T02:00:00Z,queue_usage,7.25,root.a
"""
START = MONDAY + 7 * 24 * HOUR
LINES = CLEAN.splitlines()


def with_times(spell):
    return re.sub(r"2025-01-13T0(\d):00:00Z", lambda match: spell(int(match[1])), CLEAN)


def with_fields(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in LINES)


SEMICOLONS = re.sub(r"(\d)\.(\d)", r"\1,\2", CLEAN.replace(",", ";"))
SAVED = {
    "semicolons and decimal commas": SEMICOLONS,
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Queue usage, January\nExported from the cluster\n\n" + CLEAN,
    "letter case": CLEAN.replace(LINES[0], "Time,METRIC,Value,Queue").replace("_usage", "_Usage"),
    "column order": with_fields(reversed),
    "quotes": with_fields(lambda fields: (f'"{field}"' for field in fields)),
    "padding": with_fields(lambda fields: (f" {field} " for field in fields)),
    "empty last column": with_fields(lambda fields: [*fields, ""]),
    "percent signs": CLEAN.replace(",root", "%,root"),
    "epoch seconds": with_times(lambda hour: f"{START + hour * HOUR}"),
    "epoch milliseconds": with_times(lambda hour: f"{START + hour * HOUR}000"),
    "offsets": with_times(lambda hour: f"2025-01-13T0{hour + 5}:30:00.000+05:30"),
    "no offset or seconds": with_times(lambda hour: f"2025-01-13 0{hour}:00"),
    "newest first": "\n".join([LINES[0], *reversed(LINES[1:])]),
    "all at once": "\ufeffUsage;;;\r\n" + SEMICOLONS.replace(";r", " %;r").replace("\n", "\r\n"),
}


@pytest.fixture
def clean(history):
    return history.sibling("clean").load(CLEAN).export()


def test_the_clean_file(history):
    history.load(CLEAN)

    row = history.row("root.a", *period(START, 3 * HOUR), "--step", "1h", metric="queue_usage")
    assert [point["value"] for point in row["series"]] == [13, 80, 7]
    assert [float(sample["value"]) for sample in history.samples()] == [12.5, 80, 7.25]


@pytest.mark.parametrize("form", SAVED)
def test_reads_like_the_clean_file(history, clean, form):
    assert SAVED[form] != CLEAN
    assert history.load(SAVED[form]).export() == clean


@pytest.mark.parametrize(
    ("spelling", "flags"),
    [
        ("2025-01-13 0{}:00:00", []),
        ("13.01.2025 0{}:00", ["--date-order", "dmy"]),
        ("1/13/2025 {}:00", ["--date-order", "mdy"]),
    ],
)
def test_local_times_take_the_time_zone_and_date_order_given(history, clean, spelling, flags):
    text = with_times(lambda hour: spelling.format(hour + 1))

    assert history.load(text, "--timezone", "Europe/Berlin", *flags).export() == clean


def test_an_ambiguous_date_is_refused_with_its_line_and_the_flag(history):
    message = history.load_refusal("Title\n" + with_times(lambda hour: f"01/02/2025 0{hour}:00"))

    assert names_line(message, 3)
    assert "01/02/2025" in message and "--date-order" in message


def test_a_time_that_the_clocks_skipped_is_refused(history):
    text = with_times(lambda hour: f"2025-03-30 0{hour + 1}:30")

    message = history.load_refusal(text, "--timezone", "Europe/Berlin")

    assert names_line(message, 3) and "2025-03-30 02:30" in message


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("2025-01-13T03:00:00Z,queue_usage,lots,root.a", "lots"),
        ("2025-01-13T03:00:00Z,queue_usage,-5,root.a", "-5"),
        ("2025-01-13T03:00:00Z,queue_usage,250,root.a", "250"),
        ("2025-01-13T03:00:00Z,queue_usage,inf,root.a", "inf"),
        ("2025-01-13T03:00:00Z,queue_usag,5,root.a", "queue_usag"),
        ("2025-02-30T03:00:00Z,queue_usage,5,root.a", "2025-02-30"),
        ("teatime,queue_usage,5,root.a", "teatime"),
        (",queue_usage,5,root.a", "time"),
        ("2025-01-13T03:00:00Z,queue_usage,5,", "queue"),
        ("2025-01-13T02:00:00Z,queue_usage,5,root.a", "line 4"),
        ("2025-01-13T03:00:00Z,queue_usage,5,5,root.a", "5"),
        ('2025-01-13T03:00:00Z,queue_usage,5,"root.a', "quot"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(history, row, words):
    message = history.load_refusal(f"{CLEAN}\n{row}\n".replace("\n", "\r\n"))

    assert names_line(message, 6), message
    assert words in message


@pytest.mark.parametrize(
    ("delimiter", "amount"), [(",", '"204,800"'), (";", "204.800"), ("\t", "204,800")]
)
def test_a_mark_that_may_stand_for_thousands_is_refused(history, delimiter, amount):
    rows = [LINES[0].split(","), [str(START), "queue_pending_mb", amount, "root.a"]]

    message = history.load_refusal("\n".join(map(delimiter.join, rows)))

    assert names_line(message, 2) and "ambiguous" in message


def table(delimiter, metric, *values):
    rows = [[str(START + hour * HOUR), metric, it, "root.a"] for hour, it in enumerate(values)]
    return "\n".join(map(delimiter.join, [LINES[0].split(","), *rows]))


@pytest.mark.parametrize("delimiter", ["\t", ";"])
@pytest.mark.parametrize("others", [["80%"], ["12.5%", "12,5%"]], ids=["whole", "both marks"])
def test_a_percentage_that_may_be_over_1000_is_ambiguous_too(history, delimiter, others):
    message = history.load_refusal(table(delimiter, GUARANTEE, "1,240%", *others))

    assert names_line(message, 2) and '"1,240" is ambiguous' in message


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,240%", "12.5%"], [1240, 12.5]),
        (["1,240%", "12,5%"], [1.24, 12.5]),
        (["1.240%", "12,5%"], [1240, 12.5]),
        (["0,125", "1,240"], [0.125, 1.24]),
        (["1,240", "2,000.5"], [1240, 2000.5]),
        (["1.240", "1.000.000"], [1240, 1_000_000]),
    ],
)
def test_other_rows_settle_what_a_mark_stands_for(history, cells, values):
    assert history.load(table("\t", GUARANTEE, *cells)).values() == values


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize(
    "space", " \u00a0\u202f\u2009", ids=["plain", "no-break", "narrow", "thin"]
)
def test_a_space_stands_between_thousands(history, delimiter, space):
    # Beside a space, the other mark can only be a decimal one.
    cells = ["1 240", "12 000 000", "204 800,500" if delimiter == ";" else "204 800.500"]

    history.load(table(delimiter, "queue_pending_mb", *cells).replace(" ", space))

    assert history.values() == [1240, 12_000_000, 204_800.5]


@pytest.mark.parametrize("cell", ["12 40", "1 2400", "1240 000", "0 240", "1,5 000"])
def test_a_space_elsewhere_in_a_number_is_refused(history, cell):
    message = history.load_refusal(table(";", "queue_pending_mb", cell))

    assert names_line(message, 2) and f'"{cell}"' in message


@pytest.mark.parametrize("word", ["", "NaN", "nan", "NAN", "null", "NULL", "N/A", "#N/A"])
def test_a_word_for_no_value_is_a_gap(history, word):
    history.load(table(",", "queue_usage", "10", word, "30"))

    row = history.row("root.a", *period(START, 3 * HOUR), "--step", "1h", metric="queue_usage")
    assert [point["value"] for point in row["series"]] == [10, None, 30]


def test_a_cohort_is_imported_apart_from_a_queue_of_its_name(history):
    history.load(
        "time,seconds,metric,value,queue,cohort\n"
        f"{START},60,queue_usage,40,ml,\n"
        f"{START},60,queue_usage,70,,ml\n"
    )

    found = {(row["queue"], row["cohort"]): row["value"] for row in history.samples()}
    assert found == {("ml", ""): "40", ("", "ml"): "70"}
    assert history.sibling("copy").load(history.export()).export() == history.export()


def with_column(name, cell):
    return "\n".join([f"{LINES[0]},{name}", *(f"{line},{cell}" for line in LINES[1:])]) + "\n"


@pytest.mark.parametrize("name", ["instance", "job", "__name__", "comment"])
def test_an_unknown_column_is_passed_over_with_a_note(history, clean, name):
    notes = history.load_notes(with_column(name, "rm:8088"))

    assert history.export() == clean
    assert f"passed over: {name}" in notes


def test_rows_that_only_an_unknown_column_tells_apart_are_refused(history):
    other = "2025-01-13T01:00:00Z,queue_usage,5,root.a,west"

    message = history.load_refusal(with_column("cluster", "east") + other)

    assert names_line(message, 5) and names_line(message, 3) and "cluster" in message


@pytest.mark.parametrize(("name", "meant"), [("sorce", "source"), ("partitions", "partition")])
def test_a_column_that_is_nearly_a_label_is_refused(history, name, meant):
    message = history.load_refusal(with_column(name, "east"))

    assert f'"{name}"' in message and f"nearest is {meant}" in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no header"),
        (CLEAN.replace("value", "amount"), "value"),
        (CLEAN.replace(",queue\n", ",qeue\n"), "qeue"),
        ("\n".join(LINES[1:]), "time"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("root.a", "root.bücher").encode("latin-1"), "UTF-8"),
    ],
    ids=["empty", "no value column", "unknown column", "no header", "UTF-16", "Latin-1"],
)
def test_a_file_that_is_not_such_a_table_says_what_it_lacks(history, content, words):
    assert words in history.load_refusal(content)


def names_line(message, number):
    return re.search(rf"(input:|line ){number}\b", message)
