"""Which resources count, in answers and in the history: saved replies show YARN's calculator."""

import pytest

from harness.yarn import DOMINANT, GB, MEMORY_ONLY, wait_until_served
from rig.asking import value
from rig.waiting import equals, wait_for


def resources(gigabytes, vcores):
    return {"memory": gigabytes * GB, "vCores": vcores}


@pytest.mark.parametrize(
    ("calculator", "expected"), [(MEMORY_ONLY, 12), (DOMINANT, 40)], ids=["memory only", "dominant"]
)
def test_serve_records_what_it_answers(yarn, adapter, history, calculator, expected):
    yarn.describe("a", resourcesUsed=resources(12, 40), **calculator)

    wait_until_served(adapter.start(), expected)

    wait_for(lambda: history.row("root.a", metric="queue_usage")["peak"], equals(expected))


def test_a_limit_that_is_a_share_of_a_maximum_with_few_vcores_proves_nothing(yarn, adapter):
    """Hadoop 3.5.0 gives such limits under the dominant calculator, with absolute resources."""
    for queue in yarn.capacities:
        yarn.describe(
            queue,
            effectiveMinResource=resources(30, 8),
            effectiveMaxResource=resources(100, 10),
            AMResourceLimit=resources(10, 1),
        )
    yarn.describe("a", resourcesUsed=resources(5, 10), absoluteUsedCapacity=10)

    assert value(adapter, "queue_usage", "queue=a") == "100"


def test_nor_does_a_limit_that_was_rounded_up_to_one_container(yarn, adapter):
    yarn.resize(gigabytes=8, vcores=16)
    for queue in yarn.capacities:  # A tenth of each maximum is <0.4 GB, 0.8 vCores>.
        yarn.describe(queue, absoluteMaxCapacity=50, AMResourceLimit=resources(1, 1))
    yarn.describe("a", resourcesUsed=resources(2, 8), absoluteUsedCapacity=50)

    assert value(adapter, "queue_usage", "queue=a") == "100"
