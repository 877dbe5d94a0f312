#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "model/quantity.h"
#include "query/gpu_query.h"

namespace usage_adapter {
namespace {

// The controller goes by which field is set, whatever `type` says.
bool IsAverage(const Manifest& external) { return !At(external, "target.averageValue").is_null(); }

std::string FieldOf(const Manifest& external) {
  return IsAverage(external) ? "averageValue" : "value";
}

void SetTarget(Manifest& external, bool average, const std::string& amount) {
  external["target"] = {{"type", average ? "AverageValue" : "Value"},
                        {average ? "averageValue" : "value", amount}};
}

std::string AmountOf(const Manifest& external) {
  return TextAt(external, "target." + FieldOf(external));
}

std::string Retarget(Manifest& external, bool average, const std::string& amount) {
  SetTarget(external, average, amount);
  return fmt::format("write target: {{type: {}, {}: \"{}\"}}", TextAt(external, "target.type"),
                     FieldOf(external), amount);
}

void CheckType(Manifest& external, std::vector<Finding>& findings) {
  const std::string type = TextAt(external, "target.type");
  const std::string amount = AmountOf(external);
  const bool average = IsAverage(external);
  if (amount.empty()) {
    const std::string utilization = TextAt(external, "target.averageUtilization");
    findings.push_back(
        {"target-type",
         "an external metric's target needs value or averageValue; it cannot be a Utilization.",
         kApiServerRefuses,
         utilization.empty() ? "add value or averageValue under target"
                             : Retarget(external, true, utilization)});
  } else if (average && !At(external, "target.value").is_null()) {
    findings.push_back(
        {"target-type", "the target has both value and averageValue.", kApiServerRefuses,
         Retarget(external, type != "Value",
                  TextAt(external, type == "Value" ? "target.value" : "target.averageValue"))});
  } else if (type != (average ? "AverageValue" : "Value")) {
    findings.push_back(
        {"target-type",
         fmt::format("the target's type is \"{}\", but it sets {}.", type, FieldOf(external)),
         "If the API server accepts it, the controller goes by the field and ignores the type.",
         Retarget(external, average, amount)});
  }
}

// What a bad target most likely meant.
std::string LikelyTarget(std::string_view text, const Metric* metric) {
  const bool has_sign = text.ends_with('%');
  const double number =
      ParseQuantity(Trim(text.substr(0, text.size() - (has_sign ? 1 : 0)))).value_or(0);
  if (number <= 0) return "50";
  if (metric == nullptr || !metric->IsPercentage()) return FormatQuantity(number);
  const bool is_fraction = !has_sign && number < (metric->unit == Unit::kPercent ? 1 : 10);
  const double percent = RoundHalfUp(is_fraction ? number * 100 : number);
  return FormatQuantity(metric->unit == Unit::kPercent && percent > 100 ? 80
                                                                        : std::max(percent, 1.0));
}

}  // namespace

void CheckTarget(Manifest& external, const Metric* metric, double scale_up_tolerance,
                 std::vector<Finding>& findings) {
  if (!At(external, "target").is_object()) return;
  CheckType(external, findings);
  const std::string text = AmountOf(external);
  if (text.empty()) return;
  const double number = ParseQuantity(text).value_or(0);
  const bool capped = metric != nullptr && metric->unit == Unit::kPercent;
  const auto refuse = [&](const std::string& problem, const char* effect) {
    findings.push_back({"bad-target", problem, effect,
                        Retarget(external, IsAverage(external), LikelyTarget(text, metric))});
  };
  if (number <= 0) {
    refuse(fmt::format(
               "the target \"{}\" is not a positive quantity; a percentage is written without %.",
               text),
           kApiServerRefuses);
  } else if (metric != nullptr && metric->IsPercentage() &&
             (number != std::floor(number) || (capped && number > 100))) {
    refuse(
        fmt::format("the target is {}, but {} is a whole percentage{}.", text, metric->name,
                    capped ? " from 0 to 100" : ""),
        metric->IsPerPod()
            ? "The adapter refuses to answer the HPA, which would else scale to one of its limits."
            : "The target is never met, so the HPA may scale to one of its limits and stay there.");
  } else if (metric != nullptr) {
    CheckTargetMakesSense(number, *metric, scale_up_tolerance, findings);
  }
}

void CheckTargetMakesSense(double target, const Metric& metric, double scale_up_tolerance,
                           std::vector<Finding>& findings) {
  if (target == 1 && metric.IsPercentage()) {
    findings.push_back({"bad-target", "the target is 1, which means 1%, not the whole.",
                        "Almost any load scales the HPA to its maximum.",
                        "write the percentage, such as 80", Finding::Severity::kWarning});
  } else if (metric.unit == Unit::kPercent && target * (1 + scale_up_tolerance) >= 100) {
    findings.push_back(
        {"unreachable-target",
         fmt::format("the target is {}, and 100 is within the HPA's tolerance of that.", target),
         "The HPA can never scale up.", "lower the target, to 80 for example",
         Finding::Severity::kWarning});
  }
}

bool IsBound(const ParsedRequest& request, const QueryOptions& options) {
  if (!request.metric->IsPerPod() || !options.hpa_binding) return false;
  const absl::StatusOr<GpuQuery> query = GpuQuery::From(request, options);
  return query.ok() && query->bindable;
}

void CheckAnswerShape(Manifest& external, const ParsedRequest& request, const QueryOptions& options,
                      std::vector<Finding>& findings) {
  const Metric& metric = *request.metric;
  const std::string amount = AmountOf(external);
  if (amount.empty() || IsBound(request, options)) return;
  const bool several = !request.by.empty() || (metric.lists_pods && !request.reducer);
  const bool gpus = metric.subject == Subject::kGpus || metric.IsPerPod();

  if (IsAverage(external) && metric.IsPercentage() && (!several || !gpus)) {
    findings.push_back(
        {"mean-under-average-value",
         fmt::format(
             "this request gives {} as {}, and AverageValue divides that by the replica count.",
             metric.name,
             gpus ? "one figure for all its GPUs" : "a figure that all replicas share"),
         "The HPA shows too little and scales down under load: 90 across 5 replicas, with a target "
         "of 50, gives 2.",
         Retarget(external, false, amount)});
  }
  if (IsAverage(external) || !several) return;
  Finding finding{
      "items-under-value",
      fmt::format("this request gives several items of {}, and Value adds them up.", metric.name),
      metric.IsPercentage()
          ? "The sum passes 100, so the HPA scales up to its maximum: five GPUs at 34 read 170."
          : "The HPA compares their sum with the target, not any one of them."};
  if (!metric.IsPercentage()) finding.severity = Finding::Severity::kWarning;
  if (gpus) {
    finding.fix = Retarget(external, true, amount);
  } else {
    RemoveTerms(external["metric"], "by");
    finding.fix = "remove `by` from the selector";
  }
  findings.push_back(std::move(finding));
}

}  // namespace usage_adapter
