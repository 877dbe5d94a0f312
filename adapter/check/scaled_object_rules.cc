#include "check/rules.h"
#include "hpa/hpa.h"

namespace usage_adapter {
namespace {

constexpr const char* kTriggerFails = "KEDA's calls fail, so the workload does not scale.";

Finding Refused(const char* id, const absl::Status& refusal, const char* fix) {
  return {id, fmt::format("{}.", MessageOf(refusal)), kTriggerFails, fix};
}

bool IsJob(const Manifest& scaled_object) { return TextAt(scaled_object, "kind") == "ScaledJob"; }

bool HasFormula(const Manifest& scaled_object) {
  return !TextAt(scaled_object, "spec.advanced.scalingModifiers.formula").empty();
}

// Under a formula the HPA lists no trigger, so each gets a plain answer, and the formula's own type
// counts.
void CheckTriggerShape(const Manifest& trigger, const Manifest& scaled_object, const Plan& plan,
                       const AnswerOptions& options, std::vector<Finding>& findings) {
  const Metric& metric = *plan.metric;
  const bool formula = HasFormula(scaled_object);
  if (!formula && IsBindable(plan, options)) return;
  const std::string type = formula
                               ? TextAt(scaled_object, "spec.advanced.scalingModifiers.metricType")
                               : TextAt(trigger, "metricType");
  if (NeedsItsHpa(plan, options)) {
    findings.push_back(
        {"bad-selector",
         fmt::format("under a formula, a trigger on {} has to say how its pods are combined.",
                     metric.name),
         kTriggerFails,
         "add deployment=NAME,reduce=mean to the selector, and metricType: Value to "
         "scalingModifiers"});
  } else if (metric.IsPercentage() && !plan.by.empty()) {
    findings.push_back(
        {"bad-selector",
         fmt::format("the selector gives several items of {}, and KEDA takes one.", metric.name),
         kTriggerFails, "remove `by` from the selector, or add reduce=mean"});
  } else if (metric.IsPercentage() && type != "Value") {
    findings.push_back({"mean-under-average-value",
                        fmt::format("the trigger gives {} as one figure, and AverageValue, which "
                                    "is KEDA's default, divides that by the replica count.",
                                    metric.name),
                        "The HPA shows too little, and scales down under load.",
                        formula ? "write metricType: Value under scalingModifiers"
                                : "write metricType: Value in the trigger"});
  }
}

// A ScaledJob has no HPA. It starts one job for each `target` of a trigger's plain value.
void CheckJobTrigger(const Plan& plan, const AnswerOptions& options,
                     std::vector<Finding>& findings) {
  const Metric& metric = *plan.metric;
  if (NeedsItsHpa(plan, options) || (metric.IsPercentage() && !plan.by.empty())) {
    findings.push_back(
        {"bad-selector",
         fmt::format(
             "a ScaledJob takes one value of {}, and its selector does not say how to make one.",
             metric.name),
         kTriggerFails, "remove any `by` from the selector, and add reduce=mean"});
  } else if (metric.IsPercentage()) {
    findings.push_back(
        {"percentage-for-jobs",
         fmt::format("{} is a percentage, and not an amount of waiting work.", metric.name),
         "KEDA runs at most 100 divided by the target jobs, and the busier things are, the more it "
         "starts.",
         "use a count, such as queue_pending_containers", Finding::Severity::kWarning});
  }
}

// Judges the triggers of one ScaledObject by what its HPA lists, or would.
class ListingCheck {
 public:
  explicit ListingCheck(const Hpa* owned) : owned_(owned) {}

  void Add(const Manifest& trigger, const TriggerMetadata& read, const Plan& plan,
           const AnswerOptions& options, std::vector<Finding>& findings) {
    const auto lists_it = [&](const HpaMetric& listed) {
      return IsScalerNameOf(listed.name, read.metric);
    };
    if (owned_ != nullptr && std::ranges::none_of(owned_->metrics, lists_it)) {
      findings.push_back(
          {"unlisted-trigger",
           fmt::format("its HPA, {}, lacks the trigger on {}.", owned_->name, read.metric),
           "The HPA scales by its other triggers alone, and may shrink a busy workload.",
           "restart KEDA's operator while the adapter is up, so that it asks for the trigger "
           "again"});
    }
    const bool is_value = TextAt(trigger, "metricType") == "Value";
    if (!IsBindable(plan, options) ||
        types_.try_emplace({plan.metric, read.target}, is_value).first->second == is_value)
      return;
    findings.push_back(
        {"same-request",
         fmt::format("two triggers on {} have the same target and different types.", read.metric),
         kTriggerFails, "give them different targets, or the same metricType"});
  }

