"""The forms that a scrape may take, and those that show it to be incomplete."""

import time

import pytest

from rig.asking import items, refusal, value, values_by, warnings
from rig.exporter import GPU_UTIL, OPENMETRICS, dcgm_source, gpu_labels, gpu_rows, row
from rig.kube_api import parse_time
from rig.metrics import NODE_DUTY_CYCLE
from rig.waiting import at_least, wait_for

PAGE = (
    f'# HELP {GPU_UTIL} GPU utilization (in %), with a \\n, a "quote and a {{.\n'
    f"# TYPE {GPU_UTIL} gauge\n"
    + row(GPU_UTIL, 20, gpu_labels("GPU-a", "first"))
    + row(GPU_UTIL, 65, gpu_labels("GPU-b", "second"))
)
BOTH = {"first": "20", "second": "65"}
LAST_ROW, GZIP_TRAILER = len(PAGE.splitlines(keepends=True)[-1]), 8  # Bytes.
CUT_GZIP = {"gzip": True, "lost_bytes": LAST_ROW + GZIP_TRAILER}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(PAGE, id="plain"),
        pytest.param(PAGE.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(PAGE.replace("\n", "\n\n"), id="blank lines"),
        pytest.param(PAGE.replace('",', '" , ').replace("} ", " }\t "), id="spaces"),
        pytest.param(PAGE.replace('"}', '",}'), id="trailing commas"),
        pytest.param(PAGE.replace(" 20\n", " 2e+01\n").replace(" 65\n", " +65.0\n"), id="floats"),
        pytest.param(f'up 1\n{GPU_UTIL}_total{{UUID="GPU-c"}} 7\n{PAGE}', id="other metrics"),
    ],
)
def test_spellings_of_one_page(scraping, page):
    assert values_by(scraping(page), "pod") == BOTH


def test_escapes_in_label_values(scraping):
    model = 'A "100" \\ {x="y"},\n# é'
    adapter = scraping(gpu_rows("GPU-a", 40, "pod", modelName=model))

    assert values_by(adapter, "model") == {model: "40"}


@pytest.mark.parametrize("chunked", [False, True], ids=["with a length", "chunked"])
def test_gzip_is_asked_for_and_read(scraping, exporter, chunked):
    exporter.gzip, exporter.chunked = True, chunked

    assert values_by(scraping(PAGE), "pod") == BOTH
    assert "gzip" in exporter.requests[0].headers["Accept-Encoding"]


@pytest.mark.parametrize("openmetrics", [False, True], ids=["milliseconds", "OpenMetrics seconds"])
def test_a_rows_timestamp_is_its_age(scraping, exporter, openmetrics):
    now = int(time.time())
    rows = [
        row(GPU_UTIL, f"40 {at}.25" if openmetrics else f"40 {at}250", gpu_labels(pod, pod))
        for pod, at in {"fresh": now - 100, "stale": now - 700, "future": now + 700}.items()
    ]
    if openmetrics:
        exporter.content_type = OPENMETRICS
        rows.append("# EOF\n")

    [item] = items(scraping(*rows, maxAge="10m"), selector="by=pod")

    assert item["metricLabels"]["pod"] == "fresh"
    assert int(parse_time(item["timestamp"])) == now - 100


@pytest.mark.parametrize("end", ["# EOF\n", "# EOF"])
def test_openmetrics(scraping, exporter, end):
    exporter.content_type = OPENMETRICS
    others = '# TYPE waits counter\n# UNIT waits seconds\nwaits_total 3 # {trace_id="a"} 0.5\n'

    assert values_by(scraping(others, PAGE, end), "pod") == BOTH


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param({"page": PAGE[:-2]}, id="inside a value"),
        pytest.param({"page": PAGE[:-12]}, id="inside a label"),
        pytest.param({"lost_bytes": 2, "declares_length": False}, id="connection closed"),
        pytest.param({"lost_bytes": LAST_ROW}, id="between rows"),
        pytest.param({"lost_bytes": LAST_ROW, "chunked": True}, id="between chunks"),
        pytest.param(CUT_GZIP | {"chunked": True}, id="between gzipped chunks"),
        pytest.param(CUT_GZIP | {"reframed": True}, id="gzip with a right length"),
        pytest.param(CUT_GZIP | {"reframed": True, "chunked": True}, id="gzip with a last chunk"),
        pytest.param(CUT_GZIP | {"declares_length": False}, id="gzip with no length"),
        pytest.param({"content_type": OPENMETRICS}, id="no EOF"),
        pytest.param({"page": "<html>\n<p>Sign in</p>\n</html>\n"}, id="not a scrape"),
        pytest.param({"status": 500}, id="status 500"),
    ],
)
def test_a_cut_off_scrape_is_an_error_and_not_a_smaller_fleet(scraping, exporter, fault):
    adapter = scraping(PAGE)
    vars(exporter).update(fault)

    assert exporter.address in refusal(adapter)


def test_an_unframed_page_that_shrinks_counts_once_the_next_confirms_it(scraping, exporter):
    adapter = scraping(PAGE, interval="1s")
    exporter.declares_length = False
    adapter.start()
    wait_for(lambda: adapter.read().values)
    replies = []

    def shorter_page():
        replies.append(adapter.read(selector="pod=first"))  # It shows the scrape before this one.
        return row(GPU_UTIL, 90, gpu_labels("GPU-a", "first"))

    exporter.page = shorter_page
    wait_for(lambda: len(replies), at_least(3))
    exporter.page = PAGE

    _, doubted, confirmed = replies[:3]
    assert (doubted.values, exporter.address in warnings(doubted)) == (["20"], True)
    assert (confirmed.values, warnings(confirmed)) == (["90"], "")


def test_a_saved_scrape(new_adapter, tmp_path):
    (tmp_path / "saved.prom").write_text(PAGE)
    adapter = new_adapter({"sources": [dcgm_source(replay=str(tmp_path / "saved.prom"))]})

    assert values_by(adapter, "pod") == BOTH
    assert value(adapter, NODE_DUTY_CYCLE) == "43"

    (tmp_path / "saved.prom").write_text(PAGE[:-2])  # Its 65 would read as 6.
    assert "saved.prom" in refusal(adapter)
