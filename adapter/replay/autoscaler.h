#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "simulate/simulation.h"

namespace usage_adapter {

// An HPA or a ScaledObject, made ready to be simulated.
struct Autoscaler {
  // What to write in its manifest.
  struct Change {
    std::optional<double> target{};
    std::optional<int64_t> min_replicas{};
    std::optional<int64_t> max_replicas{};
  };

  // `options` are those of the adapter's config, if there is one. An error names `path`, and is a
  // BadRequest.
  static absl::StatusOr<Autoscaler> Read(const std::string& text, const std::string& path,
                                         const std::optional<AnswerOptions>& options);

  // Its manifest's words for its bounds.
  const char* MinField() const { return scenario.keda ? "minReplicaCount" : "minReplicas"; }
  const char* MaxField() const { return scenario.keda ? "maxReplicaCount" : "maxReplicas"; }
  // Whether its HPA could never scale up at this target.
  bool IsUnreachable(double at) const {
    return JudgeTarget(at, plan.metric, scenario.hpa.scale_up.tolerance) ==
           TargetFault::kUnreachable;
  }
  // The fields that change, as a merge patch; or all of a manifest whose version has been removed.
  std::string YamlOf(const Change& change) const;

  // Empty if its manifest names none.
  std::string namespace_name{};
  std::string name{};
  // Under KEDA, that of the HPA which KEDA makes.
  std::string hpa_name{};
  WorkloadRef workload{};
  // As it is written, and as it was understood. The metric lives as long as the scenario's options.
  std::string metric_name{};
  Plan plan{};
  double target = 0;
  // Its selector keeps only what shapes the answer, since the load is already that of what the rest
  // selects.
  Scenario scenario{};
  std::vector<std::string> notes{};

  std::shared_ptr<const nlohmann::ordered_json> manifest{};
  // Where in that the target stands, as a JSON pointer.
  std::string target_pointer{};
  bool is_of_removed_version = false;
};

}  // namespace usage_adapter
