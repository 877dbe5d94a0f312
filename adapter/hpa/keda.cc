#include <absl/strings/ascii.h>

#include "base/text.h"
#include "hpa/hpa.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

// A misspelt optional key would be taken for one of KEDA's, and its selector or threshold lost.
absl::Status CheckTriggerKeys(const std::map<std::string, std::string>& metadata) {
  const auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"selector", "selector"},
       {"labelselector", "selector"},
       {"metricselector", "selector"},
       {"activationthreshold", "activationThreshold"}});
  for (const auto& [key, value] : metadata) {
    for (const auto& [spelling, meant] : meanings) {
      if (key == meant || key.size() > 2 * spelling.size()) continue;
      if (EditDistance(Lowercase(key), spelling) > 2) continue;
      return BadRequest("the trigger's metadata has the key \"{}\"; write {}", Excerpt(key), meant);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TriggerMetadata> TriggerMetadata::From(
    const std::map<std::string, std::string>& metadata) {
  const auto text = [&](const std::string& key) {
    return metadata.contains(key) ? std::string(Trim(metadata.at(key))) : "";
  };
  const auto number = [&](const std::string& key) -> absl::StatusOr<double> {
    const double value = text(key).empty() ? 0 : ParseQuantity(text(key)).value_or(-1);
    if (value >= 0 && value <= kLargestQuantity) return value;
    return BadRequest.Because(Reason::kBadTarget)(
        "the trigger's {} must be a number such as \"50\" or \"0.5\", with no % sign", key);
  };
  RETURN_IF_ERROR(CheckTriggerKeys(metadata));
  TriggerMetadata read{.metric = text("metric"), .selector = text("selector")};
  if (read.metric.empty()) {
    return BadRequest("the trigger's metadata needs a metric, as in metric: gpu_duty_cycle");
  }
  ASSIGN_OR_RETURN(read.target, number("target"));
  ASSIGN_OR_RETURN(read.activation_threshold, number("activationThreshold"));
  return read;
}

absl::Status TriggerMetadata::CheckTarget(const Metric& known) const {
  const TargetFault fault = JudgeTarget(target, &known);
  const ErrorMaker refuse = BadRequest.Because(Reason::kBadTarget);
  if (fault == TargetFault::kNotPositive) {
    return refuse("the trigger's metadata needs a target above 0, as in target: \"50\"");
  }
  if (!IsInvalid(fault)) return absl::OkStatus();
  return refuse("{} is a percentage, so the trigger's target must be a whole number{}", known.name,
                known.unit == Unit::kPercent ? " from 1 to 100" : "");
}

absl::StatusOr<bool> TriggerMetadata::IsActive(
    const Metric& known, absl::FunctionRef<absl::StatusOr<Answer>()> ask) const {
  // With no pods there would be no GPU to wake them.
  if (known.IsPerPod()) return true;
  ASSIGN_OR_RETURN(const Answer answer, ask());
  ASSIGN_OR_RETURN(const double value,
                   answer.measured ? *answer.measured : ValueForKeda(known, answer));
  return value > activation_threshold;
}

// KEDA's users each combine several values in another way, so only one means the same to all.
absl::StatusOr<double> ValueForKeda(const Metric& metric, const Answer& answer) {
  if (answer.items.size() > 1 && metric.IsPercentage() && answer.hpa.empty()) {
    return BadRequest(
        "the selector gives {} items of {}, and percentages are never added. Remove `by`, or add "
        "reduce=mean",
        answer.items.size(), metric.name);
  }
  double sum = 0;
  for (const Item& item : answer.items) sum += item.value;
  if (sum < 0) return Unavailable("the value is {}, which KEDA would take for 0", sum);
  return sum;
}

bool IsOurTrigger(const ScaledObject::Metadata& metadata, const Catalogue& catalogue) {
  const auto text = [&](const std::string& key) {
    return metadata.contains(key) ? metadata.at(key) : "";
  };
  if (text("scalerAddress").find("usage-adapter") != std::string::npos) return true;
  const std::string metric = text("metric");
  return IsConfigurable(metric) || catalogue.Find(metric).ok() ||
         IsMisspellingOf(metric, catalogue.Nearest(metric));
}

std::string ScalerName(std::string_view metric) {
  std::string name = Lowercase(metric);
  std::ranges::replace_if(name, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '-');
  return name;
}

bool IsScalerNameOf(std::string_view listed, std::string_view metric) {
  return listed.substr(listed.find('-') + 1) == ScalerName(metric);
}

}  // namespace usage_adapter
