#include "query/series/sampler.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

namespace usage_adapter {
namespace {

// Each point stands for the gap before it, so five points a minute apart cover five minutes.
absl::Duration TimeCovered(const PointHistory& points, absl::Duration interval) {
  const int count = points.size();
  return count == 1 ? interval
                    : (points.newest().time - points.oldest_time()) * count / (count - 1);
}

// Whether the rows counted so far, which end with any of this series' GPU, already cover it.
bool IsCounted(const Series& series, std::span<const SeriesRow> counted) {
  if (series.gpu.empty()) return false;
  for (const SeriesRow& row : counted | std::views::reverse) {
    const Series& other = *row.series;
    if (other.PhysicalGpu() != series.PhysicalGpu()) break;
    if (other.gpu != series.gpu) {
      if (series.gpu == series.PhysicalGpu()) return true;
      continue;
    }
    const bool same_pod = other.pod == series.pod && other.namespace_name == series.namespace_name;
    if (same_pod || (!other.own_share && !series.own_share)) return true;
  }
  return false;
}

// The window ends at the newest point, not now, so that late data still fills a short one.
HeldPoint MeanOverWindow(const PointHistory& points, absl::Duration window, Instant not_before) {
  double sum = 0;
  int count = 0;
  for (const HeldPoint& point : points.After(points.newest().time - window)) {
    if (point.time < not_before) break;
    sum += point.value;
    ++count;
  }
  return count == 0 ? points.newest() : HeldPoint{points.newest().time, sum / count};
}

absl::Status Described(const SourceSnapshot& source, const PodFailure& failure) {
  return WithContext(source.is_outside
                         ? fmt::format("source {}: server {}", source.name, failure.pod)
                         : fmt::format("pod {}", failure.pod),
                     failure.why);
}

}  // namespace

absl::Duration SeriesRow::WarmUp() const {
  const absl::Duration usual = source->interval + source->interval;
  return series->sampling == Series::Sampling::kLateMean ? std::max(usual, absl::Minutes(1))
                                                         : usual;
}

Sampler::Sampler(const Plan& plan, const World& world, DescribedPods described, Trace* trace)
    : plan_(plan),
      world_(world),
      described_(described),
      trace_(trace),
      leaves_out_tpus_(
          !plan.metric->has_tpus &&
          std::ranges::none_of(
              plan.filters, [](const Filter& filter) { return filter.key.field == Field::kMake; })),
      view_(world.cluster == nullptr ? nullptr : &world.cluster->Namespace(plan.namespace_name)) {
  for (const auto& source : world.sources) {
    in_namespace_.push_back(
        source->FeedOf(*plan.metric)
            .series->InNamespace(source->is_outside ? "" : std::string_view(plan.namespace_name)));
  }
}

std::vector<SeriesRow> Sampler::RowsInScope() const {
  const Metric& metric = *plan_.metric;
  const bool whole_cluster = !metric.IsNamespaced() || plan_.crosses_namespaces;
  std::vector<SeriesRow> rows;
  if (!described_.IsAll()) {
    for (const std::string_view pod : described_.Names()) AppendRowsOfPod(pod, rows);
    return rows;
  }
  for (const auto& source : world_.sources) {
    const SeriesTable& table = *source->FeedOf(metric).series;
    AppendRows(*source, whole_cluster ? table.All() : table.InNamespace(plan_.namespace_name),
               rows);
    // A series with no namespace is served in all.
    if ((metric.scope == Scope::kNamespace || metric.asks_pods) && !whole_cluster &&
        !plan_.namespace_name.empty()) {
      AppendRows(*source, table.InNamespace(""), rows);
    }
  }
  if (metric.scope == Scope::kNamespace) DropFallback(rows);
  if (world_.cluster == nullptr || metric.device_feed.empty()) return rows;
  const auto& namespaces = world_.cluster->namespaces;
  const auto [first, last] = whole_cluster ? std::pair(namespaces.begin(), namespaces.end())
                                           : namespaces.equal_range(plan_.namespace_name);
  for (const auto& [name, view] : std::ranges::subrange(first, last)) {
    for (const NamespaceView::PodEntry& entry : view->pods()) AppendSharedGpu(name, entry, rows);
  }
  return rows;
}

// `or vector(0)` adds a series with no labels even beside others, whose mean it would lower.
void Sampler::DropFallback(std::vector<SeriesRow>& rows) const {
  const auto is_bare = [](const SeriesRow& row) { return row.series->labels.empty(); };
  const auto is_real = [&](const SeriesRow& row) {
    return !is_bare(row) && HasSample(row, Instant::InfinitePast());
  };
  if (std::ranges::any_of(rows, is_real)) std::erase_if(rows, is_bare);
}

void Sampler::AppendRowsOfPod(std::string_view pod, std::vector<SeriesRow>& rows) const {
  const size_t others = rows.size();
  for (size_t i = 0; i < in_namespace_.size(); ++i)
    AppendRows(*world_.sources[i], SeriesTable::OfPod(in_namespace_[i], pod), rows);
  if (world_.cluster == nullptr || plan_.metric->device_feed.empty()) return;
  const auto is_fresh = [&](const SeriesRow& row) {
    return world_.now.instant - row.points->newest().time <= row.MaxAge();
  };
  if (std::ranges::any_of(std::span(rows).subspan(others), is_fresh)) return;
  if (const auto* entry = view_->FindPod(pod)) {
    AppendSharedGpu(plan_.namespace_name, *entry, rows);
  }
}

// Sources name at most one of the pods that share a GPU, unless the exporter is told to name all.
// Where the node has only one GPU, the others must be on it too.
void Sampler::AppendSharedGpu(const std::string& namespace_name,
                              const NamespaceView::PodEntry& entry,
                              std::vector<SeriesRow>& rows) const {
  const Pod& pod = *entry.pod;
  if (pod.gpu_container.empty()) return;
  const Node* node = world_.cluster->FindNode(pod.node);
  if (node == nullptr || !node->SharesGpus()) return;
  const auto has_own_row = [&](const auto& source) {
    return std::ranges::any_of(
        source->FeedOf(*plan_.metric).series->OfPod(namespace_name, pod.name),
        [&](const HeldSeries& own) {
          return world_.now.instant - own.points.newest().time <= source->MaxAge(&own.points);
        });
  };
  if (std::ranges::any_of(world_.sources, has_own_row)) return;
  for (const auto& source : world_.sources) {
    const Feed* of_nodes = source->Find(plan_.metric->device_feed);
    if (of_nodes == nullptr) continue;
    const auto devices = of_nodes->series->OfNode(pod.node);
    if (devices.size() != 1) continue;
    Series& series = borrowed_.emplace_back(*devices.front().labels);
    series.namespace_name = namespace_name;
    series.pod = pod.name;
    series.container = pod.gpu_container;
    rows.push_back({source.get(), plan_.metric, &series, world_.cluster.get(), &entry,
                    &devices.front().points});
  }
}

void Sampler::AppendRows(const SourceSnapshot& source, std::span<const HeldSeries> series,
                         std::vector<SeriesRow>& rows) const {
  const ClusterView* cluster = world_.cluster.get();
  for (const auto& [labels, points] : series) {
    if (leaves_out_tpus_ && labels->make == "cloud-tpu") continue;
    const NamespaceView* view = cluster == nullptr || labels->namespace_name == plan_.namespace_name
                                    ? view_
                                    : &cluster->Namespace(labels->namespace_name);
    const NamespaceView::PodEntry* pod = view == nullptr ? nullptr : view->FindPod(labels->pod);
    rows.push_back({&source, plan_.metric, labels.get(), cluster, pod, &points});
  }
}

std::string_view Sampler::WhyGone(const SeriesRow& row) const {
  const ClusterView* cluster = row.cluster;
  if (cluster == nullptr || row.source->is_outside) return "";
  if (!plan_.metric->IsPerPod()) {
    if (plan_.metric->scope != Scope::kNode || row.series->node_is_host_name) return "";
    const bool nodes_known =
        !cluster->nodes->empty() && cluster->nodes_health.At(world_.now.instant).ok();
    return nodes_known && cluster->FindNode(row.series->node) == nullptr ? "its node is deleted"
                                                                         : "";
  }
  if (row.pod == nullptr) return "its pod is deleted";
  const Pod& pod = *row.pod->pod;
  if (pod.terminating) return "its pod is terminating";
  if (pod.phase == Pod::Phase::kFinished) return "its pod has finished";
  return IsOfEarlierPod(row) ? "it is from an earlier pod of that name" : "";
}

// A source goes on naming a deleted pod for a while, so the GPU that it had can have points from
// after its namesake was made.
bool Sampler::IsOfEarlierPod(const SeriesRow& row) const {
  const Pod& pod = *row.pod->pod;
  const Series& series = *row.series;
  if (row.points->newest().time < pod.created) return true;
  const auto any_of_pod = [&](const auto& holds) {
    return std::ranges::any_of(
        row.source->FeedOf(*plan_.metric).series->OfPod(series.namespace_name, series.pod), holds);
  };
  const bool elsewhere = !series.node.empty() && !pod.node.empty() && series.node != pod.node;
  if (elsewhere &&
      any_of_pod([&](const HeldSeries& other) { return other.labels->node == pod.node; }))
    return true;
  if (row.points->oldest_time() >= pod.created) return false;
  if (elsewhere && (!series.node_is_host_name || row.cluster->FindNode(series.node) != nullptr))
    return true;
  const auto has_replaced_it = [&](const HeldSeries& other) {
    return other.labels->gpu != series.gpu && other.points.oldest_time() >= pod.created &&
           other.points.newest().time > row.points->newest().time + row.source->interval / 2;
  };
  return any_of_pod(has_replaced_it);
}

bool Sampler::HasSample(const SeriesRow& row, Instant not_before) const {
  const Instant newest = row.points->newest().time;
  return newest >= not_before && world_.now.instant - newest <= row.MaxAge() &&
         WhyGone(row).empty();
}

bool Sampler::Sample(SeriesRow& row, const Cuts& cuts) {
  const auto refuse = [&](std::string_view reason) {
    LeaveOut(row, reason);
    return false;
  };
  if (const std::string_view gone = WhyGone(row); !gone.empty()) return refuse(gone);
  const auto accepts = [&](const Filter& filter) { return Accepts(filter, row); };
  if (!std::ranges::all_of(plan_.filters, accepts)) return refuse("the selector excludes it");

  const HeldPoint& newest = row.points->newest();
  if (world_.now.instant - newest.time > row.MaxAge()) {
    newest_stale_ = std::max(newest_stale_, newest.time);
    return refuse("it is older than maxAge");
  }
  if (newest.time < cuts.not_before) return refuse("it is from too soon after its pod was Ready");

  row.sample = newest;
  shares_unseen_ = shares_unseen_ || row.series->shares_unseen;
  warm_up_ = std::max(warm_up_, row.WarmUp());
  if (plan_.window == absl::ZeroDuration()) {
    if (row.series->sampling == Series::Sampling::kSnapshot && cuts.snapshots_start < newest.time) {
      row.sample = MeanOverWindow(*row.points, std::min(absl::Minutes(1), row.source->max_age),
                                  cuts.snapshots_start);
    }
    return true;
  }
  const Instant created = row.pod == nullptr ? Instant::InfinitePast() : row.pod->pod->created;
  row.sample = MeanOverWindow(*row.points, plan_.window, std::max(cuts.window_start, created));
  longest_series_ = std::max(longest_series_, TimeCovered(*row.points, row.source->interval));
  return true;
}

void Sampler::LeaveOut(const SeriesRow& row, std::string_view reason) {
  Record(row, row.points->newest(), reason);
}

void Sampler::TraceImpossible() const {
  if (trace_ == nullptr) return;
  const std::string& name = plan_.metric->scope == Scope::kNode ? "" : plan_.namespace_name;
  for (const auto& source : world_.sources) {
    for (Series series : source->FeedOf(*plan_.metric).series->ImpossibleIn(name)) {
      const Point point = std::exchange(series.points, {}).front();
      trace_->rows.push_back({source->name, std::move(series), point, "its value is impossible"});
    }
  }
}

void Sampler::CountEachGpuOnce(std::vector<SeriesRow>& rows) {
  if (rows.size() == 1) {
    Record(rows[0], rows[0].sample, "");
    return;
  }
  if (plan_.metric->IsPerPod() && !plan_.metric->keys.Has(Field::kGpu)) {
    for (const SeriesRow& row : TakeRepeatedScrapes(rows))
      Record(row, row.sample, "another job or source scrapes the same pod");
  }
  // A GPU's instances come before it, and fresher rows before older ones.
  std::ranges::stable_sort(rows, [](const SeriesRow& a, const SeriesRow& b) {
    return std::tuple(a.series->PhysicalGpu(), std::string_view(b.series->gpu), b.sample.time) <
           std::tuple(b.series->PhysicalGpu(), std::string_view(a.series->gpu), a.sample.time);
  });
  std::vector<SeriesRow> counted;
  for (const SeriesRow& row : rows) {
    const bool repeat = IsCounted(*row.series, counted);
    Record(row, row.sample, repeat ? "another row reports the same GPU" : "");
    if (!repeat) counted.push_back(row);
  }
  rows = std::move(counted);
}

absl::Status Sampler::NoteFailureOf(std::string_view namespace_name, std::string_view pod) {
  absl::Status noted;
  if (!plan_.metric->asks_pods) return noted;
  for (const auto& source : world_.sources) {
    const SeriesTable& table = *source->FeedOf(*plan_.metric).series;
    if (!plan_.Admits(Field::kSource, source->name)) continue;
    const PodFailure* failure = table.FailureOf(namespace_name, pod);
    // One source that can read the pod is enough.
    if (failure == nullptr && !table.OfPod(namespace_name, pod).empty()) return absl::OkStatus();
    if (failure != nullptr && (noted.ok() || ReasonOf(failure->why) == Reason::kNotAnswering))
      noted = Described(*source, *failure);
  }
  if (noted.ok()) return noted;
  if (trace_ != nullptr) trace_->steps.emplace_back(MessageOf(noted));
  return failed_pods_.emplace_back(noted);
}

void Sampler::NoteFailuresInScope() {
  std::set<std::pair<std::string_view, std::string_view>> pods;
  for (const auto& source : world_.sources) {
    const SeriesTable& table = *source->FeedOf(*plan_.metric).series;
    const bool takes_all = plan_.crosses_namespaces || source->is_outside;
    for (const PodFailure& failure :
         takes_all ? table.FailedPods() : table.FailedPodsIn(plan_.namespace_name)) {
      if (IsSelected(*source, failure)) pods.emplace(failure.namespace_name, failure.pod);
    }
  }
  for (const auto& [namespace_name, pod] : pods) NoteFailureOf(namespace_name, pod).IgnoreError();
}

// A pod that gave no page may have any container or model.
bool Sampler::IsSelected(const SourceSnapshot& source, const PodFailure& failure) const {
  const ClusterView* cluster = world_.cluster.get();
  const Series series{.namespace_name = failure.namespace_name, .pod = failure.pod};
  const SeriesRow row{&source, plan_.metric, &series, cluster,
                      cluster == nullptr
                          ? nullptr
                          : cluster->Namespace(failure.namespace_name).FindPod(failure.pod)};
  if (row.pod == nullptr ? !source.is_outside || !described_.IsAll()
                         : !row.pod->pod->IsLive() || !described_.Has(*row.pod->pod))
    return false;
  return std::ranges::all_of(plan_.filters, [&](const Filter& filter) {
    return filter.key.field == Field::kContainer || filter.key.field == Field::kModelName ||
           Accepts(filter, row);
  });
}

absl::Status Sampler::CheckAllAnswer() const {
  for (const absl::Status& failure : failed_pods_) {
    if (ReasonOf(failure) == Reason::kNotAnswering)
      return Like(failure)("{}. It may be the busiest, so the HPA holds", MessageOf(failure));
  }
  return absl::OkStatus();
}

absl::Status Sampler::CheckWindow() const { return CheckWindowHeld(plan_.window, longest_series_); }

std::vector<std::string> Sampler::SourceFailures() const {
  std::vector<std::string> failures;
  for (const auto& source : world_.sources) {
    const Feed& feed = source->FeedOf(*plan_.metric);
    absl::Status status = feed.status;
    const auto& of_namespaces = feed.series->failures();
    if (const auto own = of_namespaces.find(plan_.namespace_name); own != of_namespaces.end())
      status.Update(own->second);
    // The failures of outside servers are told one by one.
    const bool is_told = source->is_outside && feed.partial;
    if (status.ok() || is_told || !plan_.Admits(Field::kSource, source->name)) continue;
    failures.push_back(fmt::format("source {}: {}", source->name, MessageOf(status)));
  }
  constexpr size_t kMostNamed = 3;
  for (const absl::Status& failure : failed_pods_ | std::views::take(kMostNamed))
    failures.emplace_back(MessageOf(failure));
  if (failed_pods_.size() > kMostNamed)
    failures.push_back(fmt::format("{} more pods fail", failed_pods_.size() - kMostNamed));
  return failures;
}

std::vector<std::string> Sampler::Warnings() const {
  std::vector<std::string> warnings = SourceFailures();
  if (shares_unseen_)
    warnings.emplace_back(
        "dcgm-exporter gives every pod of a GPU that is in use a share of 0, so they read the "
        "whole GPU's figure. Give the exporter hostPID: true");
  return warnings;
}

void Sampler::Record(const SeriesRow& row, HeldPoint sample, std::string_view left_out) {
  if (trace_ == nullptr) return;
  trace_->rows.push_back({row.source->name, *row.series, sample.AsSeen(world_.now), left_out});
}

std::vector<SeriesRow> TakeRepeatedScrapes(std::vector<SeriesRow>& rows) {
  using Pair = std::pair<std::string_view, std::string_view>;
  using Job = std::array<std::string_view, 4>;
  // Of a pod's jobs the first counts, and of that job's endpoints at one address the first.
  struct Chosen {
    Job job;
    std::map<std::string_view, std::string_view> endpoints{};
  };
  const auto label = [](const SeriesRow& row, std::string_view key) {
    return FirstLabel(row.series->labels, {key});
  };
  const auto job_of = [&](const SeriesRow& row) {
    return Job{row.source->name, label(row, "job"), label(row, "service"),
               label(row, "prometheus_replica")};
  };
  const auto pod_of = [](const SeriesRow& row) {
    return Pair(row.series->namespace_name, row.series->pod);
  };
  std::map<Pair, Chosen> chosen;
  for (const SeriesRow& row : rows) {
    Chosen& best = chosen.try_emplace(pod_of(row), Chosen{job_of(row)}).first->second;
    if (job_of(row) < best.job) best = {job_of(row)};
    if (job_of(row) != best.job) continue;
    std::string_view& endpoint =
        best.endpoints.try_emplace(label(row, "instance"), label(row, "endpoint")).first->second;
    endpoint = std::min(endpoint, label(row, "endpoint"));
  }
  const auto repeats = std::ranges::stable_partition(rows, [&](const SeriesRow& row) {
    const Chosen& best = chosen.at(pod_of(row));
    if (row.source->name != best.job.front()) return false;
    // Without a job, `endpoint` and `service` may be the server's own labels.
    return label(row, "job").empty() ||
           (job_of(row) == best.job &&
            label(row, "endpoint") == best.endpoints.at(label(row, "instance")));
  });
  std::vector<SeriesRow> taken(repeats.begin(), repeats.end());
  rows.erase(repeats.begin(), repeats.end());
  return taken;
}

HeldPoint SampleOfPod(const Metric& metric, std::span<const SeriesRow> rows) {
  HeldPoint sample = MeanOf(rows);
  if (!metric.adds_series) return sample;
  sample.value *= static_cast<double>(rows.size());
  if (metric.IsPercentage()) sample.value = std::min(sample.value, 100.0);
  return sample;
}

HeldPoint MeanOf(std::span<const SeriesRow> rows) {
  INVARIANT(!rows.empty());
  HeldPoint mean{Instant::InfiniteFuture()};
  for (const SeriesRow& row : rows) {
    mean.time = std::min(mean.time, row.sample.time);
    mean.value += row.sample.value;
  }
  mean.value /= static_cast<double>(rows.size());
  return mean;
}

}  // namespace usage_adapter
