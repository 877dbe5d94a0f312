"""One history file, seen only through `usage-adapter history` and `usage-adapter report`."""

import csv
import io
import json
import os
import pty
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run

MINUTE, HOUR, DAY = 60, 3600, 86400
GUARANTEE = "queue_usage_of_guarantee"
MONDAY = 1736121600  # 2025-01-06T00:00:00Z
# Each quarter of an hour has a mean of 60, a peak of 180 and three minutes above 100.
QUARTER = [40] * 6 + [120, 180, 120] + [40] * 6


class History:
    """Commands name the `config` if there is one, and otherwise the file itself."""

    def __init__(self, path, config=None):
        self.path = path
        self.config = config

    def sibling(self, name):
        return History(self.path.with_name(f"{name}.db"))

    def command(self, *arguments):
        place = ["--config", self.config] if self.config else ["--history", self.path]
        return [BINARY.absolute(), *map(str, arguments), *place]

    def run(self, *arguments, launcher=(), zone="UTC"):
        environment = {"TZ": zone, "GCE_METADATA_HOST": dead_address()}
        return run([*launcher, *self.command(*arguments)], environment)

    def output(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *arguments, code=1, **options):
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stdout) == (code, ""), result
        return result.stderr

    def file_of(self, content):
        file = self.path.with_name("input")
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def load(self, content, *flags):
        self.output("history", "import", self.file_of(content), *flags)
        return self

    def load_refusal(self, content, *flags):
        return self.refusal("history", "import", self.file_of(content), *flags)

    def load_notes(self, content, *flags):
        """Imports it, and gives what the command said."""
        result = self.run("history", "import", self.file_of(content), *flags)
        assert result.returncode == 0, result.stderr
        return result.stderr

    def export(self, *flags):
        return self.output("history", "export", "-", *flags)

    def samples(self, *flags):
        return read_csv(self.export(*flags))

    def values(self, *flags):
        return [float(sample["value"]) for sample in self.samples(*flags)]

    def on_a_terminal(self, *arguments, code=0):
        """What the command shows there, on either of its outputs."""
        ours, theirs = pty.openpty()
        command = ["timeout", "90", *self.command(*arguments)]
        environment = {"TERM": "xterm", "GCE_METADATA_HOST": dead_address()}
        shown = b""
        with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as child:
            os.close(theirs)
            try:
                while chunk := os.read(ours, 4096):
                    shown += chunk
            except OSError:  # How Linux says that the other end has closed.
                pass
        os.close(ours)
        assert child.returncode == code, shown
        return shown.decode().replace("\r\n", "\n")

    def report(self, kind, *flags):
        return json.loads(self.output("report", kind, *flags, "-o", "json"))

    def row(self, queue, *flags, metric=GUARANTEE):
        rows = self.report("queues", "-l", f"queue={queue}", "--metric", metric, *flags)["rows"]
        [row] = [row for row in rows if row["queue"] == queue]
        return row

    def value_at(self, queue, time, **options):
        return self.row(queue, "--at", time, **options)["value"]

    def preemptions(self, *flags):
        return {row["queue"]: row for row in self.report("preemptions", *flags)["rows"]}


def sql(path, statement):
    with closing(sqlite3.connect(path, uri=True)) as database:
        return database.execute(statement).fetchall()


def period(start, length):
    return ["--from", start, "--to", start + length]


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def evenly(values, start=MONDAY, step=MINUTE):
    """(time, value) pairs."""
    return [(start + index * step, value) for index, value in enumerate(values)]


def rows_of(samples, metric=GUARANTEE, **labels):
    return [{"time": time, "metric": metric, "value": value, **labels} for time, value in samples]


def queue_csv(samples, queue="root.a", **others):
    return write_csv(rows_of(samples, queue=queue, **others))


def write_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, {column: None for row in rows for column in row})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))
