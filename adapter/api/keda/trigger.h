#pragma once

#include <map>
#include <optional>
#include <string>

#include "router/router.h"

namespace usage_adapter {

// One trigger of a ScaledObject. Its metadata may hold secrets, so none of it is ever logged.
class Trigger {
 public:
  // `router` must outlive it.
  static absl::StatusOr<Trigger> From(const Router& router, const std::string& namespace_name,
                                      const std::string& scaled_object,
                                      const std::map<std::string, std::string>& metadata);

  // For KEDA's HPA.
  std::string Name() const { return ScalerName(metadata_.metric); }
  absl::StatusOr<double> Target() const;

  // These two wait for pass-through. There is no value while none would be safe for the HPA.
  absl::StatusOr<std::optional<double>> Value() const;
  absl::StatusOr<bool> IsActive() const;

 private:
  Trigger(const Router& router, Plan plan, TriggerMetadata metadata,
          const std::string& scaled_object)
      : router_(&router),
        plan_(std::move(plan)),
        metadata_(std::move(metadata)),
        asker_{scaled_object, metadata_.target} {}

  absl::StatusOr<Answer> Ask() const { return router_->Ask(plan_, /*trace=*/nullptr, &asker_); }

  const Router* router_;
  Plan plan_;
  TriggerMetadata metadata_;
  ScalerTrigger asker_;
};

}  // namespace usage_adapter
