#include "query/current_usage.h"

#include <map>

#include "query/sampler.h"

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

void AddGpus(const Metric& metric, const World& world, std::vector<UsageSample>& samples) {
  if (metric.IsPerPod() && world.cluster != nullptr &&
      !world.cluster->workloads_health.At(world.now).ok()) {
    return;
  }
  const GpuQuery query{.metric = &metric, .crosses_namespaces = true};
  Sampler sampler(query, world, nullptr);
  std::map<ObjectKey, std::vector<SeriesRow>> by_pod;
  for (SeriesRow& row : sampler.RowsInScope()) {
    if (sampler.Sample(row)) by_pod[{row.series->namespace_name, row.series->pod}].push_back(row);
  }
  for (auto& [pod, rows] : by_pod) {
    sampler.CountEachGpuOnce(rows);
    for (const SeriesRow& row : rows) {
      samples.push_back({&metric, LabelsOfGpu(row), row.sample});
      // All that tells apart GPUs with no id.
      if (row.series->gpu.empty() && !row.series->container.empty()) {
        samples.back().labels["container"] = row.series->container;
      }
    }
  }
}

void AddQueues(const Metric& metric, const SourceSnapshot& source, absl::Time now,
               std::vector<UsageSample>& samples) {
  const QueueTable& table = *source.QueueFeedOf(metric.name).table;
  if (table.polls().empty() || now - table.polls().back() > source.max_age) return;
  for (const QueueSeries& series : table.All()) {
    if (!series.missing.ok()) continue;
    samples.push_back({&metric,
                       series.key.ToLabels(),
                       {table.polls().back(), series.changes.back().value},
                       series.leaf});
    samples.back().labels["source"] = source.name;
  }
}

}  // namespace

std::vector<UsageSample> CurrentUsage(const World& world) {
  std::vector<UsageSample> samples;
  for (const Metric& metric : AllMetrics()) {
    if (metric.subject != Subject::kGpus) {
      for (const auto& source : world.sources) AddQueues(metric, *source, world.now, samples);
    } else if (!metric.Kind().empty()) {  // Google's names repeat ours.
      AddGpus(metric, world, samples);
    }
  }
  return samples;
}

}  // namespace usage_adapter
