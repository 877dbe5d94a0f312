#include <algorithm>

#include "base/text.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "sources/common/user_series.h"

namespace usage_adapter {
namespace {

// The TYPE of `metric.type = "TYPE"`, or "".
std::string TypeIn(std::string_view filter) {
  constexpr std::string_view kKey = "metric.type";
  const size_t key = filter.find(kKey);
  if (key == std::string_view::npos) return "";
  const std::vector<std::string> parts = Split(filter.substr(key + kKey.size()), '"');
  return parts.size() >= 2 && Trim(parts[0]) == "=" ? parts[1] : "";
}

// Another cluster's namespaces and pods may have the same names as ours.
bool IsOfAnotherCluster(const SeriesLabels& resource, const ClusterIdentity& ours) {
  if (FirstLabel(resource, {"namespace_name", "namespace"}).empty()) return false;
  const std::string_view cluster = FirstLabel(resource, {"cluster_name", "cluster"});
  const std::string_view location = FirstLabel(resource, {"location"});
  return !cluster.empty() &&
         (cluster != ours.cluster || (!location.empty() && location != ours.location));
}

// A metric's labels are whatever its writer chose, so one that names another namespace than its
// resource's is only a claim. No label is lost, or two series might become one.
SeriesLabels PlacedLabels(MonitoredSeries series) {
  const std::string_view own = FirstLabel(series.resource_labels, {"namespace_name", "namespace"});
  std::string claimed;
  for (auto& [key, value] : series.metric_labels) {
    if (own.empty() || value == own || (key != "namespace" && key != "namespace_name")) continue;
    claimed = value;
    key.insert(0, "metric_");
  }
  SeriesLabels labels = series.BareLabels();
  for (const auto& [key, value] : series.resource_labels) {
    if (FirstLabel(labels, {key}) != value) labels.emplace_back("resource_" + key, value);
  }
  if (!claimed.empty() && FirstLabel(labels, {"exported_namespace"}).empty())
    labels.emplace_back("exported_namespace", claimed);
  std::ranges::sort(labels);
  return labels;
}

}  // namespace

absl::Status FilterMetric::Check(const UserMetric& metric) {
  if (!TypeIn(metric.query).empty()) return absl::OkStatus();
  return BadRequest("it must name one metric, as in metric.type = \"TYPE\"");
}

absl::StatusOr<SeriesReading> FilterMetric::Read(const MonitoringClient& client,
                                                 TimeSeriesQuery query,
                                                 const ClusterIdentity& cluster, int64_t max_series,
                                                 const std::stop_token& stop) {
  if (!descriptor_) {
    ASSIGN_OR_RETURN(descriptor_, Describe(client, query.project, stop));
  }
  query.filter = metric_.query;
  if (!descriptor_.value_or(MetricDescriptor()).gauge) {
    query.aligner = "ALIGN_RATE";
    query.alignment_period = absl::Minutes(1);
  }

  UserSeries results(metric_, max_series);
  const auto add = [&](const MonitoredSeries& series) {
    if (!IsOfAnotherCluster(series.resource_labels, cluster))
      results.Add(PlacedLabels(series), series.points);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(client.ListTimeSeries(query, add, stop));
  ASSIGN_OR_RETURN(SeriesReading reading, std::move(results).Finish());
  reading.since = query.after;
  return reading;
}

absl::StatusOr<MetricDescriptor> FilterMetric::Describe(const MonitoringClient& client,
                                                        const std::string& project,
                                                        const std::stop_token& stop) const {
  const std::string type = TypeIn(metric_.query);
  ASSIGN_OR_RETURN(MetricDescriptor descriptor, client.FindDescriptor(project, type, stop));
  if (descriptor.type != type) {
    return BadRequest("filters heed case; write {} in that of {}", descriptor.type, metric_.name);
  }
  if (descriptor.distribution || descriptor.boolean_or_string) {
    return BadRequest("the values of {} are not numbers, so {} cannot serve them", type,
                      metric_.name);
  }
  return descriptor;
}

}  // namespace usage_adapter
