#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "model/gpu_series.h"

namespace usage_adapter {

// One entry of the config's `metrics`.
struct UserMetric {
  enum class Unit { kPercent, kRatio, kCount };

  // A query's results, which have only `labels` and `points`, as the metric's series: placed in
  // their namespaces and pods, and in the unit that is served.
  absl::StatusOr<SeriesReading> ReadingOf(std::vector<Series> results) const;

  std::string name{};
  std::string description{};
  std::string source{};
  // PromQL, or a Cloud Monitoring filter.
  std::string query{};
  Unit unit = Unit::kCount;
  bool per_pod = false;
  // The count that is served as 100%, or 0 to serve the count itself.
  double capacity = 0;
};

}  // namespace usage_adapter
