#include "hpa/bound.h"

#include <algorithm>

#include "hpa/bound.h"
#include "hpa/load.h"

namespace usage_adapter {
namespace {

// A sample covers the time before it, when the pod may still have been loading its model.
Instant WarmFrom(const Pod& pod, const SeriesRow& row) {
  return pod.first_ready.value_or(Instant::InfiniteFuture()) + 2 * row.source->interval;
}

// Every pod's window starts where that of the newest pod with a sample does. Older points hold load
// that has since moved to that pod, and would count it twice.
Instant CommonWindowStart(const Sampler& sampler, const Workload& workload) {
  Instant start = Instant::InfinitePast();
  if (sampler.plan().window == absl::ZeroDuration()) return start;
  for (const Pod* pod : workload.pods) {
    if (!pod->ready || !pod->IsLive()) continue;
    std::vector<SeriesRow> rows;
    sampler.AppendRowsOfPod(pod->name, rows);
    for (const SeriesRow& row : rows) {
      const Instant warm = WarmFrom(*pod, row);
      if (row.points->newest().time >= warm) start = std::max(start, warm);
    }
  }
  return start;
}

// The rows of a pod that count towards its sample.
std::vector<SeriesRow> SamplePod(Sampler& sampler, const Pod& pod, Instant window_start) {
  std::vector<SeriesRow> rows;
  sampler.AppendRowsOfPod(pod.name, rows);
  size_t sampled = 0;
  for (SeriesRow& row : rows) {
    if (pod.IsLive() && !pod.ready) {
      sampler.LeaveOut(row, "its pod is not Ready");
    } else if (sampler.Sample(row, WarmFrom(pod, row), window_start)) {
      rows[sampled++] = row;
    }
  }
  rows.resize(sampled);
  sampler.CountEachGpuOnce(rows);
  return rows;
}

struct Survey {
  LoadFacts facts;
  Instant oldest_sample = Instant::InfiniteFuture();
  std::vector<const Pod*> ready_without_sample{};
};

// The sum of the pods' samples. Pods that each repeat one shared GPU's figure weigh as one pod in
// its mean, so that the GPU counts once.
double SampleSum(const Metric& metric, const std::vector<std::vector<SeriesRow>>& pods) {
  std::map<std::string_view, int> sharers;
  for (const std::vector<SeriesRow>& rows : pods) {
    for (const SeriesRow& row : rows) {
      if (!row.series->own_share && !row.series->gpu.empty()) ++sharers[row.series->gpu];
    }
  }
  double sum = 0;
  double weights = 0;
  for (const std::vector<SeriesRow>& rows : pods) {
    double weight = 0;
    for (const SeriesRow& row : rows) {
      weight += row.series->own_share ? 1.0 : 1.0 / std::max(1, sharers[row.series->gpu]);
    }
    weight /= static_cast<double>(rows.size());
    sum += weight * SampleOfPod(metric, rows).value;
    weights += weight;
  }
  return pods.empty() ? 0 : sum * (static_cast<double>(pods.size()) / weights);
}

Survey SurveyWorkload(Sampler& sampler, const Binding& binding) {
  const Workload& workload = *binding.workload;
  Survey survey{{.target = binding.target,
                 .spec_replicas = workload.scale->spec_replicas,
                 .scale_up_tolerance = binding.hpa->scale_up.tolerance,
                 .scale_down_tolerance = binding.hpa->scale_down.tolerance,
                 .percentage = sampler.plan().metric->IsPercentage()}};
  LoadFacts& facts = survey.facts;
  const Instant window_start = CommonWindowStart(sampler, workload);
  absl::Duration max_age;
  std::vector<std::vector<SeriesRow>> sampled;
  for (const Pod* pod : workload.pods) {
    if (pod->ready) ++facts.hpa_ready_pods;
    if (pod->ready && pod->IsLive()) ++facts.ready_pods;
    std::vector<SeriesRow> rows = SamplePod(sampler, *pod, window_start);
    if (rows.empty()) {
      if (pod->ready && pod->IsLive()) survey.ready_without_sample.push_back(pod);
      continue;
    }
    survey.oldest_sample = std::min(survey.oldest_sample, MeanOf(rows).time);
    for (const SeriesRow& row : rows) max_age = std::max(max_age, row.source->max_age);
    sampled.push_back(std::move(rows));
  }
  facts.sampled_pods = std::ssize(sampled);
  facts.sample_sum = SampleSum(*sampler.plan().metric, sampled);

  const World& world = sampler.world();
  const Instant oldest_point = world.now.instant - max_age - sampler.plan().window;
  facts.most_ready_pods = workload.ready.MostSince(oldest_point);
  facts.history_lost =
      std::min(world.cluster->started, binding.hpa->last_scale_time) > oldest_point;
  return survey;
}

absl::Status ExplainNoSamples(const Sampler& sampler, const Binding& binding, int64_t ready_pods) {
  const std::string workload = binding.workload->ref.ToString();
  if (ready_pods == 0) {
    return Unavailable.Because(Reason::kNoReadyPod)(
        "{} has no Ready pod, and only Ready pods count. Check its pods", workload);
  }
  RETURN_IF_ERROR(BlameSources(sampler, workload));
  return Unavailable.Because(Reason::kNoWarmSample)(
      "none of the {} Ready pods of {} has a {} sample taken two source intervals after it became "
      "Ready. New pods need a few minutes; otherwise ask with by=pod to see which pods report",
      ready_pods, workload, sampler.plan().metric->wording.sample);
}

absl::StatusOr<std::vector<Item>> ItemPerReplica(const Item& item, const Workload& workload,
                                                 const LoadFacts& facts, Instant now) {
  for (const int64_t count : workload.status_replicas.At(now)) {
    if (!WouldAdopt(facts, item.value, count)) continue;
    return Unavailable.Because(Reason::kUnsettled)(
        "pods are being added or removed ({} wants {}), and an answer now could make the HPA keep "
        "{}. This clears once the workload has settled",
        workload.ref.ToString(), facts.spec_replicas, count);
  }
  std::vector<Item> items(static_cast<size_t>(facts.spec_replicas), item);
  for (size_t i = 0; i < items.size(); ++i) items[i].labels["replica"] = std::to_string(i);
  return items;
}

// Answering never looks at these, but whoever asks why wants to see that they do not count.
void TraceOtherPods(Sampler& sampler, const Workload& workload) {
  for (const SeriesRow& row : sampler.RowsInScope()) {
    if (row.series->namespace_name != sampler.plan().namespace_name) continue;
    if (row.pod == nullptr) {
      sampler.LeaveOut(row, sampler.WhyGone(row));
    } else if (std::ranges::count(row.pod->workloads, &workload) == 0) {
      sampler.LeaveOut(row, "its pod is not one of the HPA's");
    }
  }
}

Trace::Hpa Describe(const Binding& binding) {
  return {.name = binding.hpa->name,
          .workload = binding.workload->ref.ToString(),
          .type = binding.type,
          .target = binding.target,
          .replicas = binding.workload->scale->spec_replicas};
}

void TraceLoad(const LoadFacts& facts, const Load& load, Trace& trace) {
  trace.steps.push_back(fmt::format(
      "{} of {} Ready pods have samples, which add up to {:g}; at most {} were recently Ready",
      facts.sampled_pods, facts.ready_pods, facts.sample_sum, facts.most_ready_pods));
  trace.steps.push_back(fmt::format("with target {} and {} replicas the load is {:g} ({})",
                                    facts.target, facts.spec_replicas, load.total, load.rule));
}

}  // namespace

absl::StatusOr<std::vector<Item>> BoundItems(Sampler& sampler, const Binding& binding,
                                             int64_t max_replicas) {
  if (const int64_t replicas = binding.workload->scale->spec_replicas; replicas > max_replicas) {
    return BadRequest("{} wants {} replicas, and the limit is {} (limits.replicas)",
                      binding.workload->ref.ToString(), replicas, max_replicas);
  }
  // KEDA starts the first pod only after a call that succeeds, and no HPA acts at zero replicas.
  if (binding.workload->scale->spec_replicas <= 0) {
    return std::vector<Item>{{{{"hpa", binding.hpa->name}, {"estimated", "true"}},
                              sampler.world().now.wall,
                              binding.target}};
  }
  const auto [facts, oldest_sample, ready_without_sample] = SurveyWorkload(sampler, binding);
  Trace* trace = sampler.trace();
  if (trace != nullptr) {
    trace->hpa = Describe(binding);
    TraceOtherPods(sampler, *binding.workload);
  }
  if (facts.sampled_pods == 0) return ExplainNoSamples(sampler, binding, facts.ready_pods);
  const Load load = EstimateLoad(facts);
  if (trace != nullptr) TraceLoad(facts, load, *trace);

  Item item{.labels = {{"hpa", binding.hpa->name}},
            .time = sampler.world().now.WallOf(oldest_sample)};
  if (load.estimated) item.labels["estimated"] = "true";
  std::vector<Item> items;
  if (binding.type == TargetType::kAverageValue) {
    item.value = AverageValueItem(facts, load.total);
    ASSIGN_OR_RETURN(items,
                     ItemPerReplica(item, *binding.workload, facts, sampler.world().now.instant));
  } else {
    item.value = ValueItem(facts, load.total);
    items.push_back(std::move(item));
  }
  if (trace == nullptr) return items;
  Trace::Hpa& hpa = trace->hpa.emplace(Describe(binding));
  hpa.forecast = ForecastReplicas(binding, items, facts.hpa_ready_pods, trace->steps);
  for (const Pod* pod : ready_without_sample) {
    if (load.fills_in) hpa.filled_in.push_back(pod->name);
  }
  return items;
}

}  // namespace usage_adapter
