// external.metrics.k8s.io, which External HPAs and `kubectl get` ask: its paths, its lists and
// tables, and its OpenAPI documents.

#pragma once

#include <map>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "api/common/metrics_api.h"
#include "base/text.h"

namespace usage_adapter {

MetricsGroup ExternalMetricsGroup();

// An ExternalMetricValue. `asked_as` is the metric's name as the caller wrote it.
nlohmann::json ItemJson(const Metric& metric, std::string_view asked_as, const Item& item,
                        absl::Duration window);
// An item's value and its age. If it is shaped for an HPA, the measurement comes before them.
TextRow ValueCells(const Answer& answer, const Item& item);

// A meta.k8s.io Table, which `kubectl get` prints. Each row's object has a name and labels, and
// with `whole_objects` the rest of its item too, as --sort-by needs.
std::string KubectlTableJson(const Metric& metric, const Answer& answer, bool whole_objects);

// By path with no leading slash.
std::map<std::string, std::string> OpenApiDocuments(const Catalogue& catalogue,
                                                    std::string_view adapter_version);

}  // namespace usage_adapter
