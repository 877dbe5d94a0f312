#include "query/query.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "query/queues/queues.h"
#include "query/series/sampler.h"

namespace usage_adapter {
namespace {

// Refuses a query that needs more knowledge of the cluster than there is.
absl::Status CheckCluster(const Plan& plan, const World& world) {
  for (const SelectorKey* key : plan.Keys()) {
    if (key->needs_cluster && world.cluster == nullptr) {
      return BadRequest("the key {} needs a cluster; give --kubeconfig, or select by node or pod",
                        key->name);
    }
    if (key->field == Field::kInstanceId || key->field == Field::kNodeLabel) {
      RETURN_IF_ERROR(world.cluster->nodes_health.At(world.now.instant));
    }
  }
  if (world.cluster == nullptr || !plan.metric->IsPerPod()) return absl::OkStatus();
  return world.cluster->workloads_health.At(world.now.instant);
}

// Labels each item with what the request pinned down.
void AddIdentifyingLabels(const Plan& plan, std::vector<Item>& items) {
  for (Item& item : items) {
    if (plan.metric->IsPerPod() && !plan.crosses_namespaces) {
      item.labels.try_emplace("namespace", plan.namespace_name);
    }
    for (const auto& [key, requirement] : plan.filters) {
      if (requirement.IsEquality()) item.labels.try_emplace(key.name, requirement.values[0]);
    }
  }
}

absl::StatusOr<Answer> AnswerInNamespace(const Plan& plan, const World& world, Trace* trace,
                                         SeriesAnswerer answer_series) {
  RETURN_IF_ERROR(CheckCluster(plan, world));
  ASSIGN_OR_RETURN(const DescribedPods described, DescribedPods::Of(plan, world));
  Sampler sampler(plan, world, described, trace);
  RETURN_IF_ERROR(CheckResultLabels(sampler));
  sampler.TraceImpossible();
  ASSIGN_OR_RETURN(Answer answer, answer_series(sampler));

  if (!plan.values_only) AddIdentifyingLabels(plan, answer.items);
  std::ranges::move(sampler.Warnings(), std::back_inserter(answer.warnings));
  return answer;
}

std::set<std::string> ChooseNamespaces(const Plan& plan, const World& world) {
  std::set<std::string> names;
  for (const auto& source : world.sources) {
    for (const HeldSeries& series : source->FeedOf(*plan.metric).series->All()) {
      names.insert(names.end(), series.labels->namespace_name);
    }
    for (const auto& [name, why] : source->FeedOf(*plan.metric).series->failures())
      names.insert(name);
    for (const PodFailure& failure : source->FeedOf(*plan.metric).series->FailedPods())
      names.insert(failure.namespace_name);
  }
  if (world.cluster != nullptr && plan.metric->IsPerPod() && !plan.metric->asks_pods) {
    for (const auto& [name, view] : world.cluster->namespaces) {
      const auto holds_gpu = [](const NamespaceView::PodEntry& entry) {
        return !entry.pod->gpu_container.empty();
      };
      if (std::ranges::any_of(view->pods(), holds_gpu)) names.insert(name);
    }
  }
  for (const Requirement& term : plan.namespaces) {
    std::erase_if(names, [&](const std::string& name) { return !term.Matches(name); });
  }
  return names;
}

absl::Status WhyNone(const Plan& plan, const World& world) {
  for (const auto& source : world.sources) {
    const absl::Status& status = source->FeedOf(*plan.metric).status;
    if (status.ok()) continue;
    return Unavailable.Because(Reason::kSourceFailing)("no fresh {} sample: source {}: {}",
                                                       plan.metric->wording.sample, source->name,
                                                       MessageOf(status));
  }
  if (plan.metric->asks_pods && plan.selector.requirements().empty())
    return NotFound(fmt::runtime(plan.metric->wording.if_none), plan.metric->name, "any namespace");
  return NotFound("no live pod in any namespace has a sample of {}{}", plan.metric->name,
                  plan.selector.requirements().empty() ? "" : " that the selector matches");
}

void AppendAnswer(const std::string& namespace_name, const Answer& answer, Answer& all) {
  for (Item item : answer.items) {
    if (!namespace_name.empty()) item.labels.emplace("namespace", namespace_name);
    all.items.push_back(std::move(item));
  }
  for (const std::string& warning : answer.warnings) {
    if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
  }
}

// The items that each namespace would get if it asked for itself. One that would get an error has a
// warning instead.
absl::StatusOr<Answer> AnswerInEachNamespace(Plan plan, const World& world, Trace* trace,
                                             SeriesAnswerer answer_series) {
  Answer all;
  absl::Status failure;
  std::vector<std::string> silent;
  for (const std::string& name : ChooseNamespaces(plan, world)) {
    plan.namespace_name = name;
    if (trace != nullptr) trace->steps.push_back("in namespace " + name + ":");
    std::ranges::move(SilentWorkloads({plan, world, {}, nullptr}), std::back_inserter(silent));
    const absl::StatusOr<Answer> answer = AnswerInNamespace(plan, world, trace, answer_series);
    if (answer.ok()) {
      AppendAnswer(name, *answer, all);
    } else if (!absl::IsNotFound(answer.status())) {
      failure.Update(answer.status());
      all.warnings.push_back(
          fmt::format("left out namespace {}: {}", name, MessageOf(answer.status())));
    }
  }
  if (all.items.empty() && failure.ok()) failure = WhyNone(plan, world);
  if (silent.empty()) return all.items.empty() ? absl::StatusOr<Answer>(failure) : all;
  all.warnings.insert(all.warnings.begin(), WarningOfSilent(*plan.metric, std::move(silent)));
  if (!all.items.empty()) return all;
  return Like(failure)("{}; {}", MessageOf(failure), all.warnings.front());
}

}  // namespace

absl::StatusOr<Answer> RunQuery(const Plan& plan, World world, const Catalogue& catalogue,
                                Trace* trace, SeriesAnswerer answer_series) {
  const Metric& metric = *plan.metric;
  world = std::move(world).Serving(metric);
  if (trace != nullptr) {
    trace->metric = &metric;
    trace->now = world.now.wall;
    for (const auto& source : world.sources) {
      trace->sources.push_back({source->name, source->FeedOf(metric).status});
    }
  }
  if (world.sources.empty()) {
    return Unavailable.Because(Reason::kNoSource)(
        "no source is configured for {}; add one of type {} under `sources` in the adapter's "
        "config",
        metric.name, catalogue.TypesServing(metric));
  }

  Answer answer;
  if (!metric.HasSeries()) {
    ASSIGN_OR_RETURN(answer, AnswerForQueues(plan, world, trace));
  } else if (plan.IsForEachNamespace()) {
    ASSIGN_OR_RETURN(answer, AnswerInEachNamespace(plan, world, trace, answer_series));
  } else {
    ASSIGN_OR_RETURN(answer, AnswerInNamespace(plan, world, trace, answer_series));
    const bool is_breakdown = answer.hpa.empty() && !plan.by.empty() && !plan.subject.Exists();
    if (auto silent =
            is_breakdown ? SilentWorkloads({plan, world, {}, nullptr}) : std::vector<std::string>();
        !silent.empty()) {
      answer.warnings.push_back(WarningOfSilent(metric, std::move(silent)));
    }
  }

  answer.now = world.now.wall;
  answer.window = plan.window;
  return answer;
}

absl::StatusOr<Answer> AnswerFromFetched(const Plan& plan, const World& world,
                                         const std::vector<Item>& items) {
  if (!plan.subject.Exists()) return Answer{.items = items, .now = world.now.wall};
  if (world.cluster != nullptr)
    RETURN_IF_ERROR(world.cluster->workloads_health.At(world.now.instant));
  ASSIGN_OR_RETURN(const DescribedPods described, DescribedPods::Of(plan, world));
  const auto pod_of = [](const Item& item) -> std::string_view { return item.labels.at("pod"); };
  Answer answer{.now = world.now.wall};
  const auto add_if_live = [&](const Item& item) {
    if (world.cluster != nullptr) {
      const auto* entry = world.cluster->Namespace(plan.namespace_name).FindPod(pod_of(item));
      if (entry == nullptr || !entry->pod->IsLive()) return;
    }
    answer.items.push_back(item);
  };
  if (described.IsAll()) {
    std::ranges::for_each(items, add_if_live);
  } else {
    for (const std::string_view pod : described.Names()) {
      std::ranges::for_each(std::ranges::equal_range(items, pod, {}, pod_of), add_if_live);
    }
  }
  if (!answer.items.empty()) return answer;
  return NotFound(
      "Cloud Monitoring has no recent point for any live pod in {}. Check what writes the metric",
      DescribeScope(plan));
}

Item Reduce(const Plan& plan, ItemLabels labels, absl::Time time, const std::vector<double>& values,
            Trace* trace) {
  const double exact = plan.reducer.Apply(values);
  const double rounded = plan.metric->Round(exact);
  if (trace != nullptr) {
    trace->steps.push_back(fmt::format("the {} of {:.10g} is {:.10g}, which rounds to {}",
                                       plan.reducer.name, fmt::join(values, ", "), exact, rounded));
  }
  return {std::move(labels), time, rounded, exact};
}

absl::Status CheckWindowHeld(absl::Duration window, absl::Duration held) {
  if (window <= held) return absl::OkStatus();
  return Unavailable("window={} is longer than the {} of samples held. Wait, or shorten the window",
                     DescribeDuration(window), DescribeDuration(held));
}

}  // namespace usage_adapter
