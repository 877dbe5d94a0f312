#include "api/keda/trigger.h"

#include "hpa/hpa.h"
#include "model/selector.h"

namespace usage_adapter {

absl::StatusOr<Trigger> Trigger::From(const Router& router, const std::string& namespace_name,
                                      const std::string& scaled_object,
                                      const std::map<std::string, std::string>& metadata) {
  // No namespace would mean every one.
  RETURN_IF_ERROR(CheckNamespaceName(namespace_name));
  ASSIGN_OR_RETURN(TriggerMetadata read, TriggerMetadata::From(metadata));
  ASSIGN_OR_RETURN(Plan plan, router.PlanFor({namespace_name, read.metric, read.selector}));

  RETURN_IF_ERROR(CheckScalable(*plan.metric));
  return Trigger(router, std::move(plan), std::move(read), scaled_object);
}

absl::StatusOr<double> Trigger::Target() const {
  RETURN_IF_ERROR(metadata_.CheckTarget(*plan_.metric));
  return metadata_.target;
}

// KEDA's users each combine several values in another way, so only one means the same to all.
absl::StatusOr<double> Trigger::SumOf(const Answer& answer) const {
  if (answer.items.size() > 1 && plan_.metric->IsPercentage() && answer.hpa.empty()) {
    return BadRequest(
        "the selector gives {} items of {}, and percentages are never added. Remove `by`, or add "
        "reduce=mean",
        answer.items.size(), plan_.metric->name);
  }
  double sum = 0;
  for (const Item& item : answer.items) sum += item.value;
  if (sum < 0) return Unavailable("the value is {}, which KEDA would take for 0", sum);
  return sum;
}

absl::StatusOr<std::optional<double>> Trigger::Value() const {
  ASSIGN_OR_RETURN(const Answer answer, Ask());
  if (answer.items.empty()) return std::nullopt;
  return SumOf(answer);
}

absl::StatusOr<bool> Trigger::IsActive() const {
  // With no pods there would be no GPU to wake them.
  if (plan_.metric->IsPerPod()) return true;
  ASSIGN_OR_RETURN(const Answer answer, Ask());
  ASSIGN_OR_RETURN(const double value, answer.measured ? *answer.measured : SumOf(answer));
  return value > metadata_.activation_threshold;
}

}  // namespace usage_adapter
