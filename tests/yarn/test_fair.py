"""The Fair Scheduler: a parent's maximum binds its children, and vCores always count."""

import pytest

from hadoop.asking import config, get_values, get_with_warnings
from hadoop.release import OLDEST
from hadoop.resource_manager import GB, ResourceManager, Size
from hadoop.settings import FAIR
from rig.waiting import stays

# The policy is the default, `fair`, which orders applications by memory alone.
ALLOCATIONS = """\
<allocations>
  <queueMaxAMShareDefault>-1.0</queueMaxAMShareDefault>
  <queue name="team">
    <maxResources>18432 mb, 10 vcores</maxResources>
    <queue name="etl"/>
    <queue name="adhoc"><maxResources>92160 mb, 4 vcores</maxResources></queue>
  </queue>
</allocations>
"""


@pytest.fixture(scope="module")
def fair_manager(release, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fair")
    file = directory / "allocations.xml"
    file.write_text(ALLOCATIONS)
    settings = FAIR | {"yarn.scheduler.fair.allocation.file": file}
    with ResourceManager(release, directory, settings) as running:
        running.add_nodes(labelled=False)
        yield running


@pytest.fixture
def manager(fair_manager):
    yield fair_manager
    fair_manager.finish_all()


@pytest.fixture
def adapter(manager, new_adapter):
    return new_adapter(config(manager.url))


def fill(manager, queue, size, fitting):
    """Asks for more containers than fit, and sees that YARN grants no more."""
    granted = fitting + (manager.version == OLDEST)  # It stops only once past the maximum.
    application = manager.submit(queue, fitting + 3, size, granted=granted)
    stays(lambda: manager.application(application)["runningContainers"], granted, seconds=0.7)
    return granted


def test_a_queue_that_its_parent_stops_is_full(manager, adapter):
    granted = fill(manager, "root.team.etl", Size(6 * GB, 1), fitting=3)

    assert get_with_warnings(adapter, "queue_usage", "queue=etl") == ("100", "")
    assert get_values(adapter, "queue_usage_of_partition", "queue=etl") == [str(10 * granted)]
    # Fair's own count of applications agrees with the list.
    assert get_with_warnings(adapter, "queue_preempted_containers") == ("0", "")


def test_a_queue_that_its_own_vcores_stop_is_full(manager, adapter):
    granted = fill(manager, "root.team.adhoc", Size(2 * GB, 1), fitting=4)

    assert get_with_warnings(adapter, "queue_usage", "queue=adhoc") == ("100", "")
    of_parents_memory = str(round(100 * 2 * granted / 18))
    assert get_values(adapter, "queue_usage", "queue=adhoc,resource=memory") == [of_parents_memory]
