"""Fixtures. Nothing here needs Kubernetes or Hadoop."""

import pytest

from harness.history import History
from harness.simulating import Simulator
from harness.yarn import SavedCluster
from tests.e2e.conftest import _built_adapter, new_adapter  # noqa: F401


@pytest.fixture
def history(tmp_path):
    """It has no config, and no file until something is imported."""
    return History(tmp_path / "history.db")


@pytest.fixture
def simulate(tmp_path):
    return Simulator(tmp_path)


@pytest.fixture
def yarn(tmp_path):
    return SavedCluster(tmp_path / "replies")


@pytest.fixture
def adapter(new_adapter, yarn, history):  # noqa: F811
    """Not yet started. It reads `yarn` and writes `history`, whose commands now use its config."""
    created = new_adapter(yarn.config(history.path))
    history.config = created.config
    return created
