// The four steps by which an HPA is answered: bind the request to it, measure, estimate the load
// and the count that it needs, and encode that count as a value which the HPA's own arithmetic
// turns back into it. docs/hpa.md gives the failure that each clause prevents.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hpa/controller.h"
#include "hpa/hpa.h"
#include "query/series/sampler.h"

namespace usage_adapter {

// The HPA that a request comes from. It points into a ClusterView.
struct Binding {
  int64_t replicas() const { return workload->scale->spec_replicas; }

  const Hpa* hpa = nullptr;
  // Its scale is known. A pool's workload that does not exist is one with no replicas.
  const Workload* workload = nullptr;
  // Its target is valid for the metric.
  Goal goal{};
  // Other HPAs make the same request of a pool, so all get its one plain figure, and it has no
  // goal.
  bool shared = false;
};

// An HPA's workload, whose scale is known. An error if it does not exist, or cannot be read.
absl::StatusOr<const Workload*> WorkloadOf(const NamespaceView& view, const Hpa& hpa);

// Nothing if a bindable plan stays plain. An error if its HPAs clash or cannot be answered rightly.
// `trigger` is null unless KEDA asks.
absl::StatusOr<std::optional<Binding>> Bind(const Plan& plan, const DescribedPods& described,
                                            const ScalerTrigger* trigger, const World& world);

struct Measurement {
  // One pod's figure, or the pool's, unrounded.
  double value = 0;
  // How many replicas it stands for.
  int64_t carriers = 0;
  // The Ready pods that should have a sample, and have none.
  std::vector<std::string_view> silent{};
  // Some pod takes too long to answer, and may be the busiest.
  bool may_be_more = false;
  // When its oldest sample was taken.
  Instant time{};
  absl::Duration look_back{};
};

// An error with a reason that IsWait() means only that there is nothing to measure yet.
// What it learns of the pods goes in `account` either way, unless that is null.
absl::StatusOr<Measurement> MeasureOwn(Sampler& sampler, const Binding& binding,
                                       Trace::Hpa* account);
// `item` is the plan's plain answer, and `warm_up` that of its samples, where they have their own.
Measurement MeasurePool(const Plan& plan, const World& world, const Binding& binding,
                        const Item& item, absl::Duration warm_up);

// All that the estimate and the encoding depend on.
struct Situation {
  static Situation Of(const Metric& metric, const Binding& binding, const Measurement& measurement,
                      const World& world);

  int64_t replicas() const { return seen.front().spec_replicas; }
  // How many times the HPA gets the one value.
  int64_t Items() const;

  const Metric* metric = nullptr;
  Goal goal{};
  double measured = 0;
  int64_t carriers = 0;
  int64_t silent = 0;
  bool may_be_more = false;
  // The most pods that were Ready at once in the look-back.
  int64_t most_ready = 0;
  // The workload may have shrunk in the look-back, before the adapter began to count its pods.
  bool history_lost = false;
  // All that the HPA may have just read, the latest first. It is never empty.
  std::vector<Seen> seen{};
};

struct Estimate {
  // In the metric's unit: 250 keeps five pods at 50.
  double load = 0;
  int64_t wanted = 0;
  std::string_view rule{};
  // The silent pods counted as the target.
  bool fills_in = false;
};

Estimate EstimateLoad(const Situation& situation);

// The least and the most that the HPA may choose if it is sent `value`.
struct Outcomes {
  bool operator==(const Outcomes&) const = default;

  int64_t least = 0;
  int64_t most = 0;
};

Outcomes OutcomesOf(const Situation& situation, double value);

// Whether every count that bears on the answer is the workload's own.
bool IsSettled(const Situation& situation);

// Whether some value would make the workload grow, if its counts stayed as they are now.
bool CanGrow(Situation situation, int64_t wanted);

// The value that takes the HPA nearest to `wanted` and can take it nowhere else, if there is one.
std::optional<double> Encode(const Situation& situation, int64_t wanted);

}  // namespace usage_adapter
