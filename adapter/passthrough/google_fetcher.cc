#include "passthrough/google_fetcher.h"

#include <cmath>
#include <set>

#include "base/text.h"
#include "model/quantity.h"
#include "sources/common/dcgm_rows.h"

namespace usage_adapter {
namespace {

// What Google's adapter always asks for.
constexpr absl::Duration kWindow = absl::Minutes(5);
// Of a node of a std::map of strings, apart from the text.
constexpr int64_t kLabelBytes = 112;

absl::Status Align(const MetricDescriptor& metric, TimeSeriesQuery& query) {
  if (metric.distribution && query.reducer.empty()) {
    return BadRequest(
        "{} is a distribution, so its selector needs a reducer that gives a number, such as "
        "reducer=REDUCE_PERCENTILE_99",
        metric.type);
  }
  query.alignment_period = metric.gauge ? kWindow : absl::Minutes(1);
  if (metric.distribution) {
    // Google's adapter asks for ALIGN_DELTA of a gauge too, which the service refuses.
    query.aligner = metric.gauge ? "ALIGN_SUM" : "ALIGN_DELTA";
  } else {
    query.aligner = metric.gauge ? "ALIGN_NEXT_OLDER" : "ALIGN_RATE";
  }
  return absl::OkStatus();
}

ItemLabels LabelsOf(const MonitoredSeries& series) {
  ItemLabels labels = {{"resource.type", series.resource_type}};
  for (const auto& [key, value] : series.resource_labels) labels["resource.labels." + key] = value;
  for (const auto& [key, value] : series.metric_labels) labels["metric.labels." + key] = value;
  return labels;
}

absl::StatusOr<Item> NewestOf(const MonitoredSeries& series) {
  if (!series.other_type.empty()) {
    return BadRequest(
        "the values of {} are of type {}; give a reducer that makes a number, such as REDUCE_{}",
        series.type, series.other_type,
        series.other_type == "DISTRIBUTION" ? "PERCENTILE_99" : "COUNT");
  }
  const Point& newest = series.points.front();
  return Item{.time = newest.time, .value = newest.value, .exact = series.integer};
}

bool IsUsable(const Item& item) { return std::abs(item.value) <= kLargestQuantity; }

// Where Google's adapter looks for a pod's series.
struct PodResource {
  std::string_view type;
  std::string_view namespace_label = "resource.labels.namespace_name";
  std::string_view pod_label = "resource.labels.pod_name";
};

std::vector<PodResource> PodResourcesOf(std::string_view metric_type) {
  if (metric_type.starts_with("prometheus.googleapis.com/")) {
    return {{kPrometheusTarget, "resource.labels.namespace", "metric.labels.pod"}};
  }
  return {{"k8s_pod"}, {"k8s_container"}};
}

// A pod's series are added, as Google's adapter does, and then divided among its GPUs. A pod with a
// value that cannot be given is left out, which its HPA allows for.
std::vector<Item> OneForEachPod(const std::vector<Item>& series, const std::string& pod_label) {
  std::map<std::string, std::vector<const Item*>> by_pod;
  for (const Item& item : series) {
    if (item.labels.contains(pod_label)) by_pod[item.labels.at(pod_label)].push_back(&item);
  }
  std::vector<Item> items;
  for (const auto& [pod, parts] : by_pod) {
    Item whole{.labels = {{"pod", pod}}, .time = absl::InfiniteFuture()};
    std::set<std::string> gpus;
    for (const Item* part : parts) {
      whole.time = std::min(whole.time, part->time);
      whole.value += part->value;
      for (const char* key : {"metric.labels.accelerator_id", "metric.labels.UUID"}) {
        if (part->labels.contains(key)) gpus.insert(part->labels.at(key));
      }
    }
    whole.value /= static_cast<double>(std::max<size_t>(gpus.size(), 1));
    if (parts.size() == 1) whole.exact = parts.front()->exact;
    if (IsUsable(whole)) items.push_back(std::move(whole));
  }
  return items;
}

}  // namespace

absl::StatusOr<Fetched> GoogleFetcher::Fetch(const GoogleQuery& query,
                                             const std::stop_token& stop) {
  absl::StatusOr<Fetched> fetched = Ask(query, stop);
  const absl::Status& status = fetched.status();
  if (status.ok() || absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
      absl::IsResourceExhausted(status))
    return fetched;
  // Above all, a 401 or 403 would read as the caller's own lack of rights.
  return Unavailable("{}", MessageOf(status));
}

absl::StatusOr<Fetched> GoogleFetcher::Ask(const GoogleQuery& query, const std::stop_token& stop) {
  TimeSeriesQuery series{.project = query.project, .reducer = query.reducer};
  if (series.project.empty()) {
    ASSIGN_OR_RETURN(series.project, options_.service->Project(stop));
  }
  ASSIGN_OR_RETURN(const MonitoringClient client, options_.service->Connect(stop));
  ASSIGN_OR_RETURN(const MetricDescriptor metric,
                   Describe(client, series.project, query.type, stop));
  if (query.as_gpus) return FetchGpus(client, metric.type, stop);

  RETURN_IF_ERROR(Align(metric, series));

  ASSIGN_OR_RETURN(const absl::Time now, options_.service->Now());
  series.until = absl::FromUnixSeconds(absl::ToUnixSeconds(now));
  series.after = series.until - kWindow;
  if (!query.pods_of.empty()) return FetchPods(client, query, metric.type, std::move(series), stop);

  series.filter = query.Filter(metric.type);
  ASSIGN_OR_RETURN(Fetched fetched, FetchItems(client, series, stop));
  // The HPA adds the items up, so one that cannot be given spoils them all.
  const auto unusable = std::ranges::find_if_not(fetched.items, IsUsable);
  if (unusable == fetched.items.end()) return fetched;
  return Unavailable(
      "a series of {} has the value {}, which an HPA cannot use. Check what writes it", metric.type,
      unusable->value);
}

absl::StatusOr<Fetched> GoogleFetcher::FetchPods(const MonitoringClient& client,
                                                 const GoogleQuery& query, const std::string& type,
                                                 TimeSeriesQuery series,
                                                 const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const ClusterIdentity identity, options_.service->Identity(stop));
  for (const PodResource& resource : PodResourcesOf(type)) {
    series.filter = fmt::format("{} AND {} = {}{}", ClusterFilter(type, resource.type, identity),
                                resource.namespace_label, Quoted(query.pods_of), query.clauses);
    series.group_by = resource.pod_label;
    absl::StatusOr<Fetched> fetched = FetchItems(client, series, stop);
    if (absl::IsNotFound(fetched.status())) continue;
    if (fetched.ok()) fetched->items = OneForEachPod(fetched->items, series.group_by);
    return fetched;
  }
  return NotFound(
      "no pod of namespace {} in cluster {} has a point of {} in the last 5 minutes. Check what "
      "writes it, and the selector",
      query.pods_of, identity.cluster, type);
}

