"""helm with no cluster, as Argo CD and Flux run it."""

import functools
import json
import tempfile
from pathlib import Path

import yaml

from rig.processes import run
from stage import CHART, IMAGE, NAME


def helm(*arguments, values=None):
    """Returns the `CompletedProcess`. The image is set unless `values` has its own."""
    with tempfile.TemporaryDirectory() as home:
        file = Path(home) / "values.json"
        file.write_text(json.dumps({"image": {"repository": IMAGE}, **(values or {})}))
        return run(["helm", *arguments, "--values", file], {"HOME": home})


@functools.cache
def is_helm_3():
    return output(run(["helm", "version", "--short"])).startswith("v3.")


def template(values=None, *flags, release=NAME):
    return helm("template", release, CHART, "--namespace", NAME, *flags, values=values)


def render(values=None, *flags, release=NAME):
    return Objects(output(template(values, *flags, release=release)))


def refusal(values=None, *flags):
    result = template(values, *flags)
    assert result.returncode != 0, "helm accepted it"
    return result.stderr


def output(result):
    """What a command printed, which must have succeeded."""
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Objects(list):
    def __init__(self, text):
        super().__init__(filter(None, yaml.safe_load_all(text)))

    def all(self, kind):
        return [each for each in self if each["kind"] == kind]

    def one(self, kind):
        (found,) = self.all(kind)
        return found

    @property
    def pod(self):
        return self.one("Deployment")["spec"]["template"]

    @property
    def container(self):
        return self.pod["spec"]["containers"][0]

    @property
    def config(self):
        return self.one("ConfigMap")["data"]["config.yaml"]
