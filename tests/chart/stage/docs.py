"""Commands taken from what users read, so that the tests run those and not copies of them."""

import re
import textwrap

from rig import REPOSITORY

GUIDE = (REPOSITORY / "docs/gke.md").read_text()
HPA_GUIDE = (REPOSITORY / "docs/hpa.md").read_text()
KEDA_GUIDE = (REPOSITORY / "docs/keda.md").read_text()
MIGRATION_GUIDE = (REPOSITORY / "docs/migrating.md").read_text()


def blocks(heading, page=GUIDE):
    """The fenced blocks between that heading and the next."""
    section = re.search(rf"^##+ {heading}\n(.*?)(?=^##+ |\Z)", page, re.M | re.S)[1]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)


def block(heading, start, page=GUIDE):
    """The one of them that starts with `start`."""
    (found,) = [each for each in blocks(heading, page) if each.startswith(start)]
    return found


def commands_in(message):
    """The indented blocks of a refusal or of the chart's notes."""
    return [textwrap.dedent(each) for each in re.findall(r"(?:^    .*\n)+", f"{message}\n", re.M)]
