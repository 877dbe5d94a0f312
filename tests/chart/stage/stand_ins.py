"""Programs that cannot run here, such as docker, played by functions of the test."""

import os
import shlex
import shutil

from rig.loopback import Server

# The first line of the reply is the exit code, and the rest is what to print.
SCRIPT = """#!/bin/bash
{passing_on}
if [[ $* == *--password-stdin* ]]; then set -- "$@" "$(cat)"; fi
reply=$(printf '%s\\n' {name} "$@" | curl --silent --max-time 90 --data-binary @- {address})
tail -n +2 <<<"$reply"
exit "${{reply%%$'\\n'*}}"
"""


class StandIns(Server):
    """Serves for the length of a `with` block. `path` is a PATH on which they come first."""

    def __init__(self, directory):
        super().__init__(self._respond)
        self.calls = []  # Each is a command line, with any password that it read at the end.
        self.path = f"{directory}:{os.environ['PATH']}"
        self._directory, self._players = directory, {}
        directory.mkdir()

    def add(self, name, play=lambda _: (0, ""), only=None):
        """`play` turns arguments into an exit code and output.

        With `only`, a call that lacks that argument goes to the real program.
        """
        passing_on = ""
        if only:
            passing_on = (
                f'[[ " $* " == *" {only} "* ]] || exec {shlex.quote(shutil.which(name))} "$@"'
            )
        self._players[name] = play
        script = self._directory / name
        script.write_text(SCRIPT.format(passing_on=passing_on, name=name, address=self.address))
        script.chmod(0o755)

    def called(self, name):
        return [" ".join(call[1:]) for call in self.calls if call[0] == name]

    def _respond(self, request):
        name, *arguments = request.body.splitlines()
        self.calls.append([name, *arguments])
        code, printed = self._players[name](arguments)
        request.reply(200, f"{code}\n{printed}")
