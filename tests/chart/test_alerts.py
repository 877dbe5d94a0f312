"""The alert rules, under Prometheus' own promtool."""

import re
import shutil

import pytest
import yaml

from rig.loopback import Client
from rig.processes import run
from rig.waiting import equals, wait_for
from stage import CHART, NAME
from stage.render import output, render

ON = {"enabled": True}
VALUES = {"serviceMonitor": ON, "prometheusRule": ON, "persistence": ON}

STATES = ["ok", "scaling", "starved", "at-max", "blind", "refused"]
LONGEST = "usage_adapter_hpa_longest_trouble_seconds{}"


def hpas(state, pod="a"):
    return f'usage_adapter_hpas{{state="{state}",pod="{pod}"}}'


# Two hours of each series, a sample a minute.
HEALTHY = {
    **{hpas(state): "0x120" for state in STATES},
    hpas("ok"): "12x120",
    hpas("scaling"): "1x120",
    "up{}": "1x120",
    'usage_adapter_source_up{source="gke"}': "1x120",
    'usage_adapter_source_age_seconds{source="gke"}': "200x120",
    'usage_adapter_source_max_age_seconds{source="gke"}': "300x120",
    'usage_adapter_requests_total{code="200"}': "0+10x120",
    'usage_adapter_requests_total{code="503"}': "0+4x120",
    "usage_adapter_api_service_registered{}": "1x120",
    "usage_adapter_certificate_expiry_timestamp_seconds{}": f"{30 * 86400}x120",
    "usage_adapter_history_write_errors_total{}": "3x120",
}
FAULTS = {
    "Down": {"up{}": "0x120"},
    "HpaInTrouble": {hpas("starved"): "1x120"},
    "SourceFailing": {'usage_adapter_source_up{source="gke"}': "0x120"},
    "SourceStale": {'usage_adapter_source_age_seconds{source="gke"}': "200+60x120"},
    "RequestsFailing": {'usage_adapter_requests_total{code="503"}': "0+11x120"},
    "NotRegistered": {"usage_adapter_api_service_registered{}": "0x120"},
    "CertificateExpiring": {"usage_adapter_certificate_expiry_timestamp_seconds{}": "86400x120"},
    "HistoryWritesFailing": {"usage_adapter_history_write_errors_total{}": "0+1x120"},
}

# What happens from minute 20 on, and the minutes up to 50 in which the alert about HPAs then fires.
TROUBLES = {
    **{state: ({hpas(state): "0x19 1x100"}, range(30, 51)) for state in STATES[2:]},
    "every request is refused, and none with a 5xx": (
        {
            hpas("ok"): "12x19 0x100",
            hpas("refused"): "0x19 12x100",
            LONGEST: "0x19 0+60x100",
            'usage_adapter_requests_total{code="409"}': "0x19 0+48x100",
        },
        range(30, 51),
    ),
    "it moves between states, and is cured": (
        {
            hpas("blind"): "0x19 1x5 0x100",
            hpas("starved"): "0x25 1x8 0x100",
            LONGEST: "0x19 0+60x14 0x100",
        },
        range(30, 35),
    ),
    "a break starts the count again": ({hpas("blind"): "0x19 1x7 0 1x100"}, range(39, 51)),
    "a missed scrape does not": ({hpas("blind"): "0x19 1x4 stale 1x100"}, range(30, 51)),
    "Prometheus has only just begun to scrape": (
        {hpas(state): "_x20 1x100" for state in STATES},
        range(30, 51),
    ),
    "different HPAs take turns": (
        {hpas("starved"): "0x19 3x100", LONGEST: "0x19" + " 0+60x4" * 20},
        [],
    ),
    "one of two replicas restarts": (
        {
            hpas("at-max"): "0x19 1x100",
            hpas("at-max", "b"): "0x19 1x100",
            LONGEST.replace("{", '{pod="a"'): "0x19 0+60x100",
            LONGEST.replace("{", '{pod="b"'): "0x19 0+60x6 0+60x100",
        },
        range(30, 51),
    ),
}


@pytest.fixture(scope="module")
def rules():
    return render(VALUES).one("PrometheusRule")["spec"]


@pytest.fixture
def promtool(rules, tmp_path):
    """Takes scenarios, which must hold, and returns what checking the rules printed."""
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH. Its Debian package is prometheus.")

    def play(*scenarios):
        tests = {"rule_files": ["rules.yaml"], "tests": list(scenarios)}
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
        (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
        output(run(["promtool", "test", "rules", tmp_path / "tests.yaml"]))
        return output(run(["promtool", "check", "rules", tmp_path / "rules.yaml"]))

    return play


def labels_of(alert):
    """Alerts are often routed by namespace, which only an absent series cannot give."""
    namespace = "" if alert == "Down" else f',namespace="{NAME}"'
    return f'{{alertname="UsageAdapter{alert}"{namespace}}}'


def scenario(changes, firing):
    """`firing` maps a minute to the names of all the alerts that fire in it."""
    ours = f'{{job="{NAME}",namespace="{NAME}",'
    series = [
        {"series": name.replace("{", ours), "values": values}
        for name, values in (HEALTHY | changes).items()
    ]
    questions = [
        {
            "expr": 'count by (alertname, namespace) (ALERTS{alertstate="firing"})',
            "eval_time": f"{minute}m",
            "exp_samples": [{"labels": labels_of(name), "value": 1} for name in names],
        }
        for minute, names in firing.items()
    ]
    return {"interval": "1m", "input_series": series, "promql_expr_test": questions}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_an_hpa_alerts_after_ten_unbroken_minutes_of_trouble(promtool, trouble):
    changes, minutes = TROUBLES[trouble]
    firing = {minute: ["HpaInTrouble"] if minute in minutes else [] for minute in range(51)}

    assert "SUCCESS" in promtool(scenario(changes, firing))


def test_each_fault_fires_its_own_alert_and_health_fires_none(promtool):
    faults = [scenario(changes, {90: [name]}) for name, changes in FAULTS.items()]

    checked = promtool(scenario({}, {90: []}), *faults)

    assert f"{len(FAULTS)} rules found" in checked
    assert all(f"`UsageAdapter{name}`" in (CHART / "README.md").read_text() for name in FAULTS)


def test_managed_prometheus_gets_the_same_rules(rules):
    objects = render({"podMonitoring": ON | {"rules": True}, "persistence": ON})
    assert objects.one("Rules")["spec"] == rules


def test_the_custom_group_alone_gets_the_same_rules(rules):
    objects = render(VALUES | {"apiService": {"create": False, "custom": True}})
    assert objects.one("PrometheusRule")["spec"] == rules


def test_the_adapter_exports_every_metric_that_the_rules_read(rules, site):
    site.install(persistence=ON, config=site.values["config"] | {"history": {}})
    (container,) = site.wait_until_serving()
    endpoint = render(VALUES).one("ServiceMonitor")["spec"]["endpoints"][0]
    wanted = set(re.findall(r"usage_adapter_\w+", str(rules)))

    def missing():
        page = Client(container.port(endpoint["port"])).get("/metrics").text
        return wanted - set(re.findall(r"^\w+", page, re.M))

    wait_for(missing, equals(set()))
