"""A real ResourceManager in its own JVM: commands for the driver, and what its REST API says."""

import os
import re
from collections import namedtuple

from hadoop.settings import ADMINISTRATOR, LABEL, RM, listeners, write_files
from rig.loopback import Client
from rig.processes import Process
from rig.waiting import equals, wait_for

GB = 1024
Size = namedtuple("Size", ["mb", "vcores"])

# The cluster of YARN-6152.
DEFAULT_PARTITION, LABELLED_PARTITION = Size(90 * GB, 10), Size(10 * GB, 90)
# Hadoop preempts predictably only when containers have the proportions of their partition.
TENTH = Size(9 * GB, 1)

PATHS = {
    "scheduler": "/ws/v1/cluster/scheduler",
    "nodes": "/ws/v1/cluster/nodes",
    "apps": "/ws/v1/cluster/apps",
    "jmx": "/jmx?qry=Hadoop:service=ResourceManager,name=*QueueMetrics,*",
}

REPLY = re.compile(r"^(ok|error)\b ?(.*)\n", re.MULTILINE)


class ResourceManager:
    """Runs for the length of a `with` block. `settings` are Hadoop's, and `properties` Java's."""

    def __init__(self, release, directory, settings=None, properties=None):
        settings = settings or {}
        suffix = f".{settings[f'{RM}.ha.id']}" if f"{RM}.ha.id" in settings else ""
        settings = listeners(suffix) | settings
        write_files(directory, settings)
        self.version = release.version
        self.url = f"http://{settings[f'{RM}.webapp.address{suffix}']}"
        self.client = Client(int(self.url.rpartition(":")[2]))
        self._directory = directory
        properties = {
            "java.io.tmpdir": directory,
            "java.net.preferIPv4Stack": "true",
            "user.name": "yarn",
            **(properties or {}),
        }
        self._command = release.driver_command(directory, properties)
        self._process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        pipe = self._directory / "commands"
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        self._commands = os.open(pipe, os.O_RDWR)  # Write-only would wait for the reader.
        self._process = Process(
            ["sh", "-c", 'exec "$@" <"$0"', pipe, *self._command],
            self._directory / "resource-manager.log",
            {"HADOOP_USER_NAME": "yarn"},
        )
        self._replies_read = 0
        self._next_reply()

    def stop(self):
        if self._process:
            self._process.kill()
            os.close(self._commands)
            self._process = None

    def command(self, *words):
        """Driver.java lists the commands."""
        os.write(self._commands, f"{' '.join(map(str, words))}\n".encode())
        return self._next_reply()

    def add_nodes(self, labelled=True):
        self.command("node", *DEFAULT_PARTITION)
        if labelled:
            self.command("node", *LABELLED_PARTITION, LABEL)

    def submit(self, queue, count, size=TENTH, partition="", user="alice", granted=None):
        """Returns the application's id once it holds `granted` containers, by default all."""
        application = self.command("submit", user, queue, count, *size, partition)
        self.wait_until_holding(application, count if granted is None else granted)
        return application

    def wait_until_holding(self, application, count):
        def held():
            report = self.application(application)
            assert report["state"] == "RUNNING", (report["state"], report["diagnostics"])
            return report["runningContainers"]

        wait_for(held, equals(count))

    def finish(self, application):
        self.command("finish", application)
        self.wait_until_ended(application, "FINISHED")

    def wait_until_ended(self, application, state):
        def status():
            report = self.application(application)
            return report["state"], max(report.get("runningContainers", 0), 0)

        wait_for(status, equals((state, 0)))

    def finish_all(self):
        for report in self.applications():
            if report["state"] == "RUNNING":
                self.finish(report["id"])

    def get(self, path):
        return self.client.get(path, {"Accept": "application/json"})

    def application(self, application):
        return self.get(f"{PATHS['apps']}/{application}?user.name={ADMINISTRATOR}").json["app"]

    def applications(self):
        listed = self.get(f"{PATHS['apps']}?user.name={ADMINISTRATOR}").json["apps"]
        return (listed or {}).get("app", [])

    def beans(self):
        return self.get(PATHS["jmx"]).json["beans"]

    def _next_reply(self):
        unread = self._process.wait_for(
            lambda: REPLY.findall(self._process.log)[self._replies_read :], timeout=180
        )
        self._replies_read += 1
        outcome, text = unread[0]
        assert outcome == "ok", f"{text}\n{self._process.log[-3000:]}"
        return text
