#include <algorithm>
#include <cmath>

#include <google/monitoring/v3/metric_service.pb.h>

#include "google/monitoring/monitoring_client.h"

namespace usage_adapter {
namespace {

template <typename Labelled>
SeriesLabels SortedLabels(const Labelled& labelled) {
  SeriesLabels labels(labelled.labels().begin(), labelled.labels().end());
  std::ranges::sort(labels);
  return labels;
}

Point DecodePoint(const google::monitoring::v3::Point& point) {
  if (!point.interval().has_end_time()) return {absl::InfinitePast(), NAN};
  const google::protobuf::Timestamp& end = point.interval().end_time();
  Point decoded{absl::FromUnixSeconds(end.seconds()) + absl::Nanoseconds(end.nanos()), NAN};
  if (point.value().has_int64_value()) {
    decoded.value = static_cast<double>(point.value().int64_value());
  }
  if (point.value().has_double_value()) decoded.value = point.value().double_value();
  return decoded;
}

}  // namespace

MonitoredSeries MonitoredSeries::From(const google::monitoring::v3::TimeSeries& series) {
  MonitoredSeries decoded{.type = series.metric().type(),
                          .resource_type = series.resource().type(),
                          .metric_labels = SortedLabels(series.metric()),
                          .resource_labels = SortedLabels(series.resource())};
  if (series.points().empty()) return decoded;
  decoded.points.resize(static_cast<size_t>(series.points_size()));
  std::ranges::transform(series.points(), decoded.points.begin(), DecodePoint);
  const google::monitoring::v3::TypedValue& newest = series.points(0).value();
  if (newest.has_int64_value()) decoded.integer = newest.int64_value();
  if (newest.has_bool_value()) decoded.other_type = "BOOL";
  if (newest.has_string_value()) decoded.other_type = "STRING";
  if (newest.has_distribution_value()) decoded.other_type = "DISTRIBUTION";
  return decoded;
}

SeriesLabels MonitoredSeries::BareLabels() const {
  SeriesLabels labels = metric_labels;
  for (const auto& label : resource_labels) {
    if (FirstLabel(metric_labels, {label.first}).empty()) labels.push_back(label);
  }
  return labels;
}

}  // namespace usage_adapter
