"""Help, bad usage and bad configs. Results go to stdout, and the rest to stderr."""

import itertools
import re

import pytest

from rig.adapter import DEMO_CONFIG
from rig.loopback import HOST
from rig.metrics import DUTY_CYCLE
from rig.waiting import equals, wait_for

SERVE = ["serve", "--standalone", "--bind-address", HOST, "--secure-port", "0", "--ops-port", "0"]

BAD_CONFIG = f"""\
sources:
  - name: sample
    type: cloud-monitoring
    replay: {DEMO_CONFIG.with_name("five-gpus.json")}
    intervall: 2s
    maxAge: soon
hpaBinding: perhaps
"""


@pytest.fixture
def adapter(new_adapter):
    return new_adapter(DEMO_CONFIG)


@pytest.mark.parametrize(
    ("command", "mentions"),
    [
        ([], ["serve", "get", "check", "--version"]),
        (["serve"], ["--config", "--kubeconfig", "--standalone", "--secure-port", "--ops-port"]),
        (["get"], ["--config", "--kubeconfig", "--hpa", "--explain"]),
        (["check"], ["--config", "--kubeconfig", "--filename", "--only", "--grace"]),
    ],
    ids=["top", "serve", "get", "check"],
)
def test_help(adapter, command, mentions):
    result = adapter.run(*command, "--help")

    assert (result.returncode, result.stderr) == (0, "")
    assert [word for word in mentions if word not in result.stdout] == []


def test_every_command_has_help_with_examples_that_parse(adapter):
    pending, seen = [[]], 0
    while pending:
        command = pending.pop()
        text = adapter.run("help", *command).stdout
        assert text == adapter.run(*command, "--help").stdout
        names = re.findall(r"^  (\w+)  ", text.partition("Subcommands:")[2], re.MULTILINE)
        pending += [[*command, name] for name in names if name not in ["help", "version"]]
        examples = re.findall(r"^  usage-adapter ([^>\n]+)", text, re.MULTILINE)
        assert 2 <= len(examples) <= 3, command
        for words in map(str.split, examples):
            assert words[: len(command)] == command
            path = itertools.takewhile(lambda word: not word.startswith("-"), words)
            its_help = adapter.run("help", *path).stdout
            assert [word for word in words if word.startswith("-") and word not in its_help] == []
        seen += 1
    assert seen > 15
    misspelt = adapter.run("help", "report", "gpu")
    assert (misspelt.returncode, misspelt.stderr) == (2, 'error: report has no command "gpu"\n')


@pytest.mark.parametrize("word", ["version", "--version"])
def test_version(adapter, word):
    result = adapter.run(word)

    assert result.returncode == 0
    assert re.search(r"\d+\.\d+\.\d+", result.stdout)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["get"], "metric"),
        (["get", DUTY_CYCLE, "-o", "xml"], "json"),
        (["get", DUTY_CYCLE, "--colour"], "--colour"),
        ([*SERVE, "--kubeconfig", DEMO_CONFIG], "--kubeconfig"),
        ([*SERVE, "--tls-cert-file", DEMO_CONFIG], "--tls-private-key-file"),
        (["serve", "--standalone", "--bind-address", HOST, "--secure-port", "70000"], "port"),
    ],
    ids=["no-metric", "format", "unknown-flag", "two-modes", "no-key", "port"],
)
def test_bad_usage_exits_with_2(adapter, arguments, hint):
    result = adapter.run(*arguments, "--config", DEMO_CONFIG)

    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr.lower()


def test_standalone_refuses_to_listen_beyond_loopback(adapter):
    # No machine has this documentation address, so even a broken check would expose nothing.
    flags = ["--bind-address", "192.0.2.1", "--secure-port", "0", "--ops-port", "off"]

    result = adapter.run("serve", "--standalone", *flags, "--config", DEMO_CONFIG)

    assert result.returncode == 2
    assert "loopback" in result.stderr


def test_standalone_makes_its_own_certificate(adapter):
    adapter.identity = None
    adapter.start()

    wait_for(lambda: adapter.read().values, equals(["34"]))


def test_port_in_use_is_named(adapter):
    adapter.start()
    flags = ["--bind-address", HOST, "--secure-port", adapter.port, "--ops-port", "off"]

    result = adapter.run("serve", "--standalone", *flags, "--config", DEMO_CONFIG)

    assert result.returncode in (1, 2)
    assert str(adapter.port) in result.stderr


@pytest.mark.parametrize("command", [SERVE, ["get", DUTY_CYCLE]], ids=["serve", "get"])
def test_every_config_error_is_reported_with_its_line(adapter, tmp_path, command):
    config = tmp_path / "bad.yaml"
    config.write_text(BAD_CONFIG)

    result = adapter.run(*command, "--config", config)

    assert (result.returncode, result.stdout) == (2, "")
    for expected in [r":5\b.*intervall.*\binterval\b", r":6\b.*maxAge", r":7\b.*hpaBinding"]:
        assert re.search(rf"bad\.yaml{expected}", result.stderr), result.stderr


def test_yaml_syntax_error_is_reported_with_its_line(adapter, tmp_path):
    config = tmp_path / "bad.yaml"
    config.write_text("hpaBinding: true\nlimits: {window: 5m]\n")

    result = adapter.run("get", DUTY_CYCLE, "--config", config)

    assert result.returncode == 2
    assert "bad.yaml:2" in result.stderr


def test_missing_config_is_named(adapter, tmp_path):
    result = adapter.run(*SERVE, "--config", tmp_path / "missing.yaml")

    assert result.returncode == 2
    assert "missing.yaml" in result.stderr
