// hpa_status is served alike in both groups, since KEDA may hold the external one.

#pragma once

#include <string>
#include <vector>

#include "api/common/metrics_api.h"
#include "base/text.h"

namespace usage_adapter {

// Nothing unless `path`, which follows the version, is that of hpa_status or of one HPA's rows.
absl::StatusOr<std::optional<Reading>> ParseStatusPath(const ApiGroup& version,
                                                       std::span<const std::string> path,
                                                       const HttpRequest& request);
// A list, or a table for kubectl. With a `trace`, each item has its explanation and its recent
// changes.
std::string WriteStatuses(const Reading& reading, const Metric& metric, const Answer& answer,
                          const Trace* trace);

// The heading, and then the cells of each item.
std::vector<TextRow> StatusTable(const Answer& answer);

}  // namespace usage_adapter