 private:
  const Hpa* owned_;
  // Whether the first trigger with each metric and target is of type Value.
  std::map<std::pair<const Metric*, double>, bool> types_;
};

// Nothing if no more can be said of the trigger.
std::optional<Plan> CheckTriggerRequest(const MetricRequest& request, const HpaContext& context,
                                        std::vector<Finding>& findings) {
  absl::StatusOr<Plan> plan = Plan::Make(request, context.options);
  if (plan.ok()) return *std::move(plan);
  if (IsOfUnknownName(plan.status())) {
    const Metric& nearest = context.options.catalogue.Nearest(request.metric);
    if (IsMisspellingOf(request.metric, nearest)) {
      findings.push_back({"misspelt-metric",
                          fmt::format("usage-adapter has no metric \"{}\".", request.metric),
                          kTriggerFails, fmt::format("write metric: {}", nearest.name)});
      return std::nullopt;
    }
    Finding finding = Refused("unserved-metric", plan.status(),
                              "correct the name, or give check the adapter's --config");
    if (!context.configured && IsConfigurable(request.metric)) {
      finding.severity = Finding::Severity::kWarning;
    }
    findings.push_back(std::move(finding));
    return std::nullopt;
  }
  findings.push_back(
      Refused("bad-selector", plan.status(), "correct or remove that term of the selector"));
  return std::nullopt;
}

bool IsExternal(const Manifest& trigger) {
  const std::string type = TextAt(trigger, "type");
  return type == "external" || type == "external-push";
}

void CheckReachesScaler(const Manifest& trigger, std::vector<Finding>& findings) {
  if (!IsExternal(trigger)) {
    findings.push_back({"bad-trigger",
                        fmt::format("KEDA has no trigger of type \"{}\".", TextAt(trigger, "type")),
                        kTriggerFails, "write type: external"});
  }
  if (TextAt(trigger, "metadata.scalerAddress").empty()) {
    findings.push_back({"bad-trigger", "the trigger's metadata has no scalerAddress.",
                        kTriggerFails, "give the host and port of the adapter's KEDA Service"});
  }
}

std::vector<Finding> CheckTrigger(const Manifest& trigger, const Manifest& scaled_object,
                                  const HpaContext& context, ListingCheck& listing) {
  std::string namespace_name = TextAt(scaled_object, "metadata.namespace");
  if (namespace_name.empty()) namespace_name = "default";
  std::vector<Finding> findings;
  CheckReachesScaler(trigger, findings);
  std::map<std::string, std::string> metadata;
  for (const auto& [key, value] : At(trigger, "metadata").items()) {
    metadata[key] = TextAt(value, "");
    if (value.is_string()) continue;
    findings.push_back({"bad-trigger", fmt::format("the value of {} is not a string.", key),
                        kApiServerRefuses, "put it in quotes"});
  }
  if (const std::string type = TextAt(trigger, "metricType");
      !type.empty() && type != "Value" && type != "AverageValue") {
    findings.push_back(
        {"target-type", fmt::format("an external trigger cannot have metricType {}.", type),
         "KEDA refuses the ScaledObject.", "write metricType: AverageValue or Value"});
  }
  const absl::StatusOr<TriggerMetadata> read = TriggerMetadata::From(metadata);
  if (!read.ok()) {
    findings.push_back(
        Refused(ReasonOf(read.status()) == Reason::kBadTarget ? "bad-target" : "bad-trigger",
                read.status(), "correct the trigger's metadata"));
    return findings;
  }

  const std::optional<Plan> plan =
      CheckTriggerRequest({namespace_name, read->metric, read->selector}, context, findings);
  if (!plan) return findings;
  if (const absl::Status target = read->CheckTarget(*plan->metric); !target.ok()) {
    findings.push_back(Refused("bad-target", target, "correct the trigger's target"));
  }
  if (IsJob(scaled_object)) {
    CheckJobTrigger(*plan, context.options, findings);
    return findings;
  }
  if (!HasFormula(scaled_object)) {
    const Manifest& behavior =
        At(scaled_object, "spec.advanced.horizontalPodAutoscalerConfig.behavior");
    const double tolerance = ModelOf({{"spec", {{"behavior", behavior}}}}).scale_up.tolerance;
    CheckTargetMakesSense(read->target, JudgeTarget(read->target, plan->metric, tolerance),
                          findings);
    listing.Add(trigger, *read, *plan, context.options, findings);
  }
  CheckFollowsLoad(*plan->metric, findings);
  CheckTriggerShape(trigger, scaled_object, *plan, context.options, findings);
  return findings;
}

// A trigger with our address is ours even if its type is misspelt.
bool IsMeantForUs(const Manifest& trigger, const Catalogue& catalogue) {
  return IsOurTrigger({{"scalerAddress", TextAt(trigger, "metadata.scalerAddress")},
                       {"metric", IsExternal(trigger) ? TextAt(trigger, "metadata.metric") : ""}},
                      catalogue);
}

}  // namespace

void CheckScaledObject(Manifest scaled_object, const Hpa* owned, const HpaContext& context,
                       Diagnosis& diagnosis) {
  std::vector<Finding> findings;
  CheckKind(scaled_object, findings);
  ++(IsJob(scaled_object) ? diagnosis.scaled_jobs_checked : diagnosis.scaled_objects_checked);
  const Manifest& triggers = At(scaled_object, "spec.triggers");
  if (!triggers.is_array())
    findings.push_back({"missing-field", "its spec has no list of triggers.", kApiServerRefuses,
                        "check the spelling and the indentation of triggers"});
  ListingCheck listing(owned);
  for (const Manifest& trigger : triggers) {
    if (!IsMeantForUs(trigger, context.options.catalogue)) continue;
    std::ranges::move(CheckTrigger(trigger, scaled_object, context, listing),
                      std::back_inserter(findings));
  }
  for (Finding& finding : findings)
    diagnosis.Add(SubjectOf(TextAt(scaled_object, "kind"), scaled_object, context),
                  std::move(finding));
}

}  // namespace usage_adapter
