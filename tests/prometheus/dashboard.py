"""Sends the shipped dashboard's queries to Prometheus, in place of Grafana."""

import json
import re

from rig import REPOSITORY

_DASHBOARD = json.loads((REPOSITORY / "dashboards/usage.json").read_text())
_VARIABLES = _DASHBOARD["templating"]["list"]

# Each query, by its panel's title and its own name, which in a table is the column's.
QUERIES = {
    (panel["title"], target["refId"]): target
    for panel in _DASHBOARD["panels"]
    for target in panel.get("targets", [])
}
# These have data only from an adapter that watches a cluster.
HPA_QUERIES = [key for key, target in QUERIES.items() if "usage_adapter_hpa" in target["expr"]]
MENUS = {each["name"]: each["query"] for each in _VARIABLES if each["type"] == "query"}


def legend(title):
    """What a panel shows in place of each value."""
    (panel,) = [each for each in _DASHBOARD["panels"] if each["title"] == title]
    (mapping,) = panel["fieldConfig"]["defaults"]["mappings"]
    return {int(value): shown["text"] for value, shown in mapping["options"].items()}


class View:
    """The dashboard over a time range. Times and `step` are seconds; `choices` set variables."""

    def __init__(self, prometheus, start, end, step, **choices):
        self._prometheus = prometheus
        self._start, self._end, self._step = start, end, step
        self._values = {
            **{
                each["name"]: each.get("allValue") or each["current"]["value"]
                for each in _VARIABLES
                if "current" in each
            },
            "__range": f"{end - start}s",
            "__interval": f"{step}s",
            **choices,
        }

    def rows(self, title, name="A"):
        target = QUERIES[title, name]
        expression = self._fill_in(target["expr"])
        if target.get("instant"):
            return self._prometheus.query(expression, self._end)
        return self._prometheus.query_range(expression, self._start, self._end, self._step)

    def by(self, label, title, name="A"):
        """The rows by a label, which must tell them apart."""
        rows = self.rows(title, name)
        values = {labels[label]: value for labels, value in rows}
        assert len(values) == len(rows), rows
        return values

    def menu(self, name):
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", MENUS[name]).groups()
        return self._prometheus.label_values(label, self._fill_in(selector))

    def _fill_in(self, text):
        variable = r"\$\{(\w+)\}|\$([a-z_]+)"
        return re.sub(variable, lambda found: str(self._values[found[1] or found[2]]), text)
