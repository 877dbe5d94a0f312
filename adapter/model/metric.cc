#include "model/metric.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/ascii.h>

#include "model/quantity.h"

namespace usage_adapter {

double Reducer::Apply(std::vector<double> values) const {
  INVARIANT(!values.empty());
  const auto count = std::ssize(values);
  if (percentile < 0) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return *this == kSum ? sum : sum / static_cast<double>(count);
  }
  const auto rank = std::max<ptrdiff_t>(1, (percentile * count + 99) / 100);
  const auto chosen = values.begin() + rank - 1;
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

std::string Metric::Kind() const {
  std::string kind;
  if (on_demand || name.find('.') != std::string_view::npos) return kind;
  bool starts_word = true;
  for (const char c : name) {
    if (c != '_') kind += starts_word ? absl::ascii_toupper(static_cast<unsigned char>(c)) : c;
    starts_word = c == '_';
  }
  return kind;
}

double Metric::Round(double value) const {
  if (unit == Unit::kPercent) return RoundPercent(value);
  return unit == Unit::kPercentOfShare ? RoundHalfUp(value) : FloorToThousandths(value);
}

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
