#include <algorithm>
#include <cmath>

#include "hpa/bound.h"

namespace usage_adapter {
namespace {

// The controller's own order of floating-point operations, so that the edges fall the same way.
int64_t Compute(const Binding& binding, double sum, int64_t ready_pods,
                std::vector<std::string>& steps) {
  const Scale& scale = *binding.workload->scale;
  const bool average = binding.type == TargetType::kAverageValue;
  const int64_t current = average ? scale.status_replicas : scale.spec_replicas;
  const double goal = binding.target * static_cast<double>(average ? current : 1);
  if (const double ratio = sum / goal; ratio >= 1 - binding.hpa->scale_down.tolerance &&
                                       ratio <= 1 + binding.hpa->scale_up.tolerance) {
    steps.push_back(
        fmt::format("the HPA finds {:g} within its tolerance of {:g}, and keeps {} replicas", sum,
                    goal, current));
    return current;
  }
  const double pods = average ? 1 : static_cast<double>(ready_pods);
  const auto replicas = static_cast<int64_t>(std::ceil(sum / binding.target * pods));
  steps.push_back(
      fmt::format("the HPA computes ceil({:g} / {}{}) = {} replicas", sum, binding.target,
                  average ? "" : fmt::format(" x {} Ready pods", ready_pods), replicas));
  return replicas;
}

}  // namespace

Trace::Forecast ForecastReplicas(const Binding& binding, std::span<const Item> items,
                                 int64_t ready_pods, std::vector<std::string>& steps) {
  const Hpa& hpa = *binding.hpa;
  const int64_t current = binding.workload->scale->spec_replicas;
  double sum = 0;
  for (const Item& item : items) sum += item.value;
  steps.push_back(fmt::format("the answer is {} x {:g}, which the HPA adds up to {:g}",
                              items.size(), items.front().value, sum));

  const int64_t computed = Compute(binding, sum, ready_pods, steps);
  int64_t desired = computed;
  const auto limit = [&](int64_t limited, std::string_view why) {
    if (limited != desired) steps.push_back(fmt::format("{} makes that {}", why, limited));
    desired = limited;
  };
  if (!hpa.has_behavior) {
    limit(std::min(desired, std::max<int64_t>(2 * current, 4)), "the limit on one scale-up");
  }
  limit(std::min(desired, hpa.max_replicas), "maxReplicas");
  limit(std::max(desired, hpa.min_replicas), "minReplicas");
  if (desired < current || (hpa.has_behavior && desired != current)) {
    steps.emplace_back(
        "its stabilisation window, policies and other metrics may hold the change back");
  }
  return {computed, desired};
}

}  // namespace usage_adapter
