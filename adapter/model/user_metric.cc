#include "model/user_metric.h"

#include <algorithm>

#include "model/quantity.h"

namespace usage_adapter {

absl::StatusOr<SeriesReading> UserMetric::ReadingOf(std::vector<Series> results) const {
  double scale = unit == Unit::kRatio ? 100 : 1;
  if (capacity > 0) scale = 100 / capacity;
  SeriesReading reading{.since = absl::InfiniteFuture(),
                        .most = unit == Unit::kCount ? kLargestQuantity : 100};
  for (Series& series : results) {
    std::ranges::sort(series.labels);
    series.namespace_name =
        FirstLabel(series.labels, {"exported_namespace", "namespace", "namespace_name"});
    if (per_pod) {
      series.pod = FirstLabel(series.labels, {"exported_pod", "pod", "pod_name"});
      series.container =
          FirstLabel(series.labels, {"exported_container", "container", "container_name"});
      if (series.namespace_name.empty() || series.pod.empty()) continue;
    }
    for (Point& point : series.points) point.value *= scale;
    reading.series.push_back(std::move(series));
  }
  if (reading.series.empty() && !results.empty()) {
    return BadRequest(
        "{} is perPod, but none of its results has both a namespace and a pod label. Keep those "
        "labels in its query",
        name);
  }
  return reading;
}

}  // namespace usage_adapter
