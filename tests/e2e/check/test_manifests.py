"""The example HPAs pass `check -f`. Its rules are tested in tests/check."""

import pytest

from check.report import Report
from rig import REPOSITORY

EXAMPLES = [
    file.relative_to(REPOSITORY)
    for file in sorted((REPOSITORY / "examples").rglob("*.yaml"))
    if "kind: HorizontalPodAutoscaler" in file.read_text()
]


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_example_passes(program, example):
    config = (REPOSITORY / example).with_name("config.yaml")
    needs_config = "name: custom_" in (REPOSITORY / example).read_text()
    flags = ["--config", config] if needs_config else []

    assert Report(program, "-f", REPOSITORY / example, *flags).ids == []
