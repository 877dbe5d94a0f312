#include <algorithm>

#include "base/text.h"
#include "hpa/bound.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

using MetricUse = NamespaceView::MetricUse;

bool SelectsPod(const Plan& plan, const NamespaceView::PodEntry& entry) {
  Series series{.namespace_name = plan.namespace_name};
  const SeriesRow row{.series = &series, .pod = &entry};
  return std::ranges::any_of(entry.pod->containers, [&](const std::string& container) {
    series.container = container;
    return std::ranges::all_of(plan.filters, [&](const Filter& filter) {
      return filter.key.group != SelectorKey::Group::kWorkload || Accepts(filter, row);
    });
  });
}

bool IsOfBindableMetric(const Metric& metric) { return metric.IsPerPod(); }

// A workload with no pods yet is judged by its name alone, so that its HPA gets an error rather
// than a figure for other workloads' GPUs.
bool SelectsWorkload(const Plan& plan, const NamespaceView& view, const Workload& workload) {
  if (workload.pods.empty()) return CouldSelect(plan, workload.ref);
  return std::ranges::any_of(
      workload.pods, [&](const Pod* pod) { return SelectsPod(plan, *view.FindPod(pod->name)); });
}

// Null if the HPA binds nothing.
absl::StatusOr<const Workload*> BoundWorkload(const Plan& plan, const NamespaceView& view,
                                              const Hpa& hpa, bool for_keda) {
  const Workload* workload = view.FindWorkload(hpa.target);

  if (workload == nullptr && !hpa.target.IsWatched()) {
    return Unavailable("the scale of {}, the target of HPA {}, is not read yet; try again shortly",
                       hpa.target.ToString(), hpa.name);
  }
  if (workload == nullptr || absl::IsNotFound(workload->scale.status())) return nullptr;
  if (!workload->scale.ok()) {
    return Unavailable("cannot read the scale of {}, the target of HPA {}: {}",
                       hpa.target.ToString(), hpa.name, MessageOf(workload->scale.status()));
  }
  if (workload->scale->spec_replicas <= 0 && !for_keda) return nullptr;
  return SelectsWorkload(plan, view, *workload) ? workload : nullptr;
}

std::string_view FieldName(TargetType type) {
  return type == TargetType::kValue ? "value" : "averageValue";
}

absl::StatusOr<double> TargetOf(const MetricUse& use, const Metric& metric) {
  const double target = ParseQuantity(use.metric->target).value_or(0);
  const ErrorMaker refuse = BadRequest.Because(Reason::kBadTarget);
  // The controller rounds a target up to thousandths.
  if (!IsInvalid(JudgeTarget(target, &metric))) return -FloorToThousandths(-target);
  if (!metric.IsPercentage()) {
    return refuse("HPA {} needs a positive target for {}", use.hpa->name, metric.name);
  }
  return refuse(
      "HPA {} targets {}, but {} is a percentage, so its target must be a whole number from 1 to "
      "100. Write {}: \"{}\"",
      use.hpa->name, use.metric->target, metric.name, FieldName(use.metric->type),
      LikelyTarget(use.metric->target, &metric));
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
  const MetricUse* use;
  const Workload* workload;
};

// KEDA's HPA lists a trigger under a name of KEDA's making, and without its selector.
bool IsListedForKeda(const HpaMetric& listed, const Metric& metric) {
  return listed.source == MetricType::kExternal && IsScalerNameOf(listed.name, metric.name);
}

