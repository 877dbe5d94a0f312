#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "query/query.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

// The only pods that `filter` can accept, where it names them or their workloads.
std::optional<std::set<std::string_view>> PodsNamedBy(const Filter& filter,
                                                      const Sampler& sampler) {
  const std::vector<std::string>& names = filter.requirement.values;
  const Field field = filter.key.field;
  if (filter.requirement.op != Operator::kIn) return {};
  if (field == Field::kPod) return std::set<std::string_view>(names.begin(), names.end());
  if (field != Field::kDeployment && field != Field::kStatefulSet) return {};

  const NamespaceView& view = sampler.world().cluster->Namespace(sampler.plan().namespace_name);
  std::set<std::string_view> pods;
  for (const std::string& name : names) {
    const Workload* workload =
        view.FindWorkload(field == Field::kDeployment ? WorkloadRef::Deployment(name)
                                                      : WorkloadRef::StatefulSet(name));
    if (workload == nullptr) continue;
    for (const Pod* pod : workload->pods) pods.insert(pod->name);
    for (const Pod* pod : workload->strangers) pods.insert(pod->name);
  }
  return pods;
}

// Nothing if the whole namespace has to be read, which may hold every pod in the cluster.
std::optional<std::set<std::string_view>> CandidatePods(const Sampler& sampler) {
  if (sampler.plan().crosses_namespaces || !sampler.described().IsAll()) return {};
  // A selector has to spell an outside server's name in another way.
  if (std::ranges::any_of(sampler.world().sources, &SourceSnapshot::is_outside)) return {};
  for (const Filter& filter : sampler.plan().filters) {
    if (auto pods = PodsNamedBy(filter, sampler)) return pods;
  }
  return {};
}

std::vector<SeriesRow> CandidateRows(const Sampler& sampler) {
  const auto pods = CandidatePods(sampler);
  // A trace also lists what the selector excludes.
  if (!pods || sampler.trace() != nullptr) return sampler.RowsInScope();
  std::vector<SeriesRow> rows;
  for (const std::string_view pod : *pods) sampler.AppendRowsOfPod(pod, rows);
  return rows;
}

std::optional<ItemLabels> GroupOf(const SeriesRow& row, const std::vector<SelectorKey>& by) {
  ItemLabels labels;
  for (const SelectorKey& key : by) {
    const std::vector<std::string_view> values = ValuesOf(key, row);
    if (values.empty()) return {};
    labels.emplace(key.name, values.front());
  }
  return labels;
}

// In a mean over GPUs, one that is partitioned weighs as much as any other, and its instances share
// that by their size. CountEachGpuOnce() has put them together.
std::vector<double> ValuesOfWholeGpus(std::span<const SeriesRow> rows, Trace* trace) {
  std::vector<double> values;
  for (auto row = rows.begin(); row != rows.end();) {
    const auto first = row;
    const std::string_view gpu = first->series->PhysicalGpu();
    double sum = 0;
    double slices = 0;
    do {
      sum += row->sample.value * row->series->slices;
      slices += row->series->slices;
    } while (++row != rows.end() && !gpu.empty() && row->series->PhysicalGpu() == gpu);
    values.push_back(sum / slices);
    if (trace != nullptr && row - first > 1) {
      trace->steps.push_back(fmt::format("the {} instances of {} average {:.10g}, weighted by size",
                                         row - first, gpu, values.back()));
    }
  }
  return values;
}

// One value for each pod. Series with no pod each stand alone.
std::vector<double> ValuesToReduce(const Plan& plan, std::vector<SeriesRow> rows, Trace* trace) {
  const Metric& metric = *plan.metric;
  if (!metric.IsPerPod() && plan.reducer == kMean) return ValuesOfWholeGpus(rows, trace);
  const auto pod_of = [](const SeriesRow& row) {
    return std::tie(row.series->namespace_name, row.series->pod);
  };
  std::ranges::stable_sort(rows, {}, pod_of);
  std::vector<double> values;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = first->series->pod.empty()
                          ? first + 1
                          : std::ranges::upper_bound(first, rows.end(), pod_of(*first), {}, pod_of);
    values.push_back(SampleOfPod(metric, {first, last}).value);
    if (trace != nullptr && last - first > 1) {
      trace->steps.push_back(fmt::format(
          "the {} {} of pod {} {} {:.10g}", last - first, metric.wording.many, first->series->pod,
          metric.adds_series ? "add up to" : "average", values.back()));
    }
    first = last;
  }
  return values;
}

}  // namespace

bool IsSilent(const Sampler& sampler, const NamespaceView::PodEntry& entry) {
  const Pod& pod = *entry.pod;
  if (!pod.IsLive() || pod.phase != Pod::Phase::kRunning) return false;
  std::vector<SeriesRow> rows;
  sampler.AppendRowsOfPod(pod.name, rows);
  const bool holds_gpu = !pod.gpu_container.empty() && sampler.plan().metric->keys.Has(Field::kGpu);
  const auto counts = [&](const SeriesRow& row) {
    return sampler.HasSample(row, Instant::InfinitePast());
  };
  return (holds_gpu || !rows.empty()) && std::ranges::none_of(rows, counts) &&
         SelectsPod(sampler.plan(), entry);
}

std::vector<std::string> SilentWorkloads(const Sampler& sampler) {
  const Plan& plan = sampler.plan();
  if (sampler.world().cluster == nullptr || !plan.metric->IsPerPod()) return {};
  const NamespaceView& view = sampler.world().cluster->Namespace(plan.namespace_name);
  std::set<std::string> names;
  const auto add = [&](const NamespaceView::PodEntry* entry) {
    if (entry == nullptr || !IsSilent(sampler, *entry)) return;
    names.insert(fmt::format("{}/{}", plan.namespace_name, entry->WorkloadName()));
  };
  if (const auto pods = CandidatePods(sampler)) {
    for (const std::string_view pod : *pods) add(view.FindPod(pod));
  } else {
    for (const NamespaceView::PodEntry& entry : view.pods()) add(&entry);
  }
  return {names.begin(), names.end()};
}

std::string WarningOfSilent(const Metric& metric, std::vector<std::string> workloads) {
  return fmt::format("running pods with no fresh {} sample are left out, in {}",
                     metric.wording.sample, ListSome(std::move(workloads)));
}

absl::StatusOr<Answer> PlainAnswer(Sampler& sampler) {
  const Plan& plan = sampler.plan();
  std::map<ItemLabels, std::vector<SeriesRow>> groups;
  for (SeriesRow& row : CandidateRows(sampler)) {
    if (!sampler.Sample(row)) continue;
    if (const std::optional<ItemLabels> labels = GroupOf(row, plan.by)) {
      groups[*labels].push_back(row);
    } else {
      sampler.LeaveOut(row, "it has no value for `by`");
    }
  }
  sampler.NoteFailuresInScope();
  if (groups.empty()) return ExplainNoData(sampler);

  RETURN_IF_ERROR(sampler.CheckWindow());
  Answer answer;
  for (auto& [labels, rows] : groups) {
    sampler.CountEachGpuOnce(rows);
    answer.items.push_back(Reduce(plan, labels, sampler.world().now.WallOf(MeanOf(rows).time),
                                  ValuesToReduce(plan, rows, sampler.trace()), sampler.trace()));
  }
  return answer;
}

}  // namespace usage_adapter
