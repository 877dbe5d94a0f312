"""An empty one-host cell, with a network, host name, users and process table of its own."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from rig.processes import Process, run
from rig.waiting import contains, wait_for

PROGRAMS = Path("/usr/lib/gridengine")
DEFAULTS = Path("/usr/share/gridengine")
DEBIAN_ROOT = Path("/var/lib/gridengine")

HOST_NAME = "node1"
USERS = {"alice": 61001, "bob": 61002, "carol": 61003}
GROUP_ID = 61000

UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc"]
# PID 1 of the namespaces. It reaps the daemons, and they all end with it.
INIT = f"""
ip link set lo up
hostname {HOST_NAME}
for file in hosts passwd group; do mount --bind "$SGE_ROOT/etc/$file" "/etc/$file"; done
echo ready
sleep infinity & wait
"""


def why_missing():
    """Why no cell can run here, or None."""
    if os.geteuid() != 0:
        return "a private Grid Engine cell needs root"
    if not all((PROGRAMS / name).exists() for name in ["sge_qmaster", "sge_execd", "qconf"]):
        return "Debian's gridengine packages are missing: scripts/test.sh --all installs them"
    if not shutil.which("ip"):
        return "ip is not on PATH: install iproute2"
    if (probe := run([*UNSHARE, "true"])).returncode != 0:
        return f"a private Grid Engine cell needs namespaces: {probe.stderr.strip()}"
    return None


def with_settings(text, settings):
    """Changes lines of Grid Engine's `name value` format."""
    for name, value in settings.items():
        text, count = re.subn(rf"(?m)^{name}\s.*$", f"{name} {value}", text)
        assert count == 1, f"no {name} in:\n{text}"
    return text


class Cell:
    """A `with` block starts the daemons, and removes every trace of them."""

    def __init__(self, execd_params="none"):
        self._execd_params = execd_params

    def __enter__(self):
        # Not pytest's folder, which the cell's users cannot enter.
        self.root = Path(tempfile.mkdtemp(prefix="gridengine-cell-", dir="/tmp"))
        self.accounting = self.root / "default/common/accounting"
        self._init = None
        try:
            self._write_files()
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._init:
            self._init.kill()
        # The kernel may still be ending daemons that write here.
        wait_for(lambda: shutil.rmtree(self.root) or True)

    def attempt(self, *command, user=None, **environment):
        """Runs a command on the cell's host, and returns its `CompletedProcess`."""
        pid = self._init.pid
        prefix = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts"]
        prefix += [f"--pid=/proc/{pid}/ns/pid_for_children"]
        if user:
            prefix += ["setpriv", f"--reuid={USERS[user]}", f"--regid={GROUP_ID}", "--clear-groups"]
        return run([*prefix, *command], self._environment() | environment)

    def run(self, *command, **options):
        """The output of a command that must succeed."""
        result = self.attempt(*command, **options)
        assert result.returncode == 0, result
        return result.stdout

    def load(self, option, text):
        """Gives `text` to an option of qconf that takes a file."""
        file = self.root / "qconf-input"
        file.write_text(text)
        self.run("qconf", option, file)

    def show(self, *options):
        return self.run("qconf", *options, SGE_SINGLE_LINE=1)

    def _environment(self):
        return {
            "SGE_ROOT": self.root,
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": 16444,
            "SGE_EXECD_PORT": 16445,
        }

    def _write_files(self):
        root = self.root
        root.chmod(0o755)
        for folder in ["default/common", "etc", "database", "qmaster/job_scripts", "execd", "tmp"]:
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        for link in ["bin", "lib", "util", "utilbin"]:
            (root / link).symlink_to(DEBIAN_ROOT / link)

        # With localhost first, qmaster rejects every client.
        (root / "etc/hosts").write_text(f"127.0.0.1 {HOST_NAME} localhost\n")
        (root / "etc/group").write_text(f"root:x:0:\nlab:x:{GROUP_ID}:\n")
        users = [f"{name}:x:{uid}:{GROUP_ID}::{root}/tmp:/bin/sh\n" for name, uid in USERS.items()]
        (root / "etc/passwd").write_text("".join(["root:x:0:0::/root:/bin/sh\n", *users]))

        (root / "default/common/act_qmaster").write_text(f"{HOST_NAME}\n")
        bootstrap = {
            "admin_user": "none",
            "ignore_fqdn": "true",
            "spooling_params": root / "database",
            "qmaster_spool_dir": root / "qmaster",
        }
        configuration = {
            "execd_spool_dir": root / "execd",
            "mailer": "/bin/true",
            "administrator_mail": "none",
            "login_shells": "none",
            "execd_params": self._execd_params,
            "load_report_time": "00:00:02",
            "reporting_params": "accounting=true reporting=false flush_time=00:00:01",
        }
        for file, settings in [
            (root / "default/common/bootstrap", bootstrap),
            (root / "configuration", configuration),
        ]:
            file.write_text(
                with_settings((DEFAULTS / f"default-{file.name}").read_text(), settings)
            )

    def _start(self):
        command = [*UNSHARE, "--kill-child", "sh", "-ec", INIT]
        self._init = Process(command, self.root / "init.log", self._environment())
        self._init.wait_for(lambda: "ready" in self._init.log)

        self.run(PROGRAMS / "spoolinit", "berkeleydb", "libspoolb", self.root / "database", "init")
        for kind, source in [
            ("configuration", self.root / "configuration"),
            ("complexes", DEFAULTS / "util/resources/centry"),
            ("usersets", DEFAULTS / "util/resources/usersets"),
            ("managers", "root"),
        ]:
            self.run(PROGRAMS / "spooldefaults", kind, source)

        self.run(PROGRAMS / "sge_qmaster")
        wait_for(lambda: self.run("qconf", "-sh"))
        self.run("qconf", "-as", HOST_NAME)
        self.run(PROGRAMS / "sge_execd")
        wait_for(lambda: self.run("qhost"), contains(" lx"))
