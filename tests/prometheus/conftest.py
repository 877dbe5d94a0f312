"""Every test here needs Debian's prometheus package."""

import shutil

import pytest

from tests.e2e.conftest import (  # noqa: F401
    _built_adapter,
    cluster,
    control_plane_programs,
    monitoring,
    new_adapter,
)


@pytest.fixture(scope="session", autouse=True)
def _prometheus_programs():
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        pytest.skip("prometheus or promtool is not on PATH: scripts/test.sh --all installs them")
