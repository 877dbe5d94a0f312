#include <algorithm>
#include <array>

#include "base/text.h"
#include "hpa/steering.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

using MetricUse = NamespaceView::MetricUse;

// A workload with no pods yet is judged by its name alone, so that its HPA gets an error rather
// than a figure for other workloads' GPUs. `workload` is null if it does not exist.
bool SelectsWorkload(const Plan& plan, const DescribedPods& described, const NamespaceView& view,
                     const Hpa& hpa, const Workload* workload) {
  if (workload == nullptr) return CouldSelect(plan, hpa.target);
  if (workload->pods.empty())
    return CouldSelect(plan, hpa.target) && described.WouldHave(*workload);
  return std::ranges::any_of(workload->pods, [&](const Pod* pod) {
    return described.Has(*pod) && SelectsPod(plan, *view.FindPod(pod->name));
  });
}

// Null if it does not exist.
absl::StatusOr<const Workload*> TargetOf(const NamespaceView& view, const Hpa& hpa) {
  const Workload* workload = view.FindWorkload(hpa.target);
  if (workload == nullptr && !hpa.target.IsWatched()) {
    return Unavailable.Because(Reason::kClusterNotCurrent)(
        "the scale of {}, the target of HPA {}, is not read yet; try again shortly",
        hpa.target.ToString(), hpa.name);
  }
  if (workload == nullptr || absl::IsNotFound(workload->scale.status())) return nullptr;
  if (workload->scale.ok()) return workload;
  return Unavailable("cannot read the scale of {}, the target of HPA {}: {}", hpa.target.ToString(),
                     hpa.name, MessageOf(workload->scale.status()));
}

absl::Status MissingTarget(const Hpa& hpa) {
  if (const std::string_view version = DescribedKind::VersionLackedBy(hpa.target); !version.empty())
    return Unavailable.Because(Reason::kNoSample)(
        "the scaleTargetRef of HPA {} needs apiVersion: {}", hpa.name, version);
  return Unavailable.Because(Reason::kNoSample)(
      "{}, the target of HPA {}, does not exist. The selector by=pod shows other pods' "
      "measurements",
      hpa.target.ToString(), hpa.name);
}

absl::Status CheckTarget(const MetricUse& use, const Metric& metric) {
  if (!IsInvalid(JudgeTarget(ParseQuantity(use.metric->target).value_or(0), &metric)))
    return absl::OkStatus();
  const ErrorMaker refuse = BadRequest.Because(Reason::kBadTarget);
  if (!metric.IsPercentage()) {
    return refuse("HPA {} needs a positive target for {}", use.hpa->name, metric.name);
  }
  return refuse(
      "HPA {} targets {}, but {} is a percentage, so its target must be a whole number{}. Write "
      "{}: \"{}\"",
      use.hpa->name, use.metric->target, metric.name,
      metric.unit == Unit::kPercent ? " from 1 to 100" : "", FieldOf(use.metric->type),
      LikelyTarget(use.metric->target, &metric));
}

struct Claim {
  // An HPA whose target is parked or missing binds only if no other does.
  int Dormancy() const {
    if (workload == nullptr) return 2;
    return workload->scale->spec_replicas > 0 ? 0 : 1;
  }

  const MetricUse* use = nullptr;
  // Null if it does not exist.
  const Workload* workload = nullptr;
  // The selector leaves out its own pods, so it wants the plain answer.
  bool watches_others = false;
};

// Those of the least dormancy, with any that watch other workloads last.
absl::StatusOr<std::vector<Claim>> ClaimsOf(const Plan& plan, const DescribedPods& described,
                                            const NamespaceView& view,
                                            std::span<const MetricUse> uses) {
  std::vector<Claim> claims;
  for (const MetricUse& use : uses) {
    ASSIGN_OR_RETURN(const Workload* workload, TargetOf(view, *use.hpa));
    const bool is_its_signal = plan.metric->signal == Signal::kPool ||
                               SelectsWorkload(plan, described, view, *use.hpa, workload);
    claims.push_back({&use, workload, !is_its_signal});
  }
  if (claims.size() < 2) return claims;
  const int least = std::ranges::min(claims, {}, &Claim::Dormancy).Dormancy();
  std::erase_if(claims, [&](const Claim& claim) { return claim.Dormancy() > least; });
  std::ranges::stable_sort(claims, {}, &Claim::watches_others);
  // While none has replicas, one answer suits them all.
  if (least > 0) claims.resize(1);
  return claims;
}

