"""One fleet gives the same answers from every source. tests/prometheus adds Prometheus."""

from contextlib import ExitStack

import pytest

from gpus import fleet
from gpus.fleet import ANSWERS, FLEET, NODES, VERSIONS, answers
from rig.asking import source_counter
from rig.exporter import Exporter, dcgm_source
from rig.waiting import at_least, equals, wait_for


@pytest.fixture
def version():
    """Tests that are parametrized by it override this."""
    return "4.8.2"


@pytest.fixture
def dcgm(version):
    with ExitStack() as stack:
        exporters = [stack.enter_context(Exporter(fleet.page(node, version))) for node in NODES]
        yield dcgm_source(*exporters, interval="1s")


@pytest.fixture
def gke(monitoring):
    return monitoring.config(maxAge="5m")["sources"][0]


@pytest.fixture
def expect_the_answers_from(new_adapter):
    def serve_and_compare(*sources):
        adapter = new_adapter({"sources": list(sources)}).start()
        for name in [source["name"] for source in sources]:
            wait_for(lambda name=name: source_counter(adapter, "series", name), at_least(1))
        wait_for(lambda: answers(adapter), equals(ANSWERS))

    return serve_and_compare


def test_gkes_own_metrics(expect_the_answers_from, monitoring, gke):
    fleet.hold_gke_metrics(monitoring.project)

    expect_the_answers_from(gke)


@pytest.mark.parametrize("version", VERSIONS)
def test_managed_dcgm(expect_the_answers_from, monitoring, gke, version):
    fleet.hold_managed_dcgm(monitoring.project, version=version)

    expect_the_answers_from(gke)


@pytest.mark.parametrize("version", VERSIONS)
def test_dcgm_exporter(expect_the_answers_from, dcgm):
    expect_the_answers_from(dcgm)


def test_gpus_that_several_sources_report_count_once(
    expect_the_answers_from, monitoring, gke, dcgm
):
    """Only some are reported again, so that counting those twice would move each mean."""
    fleet.hold_gke_metrics(monitoring.project, FLEET[1::3])
    fleet.hold_managed_dcgm(monitoring.project, FLEET[4:])
    again = dcgm | {"name": "again", "urls": dcgm["urls"][1:2]}

    expect_the_answers_from(gke, dcgm, again)


def test_the_fresher_source_wins(expect_the_answers_from, monitoring, gke, dcgm):
    earlier = [gpu._replace(duty_cycle=77, memory=77) for gpu in FLEET]
    fleet.hold_gke_metrics(monitoring.project, earlier, age=120)

    expect_the_answers_from(gke, dcgm)


def test_sources_complete_each_other(expect_the_answers_from, monitoring, gke, dcgm):
    fleet.hold_gke_metrics(monitoring.project, FLEET[3:5])
    fleet.hold_managed_dcgm(monitoring.project, FLEET[5:])

    expect_the_answers_from(gke, dcgm | {"urls": dcgm["urls"][:1]})
