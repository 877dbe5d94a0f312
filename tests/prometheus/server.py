"""A real Prometheus on loopback."""

from urllib.parse import urlencode

import yaml

from rig.loopback import HOST, Client, free_ports
from rig.processes import Process, run


class Prometheus:
    """Runs for the length of a `with` block.

    `clusters` maps each value of the label `cluster` to the adapters scraped under it. `jobs` are
    further entries of `scrape_configs`.
    """

    def __init__(self, directory, clusters=None, jobs=()):
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        [self.port] = free_ports(1)
        self._client = Client(self.port)
        self.url = f"http://{HOST}:{self.port}"
        # As in Kubernetes, targets have a pod and a namespace, which must not replace a GPU's.
        targets = [
            {
                "targets": [f"{HOST}:{adapter.ops.port}"],
                "labels": {"cluster": cluster, "namespace": "usage-adapter", "pod": f"replica-{n}"},
            }
            for cluster, adapters in (clusters or {}).items()
            for n, adapter in enumerate(adapters)
        ]
        job = {"job_name": "usage-adapter", "honor_labels": True, "static_configs": targets}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job, *jobs]}
        (directory / "prometheus.yml").write_text(yaml.safe_dump(config))

    def __enter__(self):
        command = [
            "prometheus",
            f"--config.file={self._directory / 'prometheus.yml'}",
            f"--storage.tsdb.path={self._directory / 'data'}",
            "--storage.tsdb.retention.time=100y",
            f"--web.listen-address={HOST}:{self.port}",
        ]
        self._process = Process(command, self._directory / "prometheus.log")
        self.pid = self._process.pid
        try:
            self._process.wait_for(lambda: self._client.get("/-/ready").status == 200)
        except BaseException:
            self._process.kill()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()

    def load(self, lines):
        """Stores OpenMetrics samples as if they had been scraped. Call it before the start."""
        file = self._directory / "samples.txt"
        file.write_text("\n".join([*lines, "# EOF\n"]))
        command = ["promtool", "tsdb", "create-blocks-from", "--max-block-duration=1000h"]
        result = run([*command, "openmetrics", file, self._directory / "data"])
        assert result.returncode == 0, result.stderr
        return self

    def query(self, expression, at=None):
        """A list of (labels, value)."""
        rows = self._get("query", query=expression, time=at or "")["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def query_range(self, expression, start, end, step):
        """A list of (labels, {time: value})."""
        rows = self._get("query_range", query=expression, start=start, end=end, step=step)
        return [
            (row["metric"], {time: float(value) for time, value in row["values"]})
            for row in rows["result"]
        ]

    def label_values(self, label, selector):
        return self._get(f"label/{label}/values", **{"match[]": selector})

    def _get(self, endpoint, **parameters):
        return self._client.get(f"/api/v1/{endpoint}?{urlencode(parameters)}").json["data"]
