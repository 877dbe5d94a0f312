#pragma once

#include <optional>
#include <span>

#include "hpa/hpa.h"
#include "query/series/sampler.h"

namespace usage_adapter {

// The HPA that a request comes from, or could. It points into a ClusterView.
struct Binding {
  const Hpa* hpa = nullptr;
  // Its scale is known. Only for KEDA may it have no replicas.
  const Workload* workload = nullptr;
  TargetType type = TargetType::kAverageValue;
  // It is valid for the metric.
  double target = 0;
};

// Nothing if a bindable plan is not bound. An error if its HPAs disagree or cannot be answered
// rightly. `trigger` is null unless KEDA asks, and `cluster` where there is none.
absl::StatusOr<std::optional<Binding>> FindBinding(const Plan& plan, const ScalerTrigger* trigger,
                                                   const ClusterView* cluster);

// The items that lead the HPA's own arithmetic to the right replica count for its scale target.
absl::StatusOr<std::vector<Item>> BoundItems(Sampler& sampler, const Binding& binding,
                                             int64_t max_replicas);

// What the HPA controller will make of `items`; its arithmetic is added to `steps`. `ready_pods`
// counts terminating ones too, as the controller does.
Trace::Forecast ForecastReplicas(const Binding& binding, std::span<const Item> items,
                                 int64_t ready_pods, std::vector<std::string>& steps);

}  // namespace usage_adapter
