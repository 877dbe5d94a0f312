"""Cloud Monitoring's aligners and reducers, with the refusals that its API reference states."""

import math
import statistics
from collections import defaultdict
from typing import NamedTuple

from rig.project import Distribution, Point, labelled_series

NUMBERS = {"INT64", "DOUBLE"}
AMOUNTS = NUMBERS | {"DISTRIBUTION"}
ANY = AMOUNTS | {"BOOL", "STRING"}


class Aggregation(NamedTuple):
    aligner: str = "ALIGN_NONE"
    period: int = 0
    reducer: str = "REDUCE_NONE"
    group_by: tuple = ()


def _total(values):
    if isinstance(values[0], Distribution):
        return Distribution(_samples(values))
    return sum(values)


def _samples(values):
    if isinstance(values[0], Distribution):
        return [sample for value in values for sample in value]
    return values


def _percentile(percent):
    def of(values):
        ordered = sorted(_samples(values))
        return float(ordered[math.ceil(len(ordered) * percent / 100) - 1])

    return of


# The kinds and value types that each takes, and its result for a period's values, newest first.
ALIGNERS = {
    "ALIGN_NEXT_OLDER": ({"GAUGE"}, ANY, lambda values, _: values[0]),
    "ALIGN_RATE": ({"DELTA", "CUMULATIVE"}, NUMBERS, lambda values, period: sum(values) / period),
    "ALIGN_DELTA": ({"DELTA", "CUMULATIVE"}, AMOUNTS, lambda values, _: _total(values)),
    "ALIGN_SUM": ({"GAUGE", "DELTA"}, AMOUNTS, lambda values, _: _total(values)),
}

REDUCERS = {
    "REDUCE_MEAN": (AMOUNTS, lambda values: statistics.fmean(_samples(values))),
    "REDUCE_MIN": (NUMBERS, min),
    "REDUCE_MAX": (NUMBERS, max),
    "REDUCE_SUM": (AMOUNTS, _total),
    "REDUCE_STDDEV": (AMOUNTS, lambda values: float(statistics.pstdev(_samples(values)))),
    "REDUCE_COUNT": (ANY, len),
    "REDUCE_COUNT_TRUE": ({"BOOL"}, lambda values: values.count(True)),
    "REDUCE_COUNT_FALSE": ({"BOOL"}, lambda values: values.count(False)),
    "REDUCE_FRACTION_TRUE": ({"BOOL"}, statistics.fmean),
    **{f"REDUCE_PERCENTILE_{each:02}": (AMOUNTS, _percentile(each)) for each in [99, 95, 50, 5]},
}


def aggregate(points, descriptor, aggregation, end):
    """Takes and returns each series' points, newest first."""
    if aggregation.aligner != "ALIGN_NONE":
        points = _align(points, descriptor, aggregation, end)
    if aggregation.reducer != "REDUCE_NONE":
        points = _reduce(points, descriptor, aggregation)
    return points


def _align(points, descriptor, aggregation, end):
    kinds, value_types, combine = ALIGNERS[aggregation.aligner]
    period = aggregation.period
    if descriptor.kind not in kinds or descriptor.value_type not in value_types:
        raise ValueError(f"{aggregation.aligner} cannot be applied to {descriptor}")
    if period < 60:
        raise ValueError("the alignment period must be at least 60 seconds")

    def aligned(raw):
        by_period_end = defaultdict(list)
        for point in raw:
            by_period_end[end - (end - point.time) // period * period].append(point.value)
        return [Point(at, combine(values, period)) for at, values in by_period_end.items()]

    return {series: aligned(raw) for series, raw in points.items()}


def _reduce(points, descriptor, aggregation):
    value_types, combine = REDUCERS[aggregation.reducer]
    if aggregation.aligner == "ALIGN_NONE" or descriptor.value_type not in value_types:
        raise ValueError(f"{aggregation.reducer} cannot be applied to {descriptor}")
    groups = defaultdict(lambda: defaultdict(list))
    for series, aligned in points.items():
        group = _group(series, aggregation.group_by)
        for point in aligned:
            groups[group][point.time].append(point.value)
    return {
        group: [Point(at, combine(by_time[at])) for at in sorted(by_time, reverse=True)]
        for group, by_time in groups.items()
    }


def _group(series, fields):
    """A reduced series keeps only its project and the labels that it is grouped by."""
    kept = {"resource": {"project_id": series.resource_labels["project_id"]}, "metric": {}}
    for field in fields:
        match field.split(".", 2):
            case ["resource" | "metric" as owner, "labels", key]:
                kept[owner][key] = series.field(field) or ""
            case _:
                raise ValueError(f"cannot group by {field}")
    return labelled_series(series.metric_type, series.resource_type, **kept)
