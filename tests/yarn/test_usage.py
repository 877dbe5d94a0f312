"""The three percentages, against containers that a real ResourceManager has granted."""

import pytest

from hadoop import scenarios
from hadoop.asking import config, get_values, get_with_warnings, wait_for_poll
from hadoop.release import OLDEST
from hadoop.resource_manager import GB, PATHS, Size
from hadoop.settings import LABEL

PERCENTAGES = ["queue_usage", "queue_usage_of_partition", "queue_usage_of_guarantee"]


def percentages(adapter, selector):
    return [value for metric in PERCENTAGES for value in adapter.read(metric, selector).values]


class TestYarn6152:
    @pytest.fixture(scope="class")
    def manager(self, shared_manager):
        scenarios.yarn_6152(shared_manager)
        yield shared_manager
        shared_manager.finish_all()

    @pytest.fixture
    def adapter(self, manager, new_adapter):
        return new_adapter(config(manager.url))

    def test_root_reads_100_even_where_yarn_says_33(self, manager, adapter):
        root = manager.get(PATHS["scheduler"]).json["scheduler"]["schedulerInfo"]

        assert round(root["usedCapacity"], 1) == (33.3 if manager.version == OLDEST else 100)
        assert get_with_warnings(adapter, "queue_usage") == ("100", "")

    def test_one_resource_can_be_asked_for(self, adapter):
        assert get_values(adapter, "queue_usage", "resource=memory") == ["33"]
        assert get_values(adapter, "queue_usage", "resource=vcores") == ["100"]

    def test_a_source_can_count_memory_alone(self, manager, new_adapter):
        adapter = new_adapter(config(manager.url, resources="memory"))

        assert get_values(adapter, "queue_usage") == ["33"]

    def test_each_partition_is_measured_against_its_own_nodes(self, adapter):
        wait_for_poll(adapter.start())

        dominant = adapter.read("queue_usage", "by=partition")
        memory = adapter.read("queue_usage", "by=partition,resource=memory")

        assert dominant.values_by("partition") == {"default": "100", LABEL: "40"}
        assert memory.values_by("partition") == {"default": "33", LABEL: "20"}

    def test_each_queue_is_measured_against_its_maximum_partition_and_guarantee(self, adapter):
        wait_for_poll(adapter.start())

        assert percentages(adapter, "queue=a,partition=default") == ["38", "30", "100"]
        assert percentages(adapter, "queue=root.b,partition=default") == ["50", "50", "100"]
        assert percentages(adapter, "queue=c,partition=default") == ["20", "20", "100"]

    def test_a_queues_use_of_a_label_is_given_only_where_yarn_publishes_it(self, manager, adapter):
        wait_for_poll(adapter.start())
        selector = f"queue=b,partition={LABEL}"

        if manager.version == OLDEST:
            assert LABEL in adapter.read("queue_usage", selector).refusal(404)
            unnamed = adapter.read("queue_usage", "queue=b")
            assert unnamed.values == ["50"]
            assert LABEL in unnamed.headers.get("Warning", "")
        else:
            assert percentages(adapter, selector) == ["40", "40", "80"]


def test_usage_follows_the_containers_held(manager, new_adapter):
    adapter = new_adapter(config(manager.url)).start()

    def usage():
        wait_for_poll(adapter)
        return adapter.read("queue_usage", "queue=b").values

    assert usage() == ["0"]
    heavy_on_memory = manager.submit("b", 2, Size(18 * GB, 1))
    assert usage() == ["40"]
    manager.submit("b", 3, Size(1 * GB, 2))
    assert usage() == ["80"]  # Now vCores dominate.
    manager.finish(heavy_on_memory)
    assert usage() == ["60"]


def test_a_borrowing_queue_passes_its_guarantee_but_not_its_maximum(manager, new_adapter):
    scenarios.borrowing(manager)
    adapter = new_adapter(config(manager.url)).start()
    wait_for_poll(adapter)

    assert percentages(adapter, "queue=a") == ["100", "80", "267"]
