"""Running `check`, and reading its findings."""

import json

OLD_MANIFEST = """\
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata:
  name: inference
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: inference
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metricName: kubernetes.io|container|accelerator|duty_cycle
        targetAverageValue: 50
"""


class Report:
    """One run of `check -o json`. It asserts what must hold for every run."""

    def __init__(self, adapter, *arguments, stdin=""):
        result = adapter.run("check", *arguments, "-o", "json", stdin=stdin)
        assert result.returncode in (0, 1), result.stderr
        self.text = result.stdout
        body = json.loads(self.text)
        self.findings, self.notes = body["findings"], body["notes"]
        self.ids = sorted(finding["id"] for finding in self.findings)

        for finding in self.findings:
            assert all(finding[part] for part in ["subject", "problem", "effect", "fix"]), finding
        has_error = any(finding["severity"] == "error" for finding in self.findings)
        assert result.returncode == int(has_error), self

    def __repr__(self):
        return self.text

    def only(self, finding_id):
        """The one finding, which must be of this kind."""
        assert self.ids == [finding_id], self
        return self.findings[0]


def wording(finding):
    return " ".join(finding[part] for part in ["subject", "problem", "effect", "fix"])