absl::StatusOr<MetricDescriptor> GoogleFetcher::Describe(const MonitoringClient& client,
                                                         const std::string& project,
                                                         const std::string& type,
                                                         const std::stop_token& stop) {
  const std::pair key(project, type);
  MutexLock lock(mutex_);
  std::erase_if(descriptors_,
                [now = clock_.Now()](const auto& known) { return now >= known.second.expires; });
  if (const auto known = descriptors_.find(key); known != descriptors_.end()) {
    return known->second.descriptor;
  }
  lock.unlock();

  absl::StatusOr<MetricDescriptor> descriptor = client.FindDescriptor(project, type, stop);
  if (!descriptor.ok() && !absl::IsNotFound(descriptor.status())) return descriptor;
  lock.lock();
  if (std::ssize(descriptors_) >= options_.limits.queries) {
    descriptors_.erase(std::ranges::min_element(
        descriptors_, {}, [](const auto& known) { return known.second.expires; }));
  }
  const absl::Duration life = descriptor.ok() ? absl::Hours(1) : options_.interval;
  descriptors_.insert_or_assign(key, KnownDescriptor{descriptor, clock_.Now() + life});
  return descriptor;
}

absl::StatusOr<Fetched> GoogleFetcher::FetchItems(const MonitoringClient& client,
                                                  const TimeSeriesQuery& query,
                                                  const std::stop_token& stop) const {
  Fetched fetched;
  // A series that continues on the next page does so with older points.
  std::map<ItemLabels, Item> items;
  const auto add = [&](const MonitoredSeries& series) -> absl::Status {
    ItemLabels labels = LabelsOf(series);
    if (series.points.empty() || items.contains(labels)) return absl::OkStatus();
    for (const auto& [key, value] : labels) {
      fetched.bytes += kLabelBytes + std::ssize(key) + std::ssize(value);
    }
    ASSIGN_OR_RETURN(items[std::move(labels)], NewestOf(series));
    if (std::ssize(items) > options_.max_series) {
      return Unavailable("the reply has more than {} series (limits.series); narrow the selector",
                         options_.max_series);
    }
    return fetched.bytes > options_.limits.bytes ? TooLargeToCache(options_.limits)
                                                 : absl::OkStatus();
  };
  RETURN_IF_ERROR(client.ListTimeSeries(query, add, stop));
  if (items.empty()) {
    return NotFound("project {} has no point in the last 5 minutes for {}. Check the selector",
                    query.project, Excerpt(query.filter));
  }

  fetched.items.reserve(items.size());
  while (!items.empty()) {
    auto entry = items.extract(items.begin());
    fetched.items.emplace_back(std::move(entry.mapped())).labels = std::move(entry.key());
  }
  return fetched;
}

absl::StatusOr<Fetched> GoogleFetcher::FetchGpus(const MonitoringClient& client,
                                                 const std::string& type,
                                                 const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const ClusterIdentity identity, options_.service->Identity(stop));
  const DcgmField field = FindManagedDcgmField(type).value_or(DcgmField::kGpuUtil);
  Fetched fetched;
  DcgmRows rows(options_.max_series);
  const auto add = [&](const MonitoredSeries& series) {
    // Each is held twice, as a pod's and as a node's.
    fetched.bytes +=
        2 * static_cast<int64_t>(2 * sizeof(Series) + series.points.size() * sizeof(Point));
    if (fetched.bytes > options_.limits.bytes) return TooLargeToCache(options_.limits);
    return rows.Add(field, series.BareLabels(), series.points);
  };
  const Moment began = clock_.Read();
  ASSIGN_OR_RETURN(const absl::Time now, options_.service->Now());
  RETURN_IF_ERROR(
      client.ListTimeSeries({identity.project, ClusterFilter(type, kPrometheusTarget, identity),
                             now - options_.max_age - options_.longest_window, now},
                            add, stop));

  PollResult poll = PollOfGpus(std::move(rows).Finish());
  poll.identity = identity;
  SourceSnapshot empty{
      .name = options_.source, .interval = options_.interval, .max_age = options_.max_age};
  for (const Measure measure : kAllMeasures) empty.feeds.push_back({MetricOf(measure)});
  fetched.gpus = std::make_shared<SourceSnapshot>(
      empty.Updated(std::move(poll), began, options_.longest_window));
  return fetched;
}

}  // namespace usage_adapter
