"""What `cmake --install` and the .deb hold, used outside the checkout.

The package is unpacked, not installed, so that the machine stays as it is.
"""

import gzip
import json
import re
import shlex
import shutil

import pytest

from rig import REPOSITORY
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run
from stage import IMAGE, NAME, sandbox
from stage.render import Objects, output

BUILD = BINARY.absolute().parent.parent
COMPLETION = REPOSITORY / "packaging/completion.bash"


@pytest.fixture(scope="module")
def build():
    if not (BUILD / "CPackConfig.cmake").exists():
        pytest.skip(f"{BINARY} is not in a build folder")
    return BUILD


@pytest.fixture(scope="module")
def cmake_prefix(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("cmake") / "a prefix"
    output(run(["cmake", "--install", build, "--prefix", prefix]))
    return prefix


@pytest.fixture(scope="module")
def deb_prefix(build, tmp_path_factory):
    """The package is made as a release makes it, and so names an image."""
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("dpkg-dev is not installed: run scripts/test.sh, which installs it")
    folder = tmp_path_factory.mktemp("deb")
    environment = {"HOME": folder, "DIST": folder, "BUILD": build}
    environment["REGISTRY"] = IMAGE.rpartition("/")[0]
    secretive = ["bash", "-c", 'umask 077 && exec "$0" deb', REPOSITORY / "scripts/release.sh"]
    output(run(secretive, environment, timeout=300))
    (package,) = folder.glob("*.deb")
    output(run(["dpkg-deb", "--raw-extract", package, folder / "root"]))
    return folder / "root/usr"


@pytest.fixture(scope="module", params=["cmake", "deb"])
def prefix(request):
    return request.getfixturevalue(f"{request.param}_prefix")


def duty_cycle(prefix, config):
    command = [prefix / "bin" / NAME, "get", "gpu_duty_cycle", "--config", config, "-o", "json"]
    answer = json.loads(output(run(command, {"GCE_METADATA_HOST": dead_address()})))
    return [item["value"] for item in answer["items"]]


def test_the_programs_run(prefix):
    assert duty_cycle(prefix, prefix / "share" / NAME / "examples/demo/config.yaml") == ["34"]
    output(run([prefix / "bin" / f"{NAME}-gridengine-dump", "--help"]))


def test_the_package_has_its_dependencies_its_service_and_a_config_that_works(deb_prefix, tmp_path):
    root = deb_prefix.parent
    assert re.search("^Depends: .*libgrpc", (root / "DEBIAN/control").read_text(), re.M)
    assert (deb_prefix / f"lib/systemd/system/{NAME}.service").exists()
    # An upgrade overwrites any file in /etc that is not listed.
    settings = [f"/{each.relative_to(root)}" for each in root.glob("etc/**/*") if each.is_file()]
    assert sorted((root / "DEBIAN/conffiles").read_text().split()) == sorted(settings)

    shipped = (root / "etc" / NAME / "config.yaml").read_text()
    (root / "var/lib" / NAME).mkdir(parents=True)
    (tmp_path / "config.yaml").write_text(shipped.replace(": /", f": {root}/"))
    assert duty_cycle(deb_prefix, tmp_path / "config.yaml") == ["34"]


def test_everyone_can_read_the_package_whatever_the_packagers_umask(deb_prefix):
    (package,) = deb_prefix.parents[1].glob("*.deb")
    listing = output(run(["dpkg-deb", "--contents", package])).splitlines()
    assert {line.split()[0] for line in listing} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}


def test_the_chart_installs_and_the_program_serves_in_its_pod(prefix, site, monkeypatch, request):
    monkeypatch.setattr(sandbox, "BINARY", prefix / "bin" / NAME)
    chart = shlex.quote(str(prefix / "share" / NAME / "charts" / NAME))
    command = f"helm install {NAME} {chart} --namespace {NAME}"
    if request.node.callspec.params["prefix"] == "cmake":
        command += " --set image.repository=$IMAGE"

    site.run(site.with_values(command, replicaCount=1))

    site.wait_until_serving()


