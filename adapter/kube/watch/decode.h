#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/workloads.h"

// Kubernetes JSON to model values. Each decoder comes with the fields that it reads. Times are
// converted as of `now`.
namespace usage_adapter {

// matchLabels and matchExpressions.
Selector DecodeSelector(Json selector);

std::vector<std::string_view> PodFields();
Pod DecodePod(Json pod, const Moment& now);

std::vector<std::string_view> NodeFields();
Node DecodeNode(Json node);

std::vector<std::string_view> ServiceFields();
Service DecodeService(Json service);

std::vector<std::string_view> ScaledObjectFields();
ScaledObject DecodeScaledObject(Json object);

std::vector<std::string_view> HpaFields();
Hpa DecodeHpa(Json hpa, const Moment& now);

// The keys under which an entry of an HPA's metrics has one that an adapter serves.
inline constexpr auto kMetricSources =
    std::to_array<std::pair<const char*, MetricType>>({{"external", MetricType::kExternal},
                                                       {"pods", MetricType::kPods},
                                                       {"object", MetricType::kObject}});

// What stands under one of those.
HpaMetric DecodeHpaMetric(Json metric, MetricType source);

// A Deployment or a StatefulSet.
std::vector<std::string_view> WorkloadFields();
Scale DecodeWorkload(Json workload);

// Any kind's /scale.
absl::StatusOr<Scale> DecodeScale(Json scale);

}  // namespace usage_adapter
