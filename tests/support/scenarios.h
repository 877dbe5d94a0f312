#pragma once

#include "simulate/simulation.h"

namespace usage_adapter {

// Five pods at their target of 50.
inline Scenario SteadyScenario(TargetType type, const std::string& selector = "",
                               const std::string& metric = "gpu_duty_cycle") {
  return {.hpa = {.name = "web",
                  .target = WorkloadRef::Deployment("web"),
                  .metrics = {{metric, Selector::Parse(selector).value(), type, "50"}},
                  .max_replicas = 20},
          .replicas = 5,
          .load = 250};
}

}  // namespace usage_adapter
