// The stage that knows about HPAs. A request does not say who makes it, or with which target, and
// an HPA's arithmetic goes wrong on a value that is late, partial or of the wrong shape. So this
// stage finds the HPA that a plan comes from, measures through query/, works out the count that the
// load needs, and sends the value that leads the HPA there. steering.h has those steps, and
// controller.h the HPA's own arithmetic.
//
// Only this folder says whether a request is bound or a target is valid. The APIs, the KEDA scaler,
// `check` and the watcher of /scale all ask it. It does no I/O.

#pragma once

#include <map>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "query/plan.h"
#include "snapshots/world.h"

namespace usage_adapter {

struct AnswerOptions : QueryOptions {
  bool hpa_binding = true;
  // A bound answer has an item for each replica, and anyone who may edit a workload sets that
  // count.
  int64_t max_replicas = 10'000;
};

// What KEDA says of a trigger, beside its metric and selector.
struct ScalerTrigger {
  std::string scaled_object{};
  // 0 if it has none.
  double target = 0;
};

// The plan's answer: shaped for its HPA if it is bound, and otherwise plain. Any thread may call
// it. `trigger` is given if KEDA asks on an HPA's behalf.
absl::StatusOr<Answer> AnswerPlan(const Plan& plan, World world, const AnswerOptions& options,
                                  Trace* trace = nullptr, const ScalerTrigger* trigger = nullptr);

// Whether an error says only that the HPA should hold for now, while nothing is wrong.
bool IsWait(const absl::Status& error);

// An error for a metric that says how HPAs are doing, on which none may scale.
absl::Status CheckScalable(const Metric& metric);

// Whether a plan is bound when an HPA makes it, and its selector leaves in that HPA's pods.
bool IsBindable(const Plan& plan, const AnswerOptions& options);
// Whether KEDA is refused this plan unless its ScaledObject's HPA lists it. It asks for a
// workload's figure and gives no shape, so no plain answer would suit both types of target.
bool NeedsItsHpa(const Plan& plan, const AnswerOptions& options);
// Whether its selector could match pods of `workload`, going by that name alone.
bool CouldSelect(const Plan& plan, const WorkloadRef& workload);
// Whether two HPAs that make the same request of `metric` cannot both be answered.
bool Clash(const Metric& metric, const NamespaceView::MetricUse& a,
           const NamespaceView::MetricUse& b);
// The term that would tell `hpa`'s request from `other`'s.
Requirement TermFor(const Plan& plan, const Hpa& hpa, const Hpa& other);
// Whether answering `hpa` may need the scale of its target.
bool NeedsScale(const Hpa& hpa, const Catalogue& catalogue);

enum class TargetFault {
  kNone,
  // These two make a target invalid.
  kNotPositive,
  kNotWholePercent,
  // These two leave it valid, though it cannot be what was meant: it is 1%, or so high that 100 is
  // within the HPA's tolerance of it.
  kOnePercent,
  kUnreachable,
};

inline bool IsInvalid(TargetFault fault) {
  return fault == TargetFault::kNotPositive || fault == TargetFault::kNotWholePercent;
}

// For both of these, `metric` is null if it is another adapter's.
TargetFault JudgeTarget(double target, const Metric* metric,
                        double scale_up_tolerance = ScalingRules::kDefaultTolerance);
// What an invalid target most likely meant.
std::string LikelyTarget(std::string_view text, const Metric* metric);
int HighestReachableTarget(double scale_up_tolerance);
// The key under an HPA's `target` that holds the number.
std::string_view FieldOf(TargetType type);

// What a KEDA trigger's metadata says to this adapter. Its other keys are KEDA's.
struct TriggerMetadata {
  // A number that cannot be read has the reason kBadTarget.
  static absl::StatusOr<TriggerMetadata> From(const std::map<std::string, std::string>& metadata);

  // For KEDA's HPA, which needs a target where IsActive does not.
  absl::Status CheckTarget(const Metric& known) const;
  // Whether its workload is to have any replicas. It calls `ask` only if that depends on the
  // answer.
  absl::StatusOr<bool> IsActive(const Metric& known,
                                absl::FunctionRef<absl::StatusOr<Answer>()> ask) const;

  std::string metric{};
  std::string selector{};
  // 0 if it has none.
  double target = 0;
  double activation_threshold = 0;
};

// The one value that KEDA is given for an answer.
absl::StatusOr<double> ValueForKeda(const Metric& metric, const Answer& answer);

// Other scalers' triggers may have a `metric` too, so this goes by a trigger's address, or by how
// near that is to a name of ours.
bool IsOurTrigger(const ScaledObject::Metadata& metadata, const Catalogue& catalogue);

// What KEDA is told that a metric is called, and so what its HPA lists after "s0-".
std::string ScalerName(std::string_view metric);
bool IsScalerNameOf(std::string_view listed, std::string_view metric);

}  // namespace usage_adapter
