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

absl::StatusOr<std::optional<double>> Trigger::Value() const {
  ASSIGN_OR_RETURN(const Answer answer, Ask());
  if (answer.items.empty()) return std::nullopt;
  return ValueForKeda(*plan_.metric, answer);
}

absl::StatusOr<bool> Trigger::IsActive() const {
  return metadata_.IsActive(*plan_.metric, [&] { return Ask(); });
}

}  // namespace usage_adapter
