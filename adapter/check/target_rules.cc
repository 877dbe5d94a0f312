
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "hpa/hpa.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

bool IsAverage(MetricSource source) { return source.Model().type == TargetType::kAverageValue; }

std::string_view FieldIn(MetricSource source) { return FieldOf(source.Model().type); }

void SetTarget(MetricSource source, bool average, const std::string& amount) {
  source.fields["target"] = {{"type", average ? "AverageValue" : "Value"},
                             {average ? "averageValue" : "value", amount}};
}

std::string AmountOf(MetricSource source) { return source.Model().target; }

std::string Retarget(MetricSource source, bool average, const std::string& amount) {
  SetTarget(source, average, amount);
  return fmt::format("write target: {{type: {}, {}: \"{}\"}}", TextAt(source.fields, "target.type"),
                     FieldIn(source), amount);
}

void CheckType(MetricSource source, std::vector<Finding>& findings) {
  const std::string type = TextAt(source.fields, "target.type");
  const std::string amount = AmountOf(source);
  const bool average = IsAverage(source);
  if (amount.empty()) {
    const std::string utilization = TextAt(source.fields, "target.averageUtilization");
    findings.push_back(
        {"target-type",
         "this metric's target needs value or averageValue; it cannot be a Utilization.",
         kApiServerRefuses,
         utilization.empty() ? "add value or averageValue under target"
                             : Retarget(source, true, utilization)});
  } else if (source.type == MetricType::kPods && !average) {
    findings.push_back({"target-type", "a Pods metric's target needs averageValue.",
                        kApiServerRefuses, Retarget(source, true, amount)});
  } else if (source.type == MetricType::kExternal && average &&
             !At(source.fields, "target.value").is_null()) {
    findings.push_back(
        {"target-type", "the target has both value and averageValue.", kApiServerRefuses,
         Retarget(
             source, type != "Value",
             TextAt(source.fields, type == "Value" ? "target.value" : "target.averageValue"))});
  } else if (type != (average ? "AverageValue" : "Value")) {
    findings.push_back(
        {"target-type",
         fmt::format("the target's type is \"{}\", but it sets {}.", type, FieldIn(source)),
         source.type == MetricType::kObject ? "The controller cannot use it, so the HPA holds."
                                            : "If the API server accepts it, the controller goes "
                                              "by the field and ignores the type.",
         Retarget(source, average, amount)});
  }
}

}  // namespace

void CheckTarget(MetricSource source, const Metric* metric, double scale_up_tolerance,
                 std::vector<Finding>& findings) {
  if (!At(source.fields, "target").is_object()) return;
  CheckType(source, findings);
  const std::string text = AmountOf(source);
  if (text.empty()) return;
  const double number = ParseQuantity(text).value_or(0);
  const TargetFault fault = JudgeTarget(number, metric, scale_up_tolerance);
  const auto refuse = [&](const std::string& problem, const char* effect) {
    findings.push_back({"bad-target", problem, effect,
                        Retarget(source, IsAverage(source), LikelyTarget(text, metric))});
  };
  if (fault == TargetFault::kNotPositive) {
    refuse(fmt::format(
               "the target \"{}\" is not a positive quantity; a percentage is written without %.",
               text),
           kApiServerRefuses);
  } else if (fault == TargetFault::kNotWholePercent) {
    refuse(
        fmt::format("the target is {}, but {} is a whole percentage{}.", text, metric->name,
                    metric->unit == Unit::kPercent ? " from 0 to 100" : ""),
        metric->signal != Signal::kNone
            ? "The adapter refuses to answer the HPA, which would else scale to one of its limits."
            : "The target is never met, so the HPA may scale to one of its limits and stay there.");
  } else {
    CheckTargetMakesSense(number, fault, findings);
  }
  if (fault == TargetFault::kUnreachable) {
    findings.back().fix = Retarget(source, IsAverage(source),
                                   std::to_string(HighestReachableTarget(scale_up_tolerance))) +
                          ", or less";
  }
}

void CheckTargetMakesSense(double target, TargetFault fault, std::vector<Finding>& findings) {
  if (fault == TargetFault::kOnePercent) {
    findings.push_back({"bad-target", "the target is 1, which means 1%, not the whole.",
                        "Almost any load scales the HPA to its maximum.",
                        "write the percentage, such as 80", Finding::Severity::kWarning});
  } else if (fault == TargetFault::kUnreachable) {
    findings.push_back(
        {"unreachable-target",
         fmt::format("the target is {}, and 100 is within the HPA's tolerance of that.", target),
         "The HPA can never scale up.", "lower the target"});
  }
}

void CheckAnswerShape(MetricSource source, const HpaRequest& asked,
                      std::vector<Finding>& findings) {
  const Metric& metric = *asked.plan.metric;
  const std::string amount = AmountOf(source);
  if (amount.empty() || asked.bound || source.type == MetricType::kPods) return;
  const bool several = !asked.plan.by.empty();
  const bool gpus = metric.scope == Scope::kPod || metric.scope == Scope::kNode;

  if (IsAverage(source) && metric.IsPercentage() && (!several || !gpus)) {
    findings.push_back(
        {"mean-under-average-value",
         fmt::format(
             "this request gives {} as {}, and AverageValue divides that by the replica count.",
             metric.name,
             gpus ? "one figure for all its GPUs" : "a figure that all replicas share"),
         "The HPA shows too little and scales down under load: 90 across 5 replicas, with a target "
         "of 50, gives 2.",
         Retarget(source, false, amount)});
  }
  if (IsAverage(source) || !several) return;
  Finding finding{
      "items-under-value",
      fmt::format("this request gives several items of {}, and Value adds them up.", metric.name),
      metric.IsPercentage()
          ? "The sum passes 100, so the HPA scales up to its maximum: five GPUs at 34 read 170."
          : "The HPA compares their sum with the target, not any one of them."};
  if (!metric.IsPercentage()) finding.severity = Finding::Severity::kWarning;
  if (gpus) {
    finding.fix = Retarget(source, true, amount);
  } else {
    RemoveTerms(source.fields["metric"], "by");
    finding.fix = "remove `by` from the selector";
  }
  findings.push_back(std::move(finding));
}

}  // namespace usage_adapter
