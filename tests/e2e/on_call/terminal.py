"""A laptop that has kubectl, usage-adapter and a kubeconfig, but no config of the adapter's."""

import json
import re
import shlex

from check.report import Report

COLUMNS = [
    "NAME",
    "METRIC",
    "MEASURED",
    "TARGET",
    "READY",
    "WANTED",
    "MAX",
    "STATE",
    "SINCE",
    "WHY",
]

# A command inside a sentence ends at punctuation, or at the word that takes the sentence up again.
COMMAND = re.compile(
    r"\b(?:kubectl|usage-adapter(?= (?:check|explain|get)\b)) .*?"
    r"(?=[.,;:)]?(?:$|`)|[.,;:)] | \(| (?:and|or|to|for|gives|has|lists|says|shows|tells) )",
    re.MULTILINE,
)


class Terminal:
    def __init__(self, cluster, new_adapter, kubeconfig):
        self._cluster = cluster
        self._program = new_adapter({}, environment={"KUBECONFIG": kubeconfig})
        # A shared cache would remember which group had hpa_status in an earlier test.
        self._flags = ["--kubeconfig", kubeconfig, "--cache-dir", self._program.home / "cache"]

    def kubectl(self, *arguments):
        return self._cluster.kubectl(*self._flags, *arguments)

    def usage_adapter(self, *arguments):
        return self._program.run(*arguments)

    def table(self, *arguments):
        """The rows of `kubectl get hpa_status`, each by its columns' headings."""
        header, *lines = output(self.kubectl("get", "hpa_status", *arguments)).splitlines() or [""]
        headings = list(re.finditer(r"\S+", header))
        ends = [each.start() for each in headings[1:]] + [None]
        return [
            {
                each[0]: line[each.start() : end].strip()
                for each, end in zip(headings, ends, strict=True)
            }
            for line in lines
        ]

    def explained(self, hpa, namespace):
        """The one item of `explain -o json`."""
        result = self.usage_adapter("explain", hpa, "-n", namespace.name, "-o", "json")
        items = json.loads(output(result))["items"]
        assert len(items) == 1, items
        return items[0]

    def check(self, namespace, *flags):
        return Report(self._program, "-n", namespace.name, "--only", "hpas", *flags)

    def paste(self, advice):
        """Runs each command that `advice` suggests, and returns what each printed."""
        programs = {"kubectl": self.kubectl, "usage-adapter": self.usage_adapter}
        printed = {}
        for command in COMMAND.findall(advice):
            program, *arguments = shlex.split(command)
            printed[command] = output(programs[program](*arguments))
        return printed


def output(result):
    assert result.returncode == 0, f"{result.args[3:]}: {result.stderr}"
    return result.stdout
