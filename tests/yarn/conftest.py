"""Fixtures. A test that asks for `release`, even indirectly, runs once for each Hadoop version."""

import functools

import pytest

from hadoop.release import VERSIONS, Release, why_missing
from hadoop.resource_manager import ResourceManager
from hadoop.settings import ACLS, MEMORY_ONLY
from tests.e2e.conftest import (  # noqa: F401
    _built_adapter,
    cluster,
    control_plane_programs,
    install,
    namespace,
    new_adapter,
)


@pytest.fixture(scope="session")
def release_of(tmp_path_factory):
    @functools.cache
    def build(version):
        if reason := why_missing(version):
            pytest.skip(reason)
        return Release(version, tmp_path_factory.mktemp("driver"))

    return build


@pytest.fixture(scope="session", params=VERSIONS)
def release(request, release_of):
    return release_of(request.param)


@pytest.fixture(scope="session")
def shared_manager(release, tmp_path_factory):
    with ResourceManager(release, tmp_path_factory.mktemp("manager")) as running:
        running.add_nodes()
        yield running


@pytest.fixture
def manager(shared_manager):
    """YARN-6152's cluster, idle and with preemption off."""
    yield shared_manager
    shared_manager.finish_all()


@pytest.fixture(scope="session")
def memory_only_manager(release, tmp_path_factory):
    """It has YARN's default calculator and no labels. Its ACLs are on."""
    directory = tmp_path_factory.mktemp("memory-only")
    with ResourceManager(release, directory, MEMORY_ONLY | ACLS) as running:
        running.add_nodes(labelled=False)
        yield running
