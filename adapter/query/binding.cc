#include "query/binding.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

using MetricUse = NamespaceView::MetricUse;

bool SelectsPod(const GpuQuery& query, const NamespaceView::PodEntry& entry) {
  Series series{.namespace_name = query.namespace_name};
  const SeriesRow row{.series = &series, .pod = &entry};
  return std::ranges::any_of(entry.pod->containers, [&](const std::string& container) {
    series.container = container;
    return std::ranges::all_of(query.filters, [&](const Filter& filter) {
      return filter.key.group != SelectorKey::Group::kWorkload || filter.Accepts(row);
    });
  });
}

// A workload with no pods yet is judged by its name alone, so that its HPA gets an error rather
// than a figure for other workloads' GPUs.
bool CouldSelect(const GpuQuery& query, const Workload& workload) {
  const Series series{.namespace_name = query.namespace_name};
  const NamespaceView::PodEntry future_pod{.pod = nullptr, .workloads = {&workload}};
  return std::ranges::all_of(query.filters, [&](const Filter& filter) {
    const Field field = filter.key.field;
    return filter.key.group != SelectorKey::Group::kWorkload || field == Field::kContainer ||
           field == Field::kPodLabel || filter.Accepts({.series = &series, .pod = &future_pod});
  });
}

bool SelectsWorkload(const GpuQuery& query, const NamespaceView& view, const Workload& workload) {
  if (workload.pods.empty()) return CouldSelect(query, workload);
  return std::ranges::any_of(
      workload.pods, [&](const Pod* pod) { return SelectsPod(query, *view.FindPod(pod->name)); });
}

// Null if the HPA binds nothing.
absl::StatusOr<const Workload*> BoundWorkload(const GpuQuery& query, const NamespaceView& view,
                                              const Hpa& hpa) {
  const Workload* workload = view.FindWorkload(hpa.target);
  const bool watched = hpa.target.IsDeployment() || hpa.target.IsStatefulSet();
  if (workload == nullptr && !watched) {
    return Unavailable("the scale of {}, the target of HPA {}, is not read yet; try again shortly",
                       hpa.target.ToString(), hpa.name);
  }
  if (workload == nullptr || absl::IsNotFound(workload->scale.status())) return nullptr;
  if (!workload->scale.ok()) {
    return Unavailable("cannot read the scale of {}, the target of HPA {}: {}",
                       hpa.target.ToString(), hpa.name, MessageOf(workload->scale.status()));
  }
  if (workload->scale->spec_replicas <= 0 && !query.trigger) return nullptr;
  return SelectsWorkload(query, view, *workload) ? workload : nullptr;
}

std::string_view FieldName(TargetType type) {
  return type == TargetType::kValue ? "value" : "averageValue";
}

absl::StatusOr<double> TargetOf(const MetricUse& use, const Metric& metric) {
  const double target = ParseQuantity(use.metric->target).value_or(0);
  if (!metric.IsPercentage()) {
    // The controller rounds a target up to thousandths.
    if (target > 0) return -FloorToThousandths(-target);
    return BadRequest("HPA {} needs a positive target for {}", use.hpa->name, metric.name);
  }
  if (target >= 1 && target <= 100 && target == std::floor(target)) return target;
  // Below 1 it was surely meant as a fraction.
  const int likely = std::max(1, RoundPercent(target < 1 ? target * 100 : target));
  return BadRequest(
      "HPA {} targets {}, but {} is a percentage, so its target must be a whole number from 1 to "
      "100. Write {}: \"{}\"",
      use.hpa->name, use.metric->target, metric.name, FieldName(use.metric->type),
      target > 100 ? 80 : likely);
}

// A term that selects the workload's pods.
std::string TermFor(const Workload& workload) {
  if (workload.ref.IsDeployment()) return "deployment=" + workload.ref.name;
  if (workload.ref.IsStatefulSet()) return "statefulset=" + workload.ref.name;
  std::vector<Requirement> terms = workload.scale->selector.requirements();
  for (Requirement& term : terms) term.key.insert(0, "label.");
  return Selector(std::move(terms)).ToString();
}

