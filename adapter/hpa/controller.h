// The one model of Kubernetes' HPA controller. The encoding of an answer asks it what each value
// would lead to, `explain` predicts with it, and simulate/ runs it. It follows Kubernetes 1.34, and
// 1.37 for scaling to zero.

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/workloads.h"

namespace usage_adapter {

// What one of an HPA's metrics aims at.
struct Goal {
  static Goal Of(const Hpa& hpa, const HpaMetric& metric);

  // Whether the controller divides by the status's replicas, or multiplies by the Ready pods. For
  // Pods it does neither.
  bool DividesByStatus() const {
    return source != MetricType::kPods && type == TargetType::kAverageValue;
  }
  bool MultipliesByReady() const {
    return source != MetricType::kPods && type == TargetType::kValue;
  }
  // `slack` widens the tolerance, or narrows it if it is negative.
  bool Tolerates(double ratio, double slack = 0) const {
    return ratio >= 1 - down_tolerance - slack && ratio <= 1 + up_tolerance + slack;
  }

  double target = 0;
  TargetType type = TargetType::kAverageValue;
  MetricType source = MetricType::kExternal;
  double up_tolerance = ScalingRules::kDefaultTolerance;
  double down_tolerance = ScalingRules::kDefaultTolerance;
  // It has a stabilisation window, so one low proposal does not shrink the workload.
  bool damps_falls = true;
};

// What the controller reads of a workload, just before it asks for the metric.
struct Seen {
  int64_t spec_replicas = 0;
  int64_t status_replicas = 0;
  // These are of all the pods that the workload's selector matches. Only `ready` has terminating
  // ones.
  int64_t ready = 0;
  int64_t listed = 0;
  int64_t pending = 0;

  auto operator<=>(const Seen&) const = default;
};

// Controllers differ on a ratio that is this close to an edge of the tolerance.
inline constexpr double kEdge = 1e-9;

// The count that one metric proposes, in the controller's own order of floating-point operations,
// when the answer adds up to `items` times `value`. For Pods, each listed pod has that value.
int64_t Propose(const Goal& goal, const Seen& seen, double value, int64_t items, double slack = 0);

// One HPA's controller, from one sync to the next.
class Controller {
 public:
  // `down_window` is its flag --horizontal-pod-autoscaler-downscale-stabilization.
  // `scaled_to_zero` says that it has itself taken the workload there.
  explicit Controller(absl::Duration down_window = absl::Minutes(5), bool scaled_to_zero = false)
      : down_window_(down_window), scaled_to_zero_(scaled_to_zero) {}

  // The next count. `proposal` is the largest of its metrics', or nothing if they failed.
  int64_t Sync(const Hpa& hpa, int64_t current, std::optional<int64_t> proposal, Instant now);

  // How far its rate limits and bounds let it go towards `wanted`. Each that holds it back is added
  // to `steps`, unless that is null.
  int64_t Limit(const Hpa& hpa, int64_t current, int64_t wanted, Instant now,
                std::vector<std::string>* steps = nullptr) const;

 private:
  struct Event {
    Instant time{};
    int64_t count = 0;
  };

  int64_t Stabilise(const Hpa& hpa, int64_t current, int64_t proposal, Instant now);
  int64_t LimitOfPolicies(const ScalingRules& rules, bool up, int64_t current, Instant now) const;
  void RecordChange(const Hpa& hpa, int64_t change, Instant now);

  absl::Duration down_window_;
  std::deque<Event> proposals_;
  // Its own rescales, as replicas added; a negative number were removed.
  std::vector<Event> changes_;
  bool seen_ = false;
  bool scaled_to_zero_;
};

}  // namespace usage_adapter
