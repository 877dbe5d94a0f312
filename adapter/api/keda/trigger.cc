#include "api/keda/trigger.h"

#include "model/selector.h"
#include "query/trigger_metadata.h"

namespace usage_adapter {

absl::StatusOr<Trigger> Trigger::From(const Router& router, const std::string& namespace_name,
                                      const std::string& scaled_object,
                                      const std::map<std::string, std::string>& metadata) {
  // No namespace would mean every one.
  RETURN_IF_ERROR(CheckNamespaceName(namespace_name));
  ASSIGN_OR_RETURN(const TriggerMetadata read, TriggerMetadata::From(metadata));
  const MetricRequest request{namespace_name, read.metric, read.selector,
                              ScalerTrigger{scaled_object, read.target}};
  ASSIGN_OR_RETURN(const Metric* metric, router.Check(request));
  return Trigger(router, *metric, request, read.activation_threshold);
}

absl::StatusOr<double> Trigger::Target() const {
  const double target = request_.trigger.value_or(ScalerTrigger()).target;
  RETURN_IF_ERROR(CheckTriggerTarget(*metric_, target));
  return target;
}

// KEDA's users each combine several values in another way, so only one means the same to all.
absl::StatusOr<double> Trigger::Value() const {
  ASSIGN_OR_RETURN(const Answer answer, router_->Ask(request_));
  const bool bound = answer.items.front().labels.contains("hpa");
  if (answer.items.size() > 1 && metric_->IsPercentage() && !bound) {
    return BadRequest(
        "the selector gives {} items of {}, and percentages are never added. Remove `by`, or add "
        "reduce=mean",
        answer.items.size(), metric_->name);
  }
  double sum = 0;
  for (const Item& item : answer.items) sum += item.value;
  if (sum < 0) return Unavailable("the value is {}, which KEDA would take for 0", sum);
  return sum;
}

absl::StatusOr<bool> Trigger::IsActive() const {
  // With no pods there would be no GPU to wake them.
  if (metric_->IsPerPod()) return true;
  ASSIGN_OR_RETURN(const double value, Value());
  return value > threshold_;
}

}  // namespace usage_adapter
