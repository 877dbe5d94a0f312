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

# Two hours of each series, a sample a minute.
HEALTHY = {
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
    "SourceFailing": {'usage_adapter_source_up{source="gke"}': "0x120"},
    "SourceStale": {'usage_adapter_source_age_seconds{source="gke"}': "200+60x120"},
    "RequestsFailing": {'usage_adapter_requests_total{code="503"}': "0+11x120"},
    "NotRegistered": {"usage_adapter_api_service_registered{}": "0x120"},
    "CertificateExpiring": {"usage_adapter_certificate_expiry_timestamp_seconds{}": "86400x120"},
    "HistoryWritesFailing": {"usage_adapter_history_write_errors_total{}": "0+1x120"},
}


@pytest.fixture(scope="module")
def rules():
    return render(VALUES).one("PrometheusRule")["spec"]


def scenario(changes, firing):
    ours = f'{{job="{NAME}",namespace="{NAME}",'
    series = [
        {"series": name.replace("{", ours), "values": values}
        for name, values in (HEALTHY | changes).items()
    ]
    question = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "90m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
    }
    return {"interval": "1m", "input_series": series, "promql_expr_test": [question]}


def test_each_fault_fires_its_own_alert_and_health_fires_none(rules, tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH. Its Debian package is prometheus.")
    scenarios = [scenario(changes, [f"UsageAdapter{name}"]) for name, changes in FAULTS.items()]
    tests = {"rule_files": ["rules.yaml"], "tests": [scenario({}, []), *scenarios]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))

    checked = output(run(["promtool", "check", "rules", tmp_path / "rules.yaml"]))
    output(run(["promtool", "test", "rules", tmp_path / "tests.yaml"]))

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