def test_a_released_packages_manifests_name_the_image(deb_prefix, control_plane_programs):
    rendered = output(run(["kubectl", "kustomize", deb_prefix / "share" / NAME / "manifests"]))
    assert Objects(rendered).container["image"].startswith(f"{IMAGE}:")


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_holds(prefix):
    pages = list(prefix.rglob("*.md"))
    assert {"README.md", "CHANGELOG.md", "gke.md"} <= {each.name for each in pages}
    dead = []
    for page in pages:
        for link in re.findall(r"\]\(([^):]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            found = target.exists() and target.is_relative_to(prefix)
            if not found or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                dead.append(f"{page.relative_to(prefix)}: {link}")
    assert not dead, "\n".join(dead)


def helps(program, *command):
    """Yields each command's words and its --help."""
    text = output(run([program, *command, "--help"]))
    yield command, text
    listed = re.search(r"^Subcommands:\n(.*?)(^\S|\Z)", text, re.M | re.S | re.I)
    for each in re.findall(r"^  (\w+)", listed[1], re.M) if listed else []:
        if each != "help":  # It may answer with the first page again.
            yield from helps(program, *command, each)


def typeset(roff):
    result = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=400n"], stdin=roff)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_man_page_has_every_line_of_every_help(cmake_prefix):
    roff = gzip.decompress((cmake_prefix / f"share/man/man1/{NAME}.1.gz").read_bytes()).decode()
    page = " ".join(typeset(roff).split())

    lines = [line for _, text in helps(BINARY) for line in text.splitlines()]

    wanted = [" ".join(line.removeprefix("Usage:").split()) for line in lines]
    assert [line for line in wanted if line not in page] == []


def complete(line, program=BINARY, script=COMPLETION):
    """What Tab offers at the end of the line."""
    words = [str(program), *line.replace("=", " = ").split(" ")]
    steps = [
        f"source {shlex.quote(str(script))}",
        f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}",
        "compopt() { echo FILES; }",
        f"_usage_adapter {shlex.join([words[0], words[-1], words[-2]])}",
        'echo "${COMPREPLY[@]}"',
    ]
    return output(run(["bash", "-c", "\n".join(steps)])).split()


def test_the_man_page_and_the_completion_are_where_they_are_looked_for(prefix):
    assert (prefix / f"share/man/man1/{NAME}.1.gz").exists()
    script = prefix / "share/bash-completion/completions" / NAME
    assert complete("ser", prefix / "bin" / NAME, script) == ["serve"]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("report q", ["queues"]),
        ("report queues --time", ["--timezone"]),
        ("report queues --last 1d -o ", ["table", "csv", "json", "html"]),
        ("check --only=i", ["install"]),
        ("check -f ", ["FILES"]),
        ("history import ", ["FILES"]),
        ("get --explain --hp", ["--hpa"]),
        ("get -n ", []),
        ("help rep", ["report"]),
    ],
)
def test_completion_offers_commands_flags_and_values(line, offered):
    assert complete(line) == offered


def test_a_new_command_and_its_examples_appear_with_no_edit(tmp_path):
    program = tmp_path / NAME
    program.write_text("""#!/bin/bash
case $1 in
  --version) echo usage-adapter 9.9 ;;
  predict) printf '%s\\n' 'Tell the future' 'Usage: usage-adapter predict [OPTIONS]' '' \\
    Options: '  --days N   How far' '' Examples: '  usage-adapter predict --days 2 \\' \\
    "    --label 'a b'" '  .hidden' ;;
  *) printf '%s\\n' 'A program' 'Usage: usage-adapter [SUBCOMMAND]' '' Subcommands: \\
    '  predict   Tell the future' '  help   Show this' '' Examples: '  usage-adapter predict' ;;
esac
""")
    program.chmod(0o755)

    page = typeset(output(run([REPOSITORY / "packaging/man-page.sh", program, "data", "doc"])))

    assert re.search(
        r"^( +)usage-adapter predict --days 2 \\\n\1  --label 'a b'\n\1\.hi", page, re.M
    )
    assert complete("", program) == ["predict", "help"]
    assert complete("predict --", program) == ["--days"]
