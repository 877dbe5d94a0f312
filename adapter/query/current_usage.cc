#include <map>

#include "query/query.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

ItemLabels LabelsOfGpu(const SeriesRow& row) {
  const Series& series = *row.series;
  ItemLabels labels = {{"source", row.source->name}, {"namespace", series.namespace_name},
                       {"pod", series.pod},          {"gpu", series.gpu},
                       {"node", series.node},        {"model", series.model}};
  if (row.pod != nullptr && !row.pod->pod->node.empty()) labels["node"] = row.pod->pod->node;
  if (row.pod != nullptr && !row.pod->workloads.empty()) {
    labels["workload"] = row.pod->workloads.front()->ref.ToString();
  } else if (!series.pod.empty()) {
    labels["workload"] = "Pod/" + series.pod.str();
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

void AddSeries(const Metric& metric, const World& world, std::vector<UsageSample>& samples) {
  if (metric.IsPerPod() && world.cluster != nullptr &&
      !world.cluster->workloads_health.At(world.now.instant).ok()) {
    return;
  }
  const Plan plan{.metric = &metric, .crosses_namespaces = true};
  Sampler sampler(plan, world, {}, nullptr);
  std::map<ObjectKey, std::vector<SeriesRow>> by_pod;
  for (SeriesRow& row : sampler.RowsInScope()) {
    if (sampler.Sample(row)) by_pod[{row.series->namespace_name, row.series->pod}].push_back(row);
  }
  for (auto& [pod, rows] : by_pod) {
    sampler.CountEachGpuOnce(rows);
    for (const SeriesRow& row : rows) {
      samples.push_back({&metric, LabelsOfGpu(row), row.sample.AsSeen(world.now)});
      // All that tells apart GPUs with no id.
      if (row.series->gpu.empty() && !row.series->container.empty()) {
        samples.back().labels["container"] = row.series->container;
      }
    }
  }
}

void AddQueues(const Metric& metric, const SourceSnapshot& source, Moment now,
               std::vector<UsageSample>& samples) {
  const QueueTable& table = *source.FeedOf(metric).queues;
  if (table.polls().empty() || now.instant - table.polls().back() > source.max_age) return;
  for (const QueueSeries& series : table.All()) {
    if (!series.missing.ok()) continue;
    samples.push_back({&metric,
                       series.key.ToLabels(),
                       {now.WallOf(table.polls().back()), series.changes.back().value},
                       series.leaf});
    samples.back().labels["source"] = source.name;
  }
}

}  // namespace

std::vector<UsageSample> CurrentUsage(const World& world) {
  std::vector<UsageSample> samples;
  for (const Metric& metric : AllMetrics()) {
    // Google's names repeat ours, and a model server is scraped only while it is wanted.
    if (metric.feed != metric.name || metric.asks_pods) continue;
    const World serving = World(world).Serving(metric);
    if (metric.HasSeries()) {
      if (!serving.sources.empty()) AddSeries(metric, serving, samples);
    } else {
      for (const auto& source : serving.sources) AddQueues(metric, *source, world.now, samples);
    }
  }
  return samples;
}

}  // namespace usage_adapter
