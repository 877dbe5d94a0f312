#include "query/current_usage.h"

#include <map>

#include "model/recorded.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

void Set(ItemLabels& labels, std::string name, std::string_view value) {
  if (!value.empty()) labels.insert_or_assign(std::move(name), std::string(value));
}

ItemLabels NamesOf(const Series& series) {
  ItemLabels labels;
  Set(labels, "namespace", series.namespace_name);
  Set(labels, "pod", series.pod);
  Set(labels, "gpu", series.gpu);
  Set(labels, "node", series.node);
  Set(labels, "model", series.model);
  // It is all that tells apart GPUs with no id.
  if (series.gpu.empty()) Set(labels, "container", series.container);
  return labels;
}

void AddPlace(const NamespaceView::PodEntry& entry, ItemLabels& labels) {
  Set(labels, "node", entry.pod->node);
  labels["workload"] = entry.WorkloadName();
}

ItemLabels LabelsOf(const SeriesRow& row) {
  ItemLabels labels = NamesOf(*row.series);
  labels["source"] = row.source->name;
  if (!row.series->pod.empty()) labels["workload"] = "Pod/" + row.series->pod.str();
  if (row.pod != nullptr) AddPlace(*row.pod, labels);
  return labels;
}

// What only the history keeps of a series.
void AddDetails(const Metric& metric, const Series& series, ItemLabels& labels) {
  if (series.gpu != series.PhysicalGpu()) labels["gpu_slices"] = std::to_string(series.slices);
  if (!metric.device_feed.empty())
    labels["gpu_share"] = series.own_share ? kOwnShare : kWholeDevice;
  for (const auto& [key, value] : series.labels) {
    if (metric.asks_pods) {
      Set(labels, key, value);
    } else if (LabelIn(labels, key) != value) {
      Set(labels, std::string(kResultLabelPrefix) + key, value);
    }
  }
}

void AddPodLabels(const Pod& pod, std::span<const std::string> keys, ItemLabels& labels) {
  for (const std::string& key : keys)
    Set(labels, std::string(kPodLabelPrefix) + key, pod.labels.Find(key).value_or(""));
}

bool KnowsPods(const World& world) {
  return world.cluster == nullptr || world.cluster->workloads_health.At(world.now.instant).ok();
}

using OnSeriesRow = absl::FunctionRef<void(UsageSample sample, const SeriesRow* row)>;

void VisitSeries(const Metric& metric, const World& world, OnSeriesRow visit) {
  if (metric.IsPerPod() && !KnowsPods(world)) return;
  const Plan plan{.metric = &metric, .crosses_namespaces = true};
  Sampler sampler(plan, world, {}, nullptr);
  std::map<ObjectKey, std::vector<SeriesRow>> by_pod;
  for (SeriesRow& row : sampler.RowsInScope()) {
    if (sampler.Sample(row)) by_pod[{row.series->namespace_name, row.series->pod}].push_back(row);
  }
  for (auto& [pod, rows] : by_pod) {
    sampler.CountEachGpuOnce(rows);
    for (const SeriesRow& row : rows)
      visit({&metric, LabelsOf(row), row.sample.AsSeen(world.now)}, &row);
  }
}

void VisitQueues(const Metric& metric, const SourceSnapshot& source, Moment now,
                 OnSeriesRow visit) {
  const QueueTable& table = *source.FeedOf(metric).queues;
  if (table.polls().empty() || now.instant - table.polls().back() > source.max_age) return;
  for (const QueueSeries& series : table.All()) {
    if (!series.missing.ok()) continue;
    ItemLabels labels = series.key.ToLabels();
    labels["source"] = source.name;
    visit({&metric,
           std::move(labels),
           {now.WallOf(table.polls().back()), series.changes.back().value},
           series.leaf},
          nullptr);
  }
}

void VisitMetric(const Metric& metric, const World& world, OnSeriesRow visit) {
  // Google's names repeat ours.
  if (metric.feed != metric.name) return;
  const World serving = World(world).Serving(metric);
  if (!metric.HasSeries()) {
    for (const auto& source : serving.sources) VisitQueues(metric, *source, world.now, visit);
  } else if (!serving.sources.empty()) {
    VisitSeries(metric, serving, visit);
  }
}

}  // namespace

std::vector<UsageSample> CurrentUsage(const World& world) {
  std::vector<UsageSample> samples;
  for (const Metric& metric : AllMetrics()) {
    // A model server is scraped only while it is wanted.
    if (metric.asks_pods) continue;
    VisitMetric(metric, world, [&](UsageSample sample, const SeriesRow* /*row*/) {
      samples.push_back(std::move(sample));
    });
  }
  return samples;
}

void ForEachRecordedSample(const World& world, const Catalogue& catalogue,
                           std::span<const std::string> pod_labels, OnUsage visit) {
  for (const Metric* metric : catalogue.Listed()) {
    VisitMetric(*metric, world, [&](UsageSample sample, const SeriesRow* row) {
      if (row != nullptr) AddDetails(*metric, *row->series, sample.labels);
      if (row != nullptr && row->pod != nullptr)
        AddPodLabels(*row->pod->pod, pod_labels, sample.labels);
      visit(std::move(sample));
    });
  }
}

void ForEachSilentPod(const World& world, std::span<const std::string> pod_labels, OnUsage visit) {
  const Metric& duty_cycle = **FindMetric("gpu_duty_cycle");
  const World serving = World(world).Serving(duty_cycle);
  if (serving.sources.empty() || world.cluster == nullptr || !KnowsPods(world)) return;
  // A late source still dates a new pod's first samples to their own time.
  absl::Duration patience;
  for (const auto& source : serving.sources) patience = std::max(patience, source->MaxAge());
  for (const auto& [name, view] : world.cluster->namespaces) {
    const Plan plan{.metric = &duty_cycle, .namespace_name = name};
    const Sampler sampler(plan, serving, {}, nullptr);
    for (const NamespaceView::PodEntry& entry : view->pods()) {
      const Pod& pod = *entry.pod;
      if (pod.gpus == 0 || pod.containers_started > world.now.wall - patience ||
          !IsSilent(sampler, entry))
        continue;
      ItemLabels labels = {{"namespace", name}, {"pod", pod.name}};
      AddPlace(entry, labels);
      AddPodLabels(pod, pod_labels, labels);
      visit(
          {&kGpusWithoutData, std::move(labels), {world.now.wall, static_cast<double>(pod.gpus)}});
    }
  }
}

ItemLabels RecordedIdentity(ItemLabels recorded) {
  const bool has_pod = recorded.contains("pod");
  std::erase_if(recorded, [&](const auto& label) {
    const std::string& name = label.first;
    return name == "source" || name == "workload" || name.starts_with(kPodLabelPrefix) ||
           (has_pod && (name == "node" || name == "result.node"));
  });
  return recorded;
}

ItemLabels RecordedIdentity(const Metric& metric, const Series& series) {
  ItemLabels labels = NamesOf(series);
  AddDetails(metric, series, labels);
  return RecordedIdentity(std::move(labels));
}

}  // namespace usage_adapter
