#include "sources/common/user_series.h"

#include <algorithm>

#include "model/quantity.h"

namespace usage_adapter {

// Prometheus gives the plain name to the namespace that it scraped, and exported_ to whatever that
// claims. dcgm-exporter always speaks for others.
std::string_view UserSeries::NamespaceOf(const SeriesLabels& labels) const {
  const std::string_view scraped = FirstLabel(labels, {"namespace", "namespace_name"});
  const std::string_view claimed = FirstLabel(labels, {"exported_namespace"});
  if (claimed.empty()) return scraped;
  const bool trusted =
      scraped.empty() || std::ranges::count(metric_.trusted_namespaces, scraped) > 0 || of_dcgm_;
  return trusted ? claimed : scraped;
}

void UserSeries::Add(SeriesLabels labels, std::span<const Point> points) {
  const std::string name(NamespaceOf(labels));
  if (failures_.contains(name)) return;
  const auto [series, is_new] = groups_[name].try_emplace(std::move(labels));
  series->second.insert(series->second.end(), points.begin(), points.end());
  if (!is_new || ++count_ <= max_series_) return;
  const auto largest =
      std::ranges::max_element(groups_, {}, [](const auto& group) { return group.second.size(); });
  Fail(std::string(largest->first),
       BadRequest("{} has more than {} series (limits.series)", metric_.name, max_series_));
}

std::vector<Point>* UserSeries::Find(const SeriesLabels& labels) {
  const auto group = groups_.find(NamespaceOf(labels));
  if (group == groups_.end()) return nullptr;
  const auto series = group->second.find(labels);
  return series == group->second.end() ? nullptr : &series->second;
}

void UserSeries::Fail(std::string_view namespace_name, const absl::Status& why) {
  failures_.emplace(namespace_name, why);
  if (const auto group = groups_.find(namespace_name); group != groups_.end()) {
    count_ -= std::ssize(group->second);
    groups_.erase(group);
  }
}

void UserSeries::Place(const std::string& namespace_name, Group group,
                       SeriesReading& reading) const {
  double scale = metric_.unit == UserMetric::Unit::kRatio ? 100 : 1;
  if (metric_.capacity > 0) scale = 100 / metric_.capacity;
  const size_t before = reading.series.size();
  while (!group.empty()) {
    auto entry = group.extract(group.begin());
    Series series{.namespace_name = namespace_name,
                  .labels = std::move(entry.key()),
                  .points = std::move(entry.mapped())};
    if (metric_.per_pod) {
      // A claim that is not believed of the namespace is not believed of the pod.
      const std::string_view claimed = FirstLabel(series.labels, {"exported_namespace"});
      const bool believed = claimed.empty() || claimed == namespace_name;
      series.pod =
          FirstLabel(series.labels, {believed ? "exported_pod" : "pod", "pod", "pod_name"});
      series.container = FirstLabel(series.labels, {believed ? "exported_container" : "container",
                                                    "container", "container_name"});
      if (namespace_name.empty() || series.pod.empty()) continue;
    }
    for (Point& point : series.points) point.value *= scale;
    reading.series.push_back(std::move(series));
  }
  if (reading.series.size() > before) return;
  reading.failures[namespace_name] = BadRequest(
      "{} is perPod, but none of its results has both a namespace and a pod label. Keep those "
      "labels in its query",
      metric_.name);
}

absl::StatusOr<SeriesReading> UserSeries::Finish() && {
  SeriesReading reading{.since = absl::InfiniteFuture(),
                        .most = metric_.unit == UserMetric::Unit::kCount ? kLargestQuantity : 100,
                        .of_tenants = true,
                        .failures = std::move(failures_)};
  for (auto& [name, group] : groups_) Place(name, std::move(group), reading);
  // A pod's metric has no use for series of no namespace, unless they are all that it has.
  const auto of_all = reading.failures.extract("");
  if (of_all && (!metric_.per_pod || (reading.series.empty() && reading.failures.empty())))
    return of_all.mapped();
  return reading;
}

}  // namespace usage_adapter