bool Agree(const MetricUse& a, const MetricUse& b) {
  return a.hpa->target == b.hpa->target && a.metric->type == b.metric->type &&
         ParseQuantity(a.metric->target) == ParseQuantity(b.metric->target);
}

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
      "make one, or restart KEDA's operator if the HPA lacks this trigger. A ScaledJob or a "
      "formula "
      "needs a selector such as deployment=NAME,reduce=mean. A formula also needs "
      "scalingModifiers.metricType: Value",
      name, plan.metric->name);
}

// A name may be longer than the 63 characters of a label's value.
constexpr size_t kLongestValue = 63;

Requirement TermNaming(const Hpa& hpa) {
  if (hpa.name.size() <= kLongestValue) return {"hpa", Operator::kIn, {hpa.name}};
  return {"hpa",
          Operator::kIn,
          {fmt::format("{:.40}{:x}", hpa.name, std::hash<std::string>()(hpa.name))}};
}

// A custom resource has no key of its own, but its pods' labels tell it apart.
std::string AdviceFor(const Plan& plan, const Claim& claim, const Claim& other) {
  if (plan.metric->signal == Signal::kPool || claim.workload->ref.IsWatched() ||
      claim.workload == other.workload || plan.Mentions(Field::kPodLabel)) {
    return TermFor(plan, *claim.use->hpa, *other.use->hpa).ToString();
  }
  std::vector<Requirement> terms = claim.workload->scale->selector.requirements();
  for (Requirement& term : terms) term.key.insert(0, "label.");
  return Selector(std::move(terms)).ToString();
}

absl::Status ExplainClash(const Plan& plan, const Claim& first, const Claim& second,
                          const ScalerTrigger* trigger) {
  const MetricUse& a = *first.use;
  const MetricUse& b = *second.use;
  if (trigger != nullptr) {
    return Conflict(
        "ScaledObject {} has two triggers on {} that cannot be told apart. Give them different "
        "targets, or the same metricType",
        Excerpt(trigger->scaled_object, 200), plan.metric->name);
  }
  const bool names_an_hpa =
      std::ranges::count(plan.selector.requirements(), "hpa", &Requirement::key) > 0;
  if (second.watches_others) {
    return Conflict(
        "HPA {} scales on the pods of HPA {}, and makes the same request, but needs another "
        "answer. Select its own workload, or else give it the selector term {}",
        b.hpa->name, a.hpa->name, TermNaming(*b.hpa).ToString());
  }
  if (first.workload != second.workload) {
    return Conflict(
        "HPAs {} ({}) and {} ({}) make the same request, so it cannot be told whose pods to count. "
        "{} {} to the first one's metric selector and {} to the second's",
        a.hpa->name, a.hpa->target.ToString(), b.hpa->name, b.hpa->target.ToString(),
        names_an_hpa ? "In place of their hpa term, add" : "Add", AdviceFor(plan, first, second),
        AdviceFor(plan, second, first));
  }
  return Conflict(
      "HPAs {} ({}: {}) and {} ({}: {}) make the same request with different targets. Remove "
      "one, or add {} to the metric selector of one",
      a.hpa->name, FieldOf(a.metric->type), a.metric->target, b.hpa->name, FieldOf(b.metric->type),
      b.metric->target, AdviceFor(plan, first, second));
}

bool AsksForWorkloadsFigure(const Plan& plan) {
  const auto is_of_hardware = [](const Filter& filter) {
    return filter.key.group == SelectorKey::Group::kHardware;
  };
  return plan.metric->signal == Signal::kOwn && !plan.shaped &&
         std::ranges::none_of(plan.filters, is_of_hardware);
}

absl::StatusOr<std::optional<Binding>> BindingOf(const Plan& plan, const Claim& claim) {
  static const Workload missing{{}, Scale()};
  const Hpa& hpa = *claim.use->hpa;
  RETURN_IF_ERROR(CheckTarget(*claim.use, *plan.metric));
  if (claim.workload == nullptr && plan.metric->signal == Signal::kOwn) {
    return MissingTarget(hpa);
  }
  return Binding{&hpa, claim.workload == nullptr ? &missing : claim.workload,
                 Goal::Of(hpa, *claim.use->metric)};
}

}  // namespace

absl::StatusOr<const Workload*> WorkloadOf(const NamespaceView& view, const Hpa& hpa) {
  ASSIGN_OR_RETURN(const Workload* workload, TargetOf(view, hpa));
  if (workload == nullptr) return MissingTarget(hpa);
  return workload;
}

absl::Status CheckScalable(const Metric& metric) {
  if (metric.scope != Scope::kHpa) return absl::OkStatus();
  return BadRequest("{} describes HPAs, so none can scale on it", metric.name);
}