std::vector<MetricUse> UsesOfTrigger(const ScalerTrigger& trigger, const Metric& metric,
                                     const NamespaceView& view) {
  std::vector<MetricUse> uses;
  for (const auto& hpa : view.hpas()) {
    if (hpa->scaled_object.empty() || hpa->scaled_object != trigger.scaled_object) continue;
    for (const HpaMetric& listed : hpa->metrics) {
      if (IsListedForKeda(listed, metric)) uses.push_back({hpa.get(), &listed});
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
absl::Status UnboundTrigger(const ScalerTrigger& trigger, const Plan& plan, bool has_hpa) {
  const ErrorMaker failed{absl::StatusCode::kFailedPrecondition};
  const std::string name = Excerpt(plan.namespace_name + "/" + trigger.scaled_object, 200);
  if (has_hpa) {
    return failed(
        "the workload of ScaledObject {} does not exist, or the trigger's selector leaves out its "
        "pods",
        name);
  }
  return failed(
      "ScaledObject {} owns no HPA that lists {}, so its target type is unknown. Wait for KEDA to "
      "make one; a ScaledJob or a scalingModifiers formula needs the selector reduce=mean",
      name, plan.metric->name);
}

absl::Status CheckAgreement(const Claim& first, const Claim& second) {
  const MetricUse& a = *first.use;
  const MetricUse& b = *second.use;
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

bool IsBindable(const Plan& plan, const AnswerOptions& options) {
  const auto is_of_hardware = [](const Filter& filter) {
    return filter.key.group == SelectorKey::Group::kHardware;
  };
  return options.hpa_binding && IsOfBindableMetric(*plan.metric) && !plan.shaped &&
         std::ranges::none_of(plan.filters, is_of_hardware);
}

bool CouldSelect(const Plan& plan, const WorkloadRef& workload) {
  const Workload named{workload, Scale()};
  const Series series{.namespace_name = plan.namespace_name};
  const NamespaceView::PodEntry future_pod{.pod = nullptr, .workloads = {&named}};
  return std::ranges::all_of(plan.filters, [&](const Filter& filter) {
    const Field field = filter.key.field;
    return filter.key.group != SelectorKey::Group::kWorkload || field == Field::kContainer ||
           field == Field::kPodLabel || Accepts(filter, {.series = &series, .pod = &future_pod});
  });
}

bool NamesWorkload(const Plan& plan) {
  return std::ranges::any_of(plan.filters, [](const Filter& filter) {
    return filter.key.group == SelectorKey::Group::kWorkload &&
           filter.key.field != Field::kNamespace;
  });
}

bool NeedsScale(const Hpa& hpa, const Catalogue& catalogue) {
  const auto may_bind = [&](const HpaMetric& listed) {
    return std::ranges::any_of(catalogue.Known(), [&](const Metric* metric) {
      if (!IsOfBindableMetric(*metric)) return false;
      if (!hpa.scaled_object.empty()) return IsListedForKeda(listed, *metric);
      return listed.source == MetricType::kExternal &&
             EqualsIgnoringCase(listed.name, metric->name);
    });
  };
  return std::ranges::any_of(hpa.metrics, may_bind);
}

absl::StatusOr<std::optional<Binding>> FindBinding(const Plan& plan, const ScalerTrigger* trigger,
                                                   const ClusterView* cluster) {
  static const NamespaceView no_objects;
  const NamespaceView& view =
      cluster == nullptr ? no_objects : cluster->Namespace(plan.namespace_name);
  const bool for_keda = trigger != nullptr;
  const std::vector<MetricUse> of_trigger =
      for_keda ? UsesOfTrigger(*trigger, *plan.metric, view) : std::vector<MetricUse>();
  const std::span<const MetricUse> uses =
      for_keda ? of_trigger : view.UsesOf(MetricType::kExternal, plan.metric->name, plan.selector);
  std::optional<Claim> first;
  for (const MetricUse& use : uses) {
    ASSIGN_OR_RETURN(const Workload* workload, BoundWorkload(plan, view, *use.hpa, for_keda));
    if (workload == nullptr) continue;
    if (!first) first = {&use, workload};
    RETURN_IF_ERROR(CheckAgreement(*first, {&use, workload}));
  }
  if (!first && for_keda) return UnboundTrigger(*trigger, plan, !uses.empty());
  if (!first) return std::nullopt;
  ASSIGN_OR_RETURN(const double target, TargetOf(*first->use, *plan.metric));
  return Binding{first->use->hpa, first->workload, first->use->metric->type, target};
}

}  // namespace usage_adapter