struct Claim {
  MetricUse use;
  const Workload* workload;
};

// KEDA's HPA lists a trigger under a name of KEDA's making, and without its selector.
std::vector<MetricUse> UsesOfTrigger(const ScalerTrigger& trigger, const Metric& metric,
                                     const NamespaceView& view) {
  std::vector<MetricUse> uses;
  for (const auto& hpa : view.hpas()) {
    if (hpa->scaled_object.empty() || hpa->scaled_object != trigger.scaled_object) continue;
    for (const HpaMetric& listed : hpa->metrics) {
      if (IsScalerNameOf(listed.name, metric.name)) uses.push_back({hpa.get(), &listed});
    }
  }
  // Only their targets tell apart two triggers on one metric.
  const auto differs = [&](const MetricUse& use) {
    return ParseQuantity(use.metric->target) != trigger.target;
  };
  if (!std::ranges::all_of(uses, differs)) std::erase_if(uses, differs);
  return uses;
}

// No fixed answer is right for both target types, so KEDA gets none.
absl::Status UnboundTrigger(const ScalerTrigger& trigger, const GpuQuery& query, bool has_hpa) {
  const ErrorMaker failed{absl::StatusCode::kFailedPrecondition};
  const std::string name = Excerpt(query.namespace_name + "/" + trigger.scaled_object, 200);
  if (has_hpa) {
    return failed(
        "the workload of ScaledObject {} does not exist, or the trigger's selector leaves out its "
        "pods",
        name);
  }
  return failed(
      "ScaledObject {} owns no HPA that lists {}, so its target type is unknown. Wait for KEDA to "
      "make one; a ScaledJob or a scalingModifiers formula needs the selector reduce=mean",
      name, query.metric->name);
}

absl::Status CheckAgreement(const Claim& first, const Claim& second) {
  const auto [a, b] = std::pair(first.use, second.use);
  if (first.workload != second.workload) {
    return Conflict(
        "HPAs {} ({}) and {} ({}) make the same request, so it cannot be told whose pods to count. "
        "Add {} to the first one's metric selector and {} to the second's",
        a.hpa->name, a.hpa->target.ToString(), b.hpa->name, b.hpa->target.ToString(),
        TermFor(*first.workload), TermFor(*second.workload));
  }
  if (a.metric->type != b.metric->type ||
      ParseQuantity(a.metric->target) != ParseQuantity(b.metric->target)) {
    return Conflict(
        "HPAs {} ({}: {}) and {} ({}: {}) make the same request with different targets. Remove "
        "one, or add {} to the metric selector of one",
        a.hpa->name, FieldName(a.metric->type), a.metric->target, b.hpa->name,
        FieldName(b.metric->type), b.metric->target, TermFor(*first.workload));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Binding>> FindBinding(const GpuQuery& query,
                                                   const ClusterView* cluster) {
  if (!query.bindable) return std::nullopt;
  static const NamespaceView no_objects;
  const NamespaceView& view =
      cluster == nullptr ? no_objects : cluster->Namespace(query.namespace_name);
  const std::vector<MetricUse> uses = query.trigger
                                          ? UsesOfTrigger(*query.trigger, *query.metric, view)
                                          : view.UsesOf(query.metric->name, query.selector);
  std::optional<Claim> first;
  for (const MetricUse& use : uses) {
    ASSIGN_OR_RETURN(const Workload* workload, BoundWorkload(query, view, *use.hpa));
    if (workload == nullptr) continue;
    if (!first) first = {use, workload};
    RETURN_IF_ERROR(CheckAgreement(*first, {use, workload}));
  }
  if (!first && query.trigger) return UnboundTrigger(*query.trigger, query, !uses.empty());
  if (!first) return std::nullopt;
  ASSIGN_OR_RETURN(const double target, TargetOf(first->use, *query.metric));
  return Binding{first->use.hpa, first->workload, first->use.metric->type, target};
}

}  // namespace usage_adapter
