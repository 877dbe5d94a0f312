"""examples/hpa, under the adapter's own doctor and the real API server."""

import json
import re

import pytest
import yaml

from rig import REPOSITORY
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run
from stage import docs
from stage.render import output

FOLDER = REPOSITORY / "examples/hpa"
EXAMPLES = sorted(FOLDER.iterdir())


def findings(*files):
    command = [BINARY, "check", "-o", "json", *(part for file in files for part in ["-f", file])]
    return json.loads(output(run(command, {"GCE_METADATA_HOST": dead_address()})))["findings"]


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_each_has_no_finding_and_is_in_the_guide(file):
    assert findings(file) == []
    assert f"(../examples/hpa/{file.name})" in docs.HPA_GUIDE


def test_together_they_have_no_finding():
    assert findings(*EXAMPLES) == []


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_each_can_be_used_twice_in_a_namespace(file, tmp_path):
    text = file.read_text()
    name = yaml.safe_load(text)["metadata"]["name"]
    twice = tmp_path / "twice.yaml"
    # With AverageValue, even a pool's request cannot be shared.
    text = re.sub(r"type: Value\n( +)value:", r"type: AverageValue\n\1averageValue:", text)
    twice.write_text(f"{text}---\n{text.replace(name, 'second')}")
    assert findings(twice) == []


def test_the_api_server_accepts_them(cluster):
    created = cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-f", FOLDER)
    assert len(output(created).splitlines()) == len(EXAMPLES)
