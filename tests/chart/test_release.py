"""scripts/release.sh, with real helm. Stand-ins play docker, gh and the registry."""

import re
import shlex

import pytest
import yaml

from rig import REPOSITORY
from rig.processes import run
from stage import CHART, NAME
from stage.registry import TOKEN, USER, Registry
from stage.render import Objects, output
from stage.stand_ins import StandIns

SCRIPT = REPOSITORY / "scripts/release.sh"
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["version"]
SOURCE_URL = "https://forge.test/Owner/usage-adapter"


@pytest.fixture
def registry(tmp_path):
    with Registry(tmp_path / "pki") as running:
        yield running


@pytest.fixture
def tools(tmp_path):
    with StandIns(tmp_path / "bin") as running:
        running.add("docker")
        running.add("gh")
        yield running


@pytest.fixture
def environment(tools, registry, tmp_path):
    return {
        "PATH": tools.path,
        "HOME": tmp_path,
        "SSL_CERT_FILE": registry.authority.certificate,
        "DIST": tmp_path / "dist",
        "TAG": f"v{VERSION}",
        "REGISTRY": f"{registry.host}/Owner",
        "REGISTRY_USER": USER,
        "REGISTRY_TOKEN": TOKEN,
        "SOURCE_URL": SOURCE_URL,
    }


def test_a_tag_publishes_the_image_the_files_and_a_chart_that_needs_no_value(
    tools, registry, environment
):
    dist, image = environment["DIST"], f"{registry.host}/owner/{NAME}:{VERSION}"
    dist.mkdir()
    debs = [f"{NAME}_{VERSION}_{each}.deb" for each in ["amd64", "arm64"]]
    for name in [*debs, f"{NAME}_0.0.1_amd64.deb"]:
        (dist / name).write_text(name)

    for step in ["image", "files", "publish"]:
        output(run([SCRIPT, step], environment))

    build, _, login, push, _, join = tools.called("docker")
    built = re.search(rf"--tag ({image}-a\w+64) ", build)[1]
    assert push == f"push {built}"
    assert login == f"login {registry.host} --username {USER} --password-stdin {TOKEN}"
    assert join == f"buildx imagetools create --tag {image} {image}-amd64 {image}-arm64"

    files = {*debs, f"{NAME}-{VERSION}.tgz", f"{NAME}-{VERSION}.yaml"}
    assert set((dist / "SHA256SUMS").read_text().split()[1::2]) == files
    (release,) = tools.called("gh")
    assert release.startswith(f"release create v{VERSION} ")
    assert set(re.findall(rf"{dist}/(\S+)", release)) == files | {"SHA256SUMS"}
    assert Objects((dist / f"{NAME}-{VERSION}.yaml").read_text()).container["image"] == image

    chart = f"oci://{registry.host}/owner/charts/{NAME}"
    pulled = output(run(["helm", "template", NAME, chart, "--version", VERSION], environment))
    objects = Objects(pulled[pulled.index("---") :])
    assert objects.container["image"] == image and "nodeSelector" not in objects.pod["spec"]
    readme = output(run(["helm", "show", "readme", dist / f"{NAME}-{VERSION}.tgz"], environment))
    assert f"]({SOURCE_URL}/blob/v{VERSION}/docs/" in readme and "](../" not in readme


@pytest.mark.parametrize(
    ("step", "change", "advice"),
    [
        ("version", {"TAG": "v99.0.0"}, f"have version {VERSION}"),
        ("image", {"TAG": "v99.0.0"}, f"have version {VERSION}"),
        ("image", {"TAG": ""}, f"needs TAG=v{VERSION}"),
        ("image", {"REGISTRY": ""}, "Set REGISTRY"),
        ("publish", {}, "has no .deb for amd64"),
    ],
)
def test_a_mistake_publishes_nothing(tools, registry, environment, step, change, advice):
    result = run([SCRIPT, step], environment | change)

    assert result.returncode != 0 and advice in result.stderr
    assert not tools.calls and not registry.held


def test_the_workflows_only_call_the_projects_scripts():
    workflows = (REPOSITORY / ".github/workflows").iterdir()
    jobs = [job for each in workflows for job in yaml.safe_load(each.read_text())["jobs"].values()]

    commands = {step["run"] for job in jobs for step in job.get("steps", []) if "run" in step}

    steps = re.findall(r"^  ([a-z]+)  ", output(run([SCRIPT, "--help"])), re.M)
    assert commands == {".ci/run", *(shlex.join(["scripts/release.sh", each]) for each in steps)}
