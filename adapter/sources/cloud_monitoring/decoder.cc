#include "sources/cloud_monitoring/decoder.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace usage_adapter {
namespace {

std::string Label(const SeriesLabels& labels, std::string_view key) {
  return std::string(FirstLabel(labels, {key}));
}

Series DecodeLabels(const MonitoredSeries& series) {
  return {.namespace_name = Label(series.resource_labels, "namespace_name"),
          .pod = Label(series.resource_labels, "pod_name"),
          .container = Label(series.resource_labels, "container_name"),
          .gpu = Label(series.metric_labels, "accelerator_id"),
          .node = Label(series.resource_labels, "node_name"),
          .make = Label(series.metric_labels, "make"),
          .model = Label(series.metric_labels, "model")};
}

// The size never changes, so any believable point will do. NaN if there is none.
double MemorySize(const std::vector<Point>& points) {
  // The lowest of NVIDIA's "no value" sentinels that is not also a real size.
  constexpr double kSentinel = 0x1p47;
  const auto size = std::ranges::find_if(
      points, [](const Point& point) { return point.value > 0 && point.value < kSentinel; });
  return size == points.end() ? NAN : size->value;
}

std::string Describe(const ClusterIdentity& identity) {
  return Excerpt(fmt::format("{}/{}/{}", identity.project, identity.location, identity.cluster));
}

// Each pod, and each GPU of a node, keeps the series of only one of the two. GKE's win a tie.
void KeepFresher(SeriesReading& gkes, SeriesReading dcgms) {
  using Subject = std::pair<SharedString, SharedString>;
  gkes.dropped += dcgms.dropped;
  std::ranges::move(dcgms.impossible, std::back_inserter(gkes.impossible));
  if (dcgms.series.empty()) return;
  const auto subject = [](const Series& series) {
    return Subject(series.namespace_name, series.pod.empty() ? series.gpu : series.pod);
  };
  const auto newest_in = [&](const std::vector<Series>& all) {
    std::map<Subject, absl::Time> newest;
    for (const Series& series : all) {
      absl::Time& time = newest.try_emplace(subject(series), absl::InfinitePast()).first->second;
      for (const Point& point : series.points) {
        if (point.value >= 0 && point.value <= 100) time = std::max(time, point.time);
      }
    }
    return newest;
  };
  const std::map<Subject, absl::Time> of_gke = newest_in(gkes.series);
  std::map<Subject, absl::Time> fresher = newest_in(dcgms.series);
  std::erase_if(fresher, [&](const auto& entry) {
    return of_gke.contains(entry.first) && of_gke.at(entry.first) >= entry.second;
  });
  std::erase_if(gkes.series,
                [&](const Series& series) { return fresher.contains(subject(series)); });
  for (Series& series : dcgms.series) {
    if (fresher.contains(subject(series))) gkes.series.push_back(std::move(series));
  }
}

}  // namespace

TimeSeriesDecoder::TimeSeriesDecoder(ClusterIdentity wanted, int64_t max_series)
    : wanted_(std::move(wanted)), max_series_(max_series), dcgm_(max_series) {}

absl::Status TimeSeriesDecoder::Add(const MonitoredSeries& series) {
  if (const std::optional<DcgmField> field = FindManagedDcgmField(series.type)) {
    ASSIGN_OR_RETURN(const bool ours, IsOurs(series));
    return ours ? dcgm_.Add(*field, series.BareLabels(), series.points) : absl::OkStatus();
  }
  const auto* metric = std::ranges::find(kGoogleMetrics, series.type, &GoogleMetric::type);
  if (metric == kGoogleMetrics.end() || metric->resource != series.resource_type) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool ours, IsOurs(series));
  Series labels = DecodeLabels(series);
  const bool placed =
      !(metric->measure == Measure::kNodeDutyCycle ? labels.node : labels.pod).empty();
  if (!ours || !placed) return absl::OkStatus();

  int64_t count = 0;
  if (metric == &kGoogleMetrics.back()) {
    double& size = memory_sizes_.try_emplace(KeyOf(labels), NAN).first->second;
    if (std::isnan(size)) size = MemorySize(series.points);
    count = std::ssize(memory_sizes_);
  } else {
    std::vector<Series>& all = gkes_[metric->measure].series;
    // A series that one page cuts goes on at the top of the next.
    if (all.empty() || KeyOf(all.back()) != KeyOf(labels)) all.push_back(std::move(labels));
    all.back().points.insert(all.back().points.end(), series.points.begin(), series.points.end());
    count = std::ssize(all);
  }
  if (count <= max_series_) return absl::OkStatus();
  return BadRequest("{} has more than {} series (limits.series)", metric->type, max_series_);
}

TimeSeriesDecoder::Key TimeSeriesDecoder::KeyOf(const Series& series) {
  return {series.namespace_name, series.pod, series.container, series.node, series.gpu};
}

absl::StatusOr<bool> TimeSeriesDecoder::IsOurs(const MonitoredSeries& series) {
  const ClusterIdentity identity{
      Label(series.resource_labels, "project_id"), Label(series.resource_labels, "location"),
      std::string(FirstLabel(series.resource_labels, {"cluster_name", "cluster"}))};
  const auto fits = [&](std::string ClusterIdentity::* part) {
    return (wanted_.*part).empty() || wanted_.*part == identity.*part;
  };
  if (!fits(&ClusterIdentity::project) || !fits(&ClusterIdentity::location) ||
      !fits(&ClusterIdentity::cluster)) {
    return false;
  }
  if (!found_) found_ = identity;
  if (*found_ == identity) return true;
  return BadRequest(
      "it holds several clusters ({} and {}); set the source's project, location and "
      "cluster to choose one",
      Describe(*found_), Describe(identity));
}

PerMeasure<SeriesReading> TimeSeriesDecoder::Finish(PercentExporters* remembered) && {
  for (Series& series : gkes_[Measure::kMemoryUsage].series) {
    const auto size = memory_sizes_.find(KeyOf(series));
    for (Point& point : series.points)
      point.value = size == memory_sizes_.end() ? NAN : 100 * point.value / size->second;
  }
  memory_sizes_.clear();

  // Only a node's series say where a GPU is.
  std::map<SharedString, SharedString> node_of_gpu;
  for (const Series& series : gkes_[Measure::kNodeDutyCycle].series)
    node_of_gpu[series.gpu] = series.node;
  node_of_gpu.erase("");

  PerMeasure<SeriesReading> dcgms = std::move(dcgm_).Finish(remembered);
  for (const Measure measure : kAllMeasures) {
    for (Series& series : gkes_[measure].series) {
      if (series.node.empty()) series.node = node_of_gpu[series.gpu];
    }
    KeepFresher(gkes_[measure], std::move(dcgms[measure]));
  }
  return std::move(gkes_);
}

}  // namespace usage_adapter
