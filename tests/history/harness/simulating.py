"""Manifests and loads for `usage-adapter simulate`, and a way to run it on them."""

import json

import yaml

from harness.history import MINUTE, MONDAY
from rig import manifests
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run

WORKLOAD = manifests.workload("llama", 1)
DUTY_CYCLE = "gpu_duty_cycle"


def hpa(target_type="AverageValue", **options):
    """Its target is 50, unless `options` say otherwise."""
    manifest = manifests.hpa(
        WORKLOAD, target_type, **{"metric": DUTY_CYCLE, "maxReplicas": 40} | options
    )
    manifest["metadata"]["namespace"] = "chat"
    return manifest


def trigger(metric=DUTY_CYCLE, target=50, **metadata):
    metadata |= {"metric": metric, "target": str(target)}
    metadata["scalerAddress"] = "usage-adapter.usage-adapter.svc:9090"
    reference = {"kind": "ClusterTriggerAuthentication", "name": "usage-adapter"}
    return {"type": "external", "metadata": metadata, "authenticationRef": reference}


def scaled_object(*triggers, **spec):
    defaults = {"scaleTargetRef": {"name": "llama"}, "minReplicaCount": 1, "maxReplicaCount": 40}
    spec = defaults | {"triggers": list(triggers or [trigger()])} | spec
    manifest = manifests.manifest("keda.sh/v1alpha1", "ScaledObject", "llama", spec=spec)
    manifest["metadata"]["namespace"] = "chat"
    return manifest


def steps(*stretches):
    """A load file. Each stretch is (minutes, load), and follows the one before it."""
    lines, time = ["time,load"], MONDAY
    for minutes, load in [*stretches, (0, 0)]:
        lines.append(f"{time},{load}")
        time += minutes * MINUTE
    return "\n".join(lines) + "\n"


def path(result):
    return [scaling["replicas"] for scaling in result["scalings"]]


class Simulator:
    """A manifest is a mapping, a list of them, or text. A load is text, or None for no file."""

    def __init__(self, directory):
        self.directory = directory

    def file(self, name, content):
        if not isinstance(content, str):
            content = yaml.safe_dump_all(content if isinstance(content, list) else [content])
        (self.directory / name).write_text(content)
        return self.directory / name

    def run(self, manifest, load, *flags, stdin=""):
        command = [BINARY.absolute(), "simulate", "-f", self.file("hpa.yaml", manifest), *flags]
        if load is not None:
            command += ["--load", self.file("load.csv", load)]
        return run(command, {"TZ": "UTC", "GCE_METADATA_HOST": dead_address()}, stdin=stdin)

    def output(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "-o", "json"))

    def result(self, *arguments, target=50):
        """The one result, for a manifest whose own target is `target`."""
        [result] = self.json(*arguments, "--targets", target)["results"]
        return result

    def refusal(self, *arguments, code=2):
        done = self.run(*arguments)
        assert (done.returncode, done.stdout) == (code, ""), done
        return done.stderr
