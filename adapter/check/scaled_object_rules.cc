#include "check/rules.h"
#include "query/trigger_metadata.h"

namespace usage_adapter {
namespace {

constexpr const char* kTriggerFails = "KEDA's calls fail, so the workload does not scale.";

Finding Refused(const char* id, const absl::Status& refusal, const char* fix) {
  return {id, fmt::format("{}.", MessageOf(refusal)), kTriggerFails, fix};
}

void CheckTriggerShape(const Manifest& trigger, const ParsedRequest& request,
                       const QueryOptions& options, std::vector<Finding>& findings) {
  const Metric& metric = *request.metric;
  if (!metric.IsPercentage() || IsBound(request, options)) return;
  if (!request.by.empty() || (metric.lists_pods && !request.reducer)) {
    findings.push_back(
        {"bad-selector",
         fmt::format("the selector gives several items of {}, and KEDA takes one.", metric.name),
         kTriggerFails, "remove `by` from the selector, or add reduce=mean"});
  } else if (TextAt(trigger, "metricType") != "Value") {
    findings.push_back(
        {"mean-under-average-value",
         fmt::format(
             "the trigger gives {} as one figure, and AverageValue, which is KEDA's default, "
             "divides that by the replica count.",
             metric.name),
         "The HPA shows too little, and scales down under load.",
         "write metricType: Value in the trigger"});
  }
}

// Null if nothing more can be said of the trigger.
const Metric* CheckTriggerMetric(const MetricRequest& request, const HpaContext& context,
                                 std::vector<Finding>& findings) {
  const absl::StatusOr<const Metric*> metric = context.options.catalogue.Find(request.metric);
  if (!metric.ok()) {
    const Metric& nearest = NearestMetric(request.metric, context.options.catalogue);
    if (IsMisspellingOf(request.metric, nearest)) {
      findings.push_back({"misspelt-metric",
                          fmt::format("usage-adapter has no metric \"{}\".", request.metric),
                          kTriggerFails, fmt::format("write metric: {}", nearest.name)});
      return nullptr;
    }
    Finding finding = Refused("unserved-metric", metric.status(),
                              "correct the name, or give check the adapter's --config");
    if (!context.configured && IsConfigurable(request.metric)) {
      finding.severity = Finding::Severity::kWarning;
    }
    findings.push_back(std::move(finding));
    return nullptr;
  }
  const absl::Status refusal = RefusalOf(request, context.options);
  if (refusal.ok()) return *metric;
  findings.push_back(
      Refused("bad-selector", refusal, "correct or remove that term of the selector"));
  return nullptr;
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

std::vector<Finding> CheckTrigger(const Manifest& trigger, const std::string& namespace_name,
                                  const HpaContext& context) {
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
    const bool has_its_keys = metadata.contains("metric") && CheckTriggerKeys(metadata).ok();
    findings.push_back(Refused(has_its_keys ? "bad-target" : "bad-trigger", read.status(),
                               "correct the trigger's metadata"));
    return findings;
  }

  const MetricRequest request{namespace_name, read->metric, read->selector};
  const Metric* metric = CheckTriggerMetric(request, context, findings);
  if (metric == nullptr) return findings;
  if (const absl::Status target = CheckTriggerTarget(*metric, read->target); !target.ok()) {
    findings.push_back(Refused("bad-target", target, "correct the trigger's target"));
  } else {
    CheckTargetMakesSense(read->target, *metric, Hpa::kDefaultTolerance, findings);
  }
  CheckFollowsLoad(*metric, findings);
  if (const auto parsed = ParsedRequest::Parse(request, context.options); parsed.ok()) {
    CheckTriggerShape(trigger, *parsed, context.options, findings);
  }
  return findings;
}

// Other scalers' triggers may have a `metric` too.
bool IsOurTrigger(const Manifest& trigger, const Catalogue& catalogue) {
  if (TextAt(trigger, "metadata.scalerAddress").find("usage-adapter") != std::string::npos) {
    return true;
  }
  const std::string metric = TextAt(trigger, "metadata.metric");
  return IsExternal(trigger) &&
         (IsConfigurable(metric) || IsMisspellingOf(metric, NearestMetric(metric, catalogue)));
}

}  // namespace

void CheckScaledObject(const Manifest& scaled_object, const HpaContext& context,
                       Diagnosis& diagnosis) {
  ++diagnosis.scaled_objects_checked;
  const std::string namespace_name = TextAt(scaled_object, "metadata.namespace");
  for (const Manifest& trigger : At(scaled_object, "spec.triggers")) {
    if (!IsOurTrigger(trigger, context.options.catalogue)) continue;
    for (Finding& finding :
         CheckTrigger(trigger, namespace_name.empty() ? "default" : namespace_name, context)) {
      diagnosis.Add(SubjectOf("ScaledObject", scaled_object, context), std::move(finding));
    }
  }
}

}  // namespace usage_adapter