bool IsBindable(const Plan& plan, const AnswerOptions& options) {
  return options.hpa_binding && plan.metric->signal != Signal::kNone &&
         !plan.namespace_name.empty();
}

bool NeedsItsHpa(const Plan& plan, const AnswerOptions& options) {
  return IsBindable(plan, options) && AsksForWorkloadsFigure(plan);
}

bool CouldSelect(const Plan& plan, const WorkloadRef& workload) {
  if (plan.subject.object.IsWatched() && plan.subject.object != workload) return false;
  const Workload named{workload, Scale()};
  const Series series{.namespace_name = plan.namespace_name};
  const NamespaceView::PodEntry future_pod{.pod = nullptr, .workloads = {&named}};
  return std::ranges::all_of(plan.filters, [&](const Filter& filter) {
    const Field field = filter.key.field;
    return filter.key.group != SelectorKey::Group::kWorkload || field == Field::kContainer ||
           field == Field::kPodLabel || Accepts(filter, {.series = &series, .pod = &future_pod});
  });
}

bool Clash(const Metric& metric, const MetricUse& a, const MetricUse& b) {
  // A Value target takes a pool's plain figure as it is, so any number of them can share it.
  const bool can_share = metric.signal == Signal::kPool && a.metric->type == TargetType::kValue &&
                         b.metric->type == TargetType::kValue;
  return !can_share && !Agree(a, b);
}

Requirement TermFor(const Plan& plan, const Hpa& hpa, const Hpa& other) {
  const auto chooses_pods = [&](Field field) { return plan.Mentions(field); };
  const bool by_workload =
      plan.metric->signal == Signal::kOwn && hpa.target.IsWatched() && hpa.target != other.target &&
      hpa.target.name.size() <= kLongestValue &&
      std::ranges::none_of(std::array{Field::kDeployment, Field::kStatefulSet, Field::kPodLabel},
                           chooses_pods);
  if (!by_workload) return TermNaming(hpa);
  return {Lowercase(hpa.target.kind), Operator::kIn, {hpa.target.name}};
}

bool NeedsScale(const Hpa& hpa, const Catalogue& catalogue) {
  const auto may_bind = [&](const HpaMetric& listed) {
    return std::ranges::any_of(catalogue.Known(), [&](const Metric* metric) {
      if (metric->signal == Signal::kNone) return false;
      if (!hpa.scaled_object.empty()) return IsListedForKeda(listed, *metric);
      return EqualsIgnoringCase(listed.name, metric->name);
    });
  };
  return std::ranges::any_of(hpa.metrics, may_bind);
}

absl::StatusOr<std::optional<Binding>> Bind(const Plan& plan, const DescribedPods& described,
                                            const ScalerTrigger* trigger, const World& world) {
  const ClusterView* cluster = world.cluster.get();
  static const NamespaceView no_objects;
  const NamespaceView& view =
      cluster == nullptr ? no_objects : cluster->Namespace(plan.namespace_name);
  const bool for_keda = trigger != nullptr;
  const std::vector<MetricUse> of_trigger =
      for_keda ? UsesOfTrigger(*trigger, *plan.metric, view) : std::vector<MetricUse>();
  const std::span<const MetricUse> uses =
      for_keda ? of_trigger : view.UsesOf(plan.metric->name, plan.selector, plan.subject);
  // While the watches are down, a request that was last known to be no HPA's stays plain.
  if (cluster != nullptr &&
      (!uses.empty() || cluster->workloads_health.usable_until == Instant::InfinitePast())) {
    RETURN_IF_ERROR(cluster->workloads_health.At(world.now.instant));
  }
  ASSIGN_OR_RETURN(const std::vector<Claim> claims, ClaimsOf(plan, described, view, uses));
  const bool unclaimed = claims.empty() || claims.front().watches_others;
  if (for_keda && (unclaimed || claims.front().workload == nullptr) &&
      AsksForWorkloadsFigure(plan)) {
    return UnboundTrigger(*trigger, plan, !uses.empty());
  }
  if (unclaimed) return std::nullopt;
  const Claim& first = claims.front();
  bool shared = false;
  for (const Claim& other : std::span(claims).subspan(1)) {
    if (other.watches_others || Clash(*plan.metric, *first.use, *other.use))
      return ExplainClash(plan, first, other, trigger);
    shared = shared || !Agree(*first.use, *other.use);
  }
  if (shared) return Binding{.hpa = first.use->hpa, .workload = first.workload, .shared = true};
  return BindingOf(plan, first);
}

}  // namespace usage_adapter
