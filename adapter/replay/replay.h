// `simulate`: replays a load under one HPA, once for each target, and compares what each would have
// cost with how much load it would have left unserved. It reads the manifest through check/, runs
// simulate/, and writes through report/. All that it works out itself is the bill.

#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "replay/autoscaler.h"
#include "replay/load.h"
#include "report/reports.h"

namespace usage_adapter {

// How many replicas there are from `from` until the next, and how many of them are Ready.
struct Supply {
  Millis from = 0;
  int64_t replicas = 0;
  int64_t ready = 0;
};

// What one way of scaling comes to.
struct Bill {
  double replica_hours = 0;
  // The percentage of all load that exceeded the Ready replicas' capacity, rounded up to
  // thousandths.
  double overload = 0;
};

struct TargetResult {
  double target = 0;
  Bill bill{};
  int64_t scale_events = 0;
  int64_t peak_replicas = 0;
  std::vector<Supply> supply{};
};

struct ReplayOptions {
  // With none, a sweep of the sensible range. The HPA's own is always added.
  std::vector<double> targets{};
  double max_overload = 1;
  // Of a replica-hour.
  std::optional<double> price{};
  // It is called now and then, on the caller's thread.
  std::function<void(size_t done, size_t total)> on_progress{};
};

struct Comparison {
  // Why no target keeps up.
  enum class Obstacle { kNone, kMaxReplicas, kStartup, kPace };

  // In the order of their targets.
  std::vector<TargetResult> results{};
  // The place among them of the one to recommend, or if there is an obstacle of the least
  // overloaded.
  size_t best = 0;
  size_t own = 0;
  Obstacle obstacle = Obstacle::kNone;
  // The smallest constant count that keeps up.
  int64_t fixed_replicas = 0;
  Bill fixed{};
  // Just enough replicas at every moment.
  double ideal_hours = 0;
};

// A stretch of known load through which nothing changes.
struct Stretch {
  double Excess(double capacity) const {
    return std::max(0.0, load - capacity * static_cast<double>(supply.ready));
  }

  Millis from = 0;
  Millis to = 0;
  double load = 0;
  Supply supply{};
};

// `supply` starts no later than the load.
void ForEachStretch(const Load& load, std::span<const Supply> supply,
                    absl::FunctionRef<void(const Stretch&)> visit);

// Runs the targets side by side, on as many threads as there are cores.
absl::StatusOr<Comparison> Compare(const Autoscaler& autoscaler, const Load& load,
                                   const ReplayOptions& options);

// `request` gives the format, and the period of the load.
absl::Status WriteComparison(const Comparison& comparison, const Autoscaler& autoscaler,
                             const Load& load, const ReplayOptions& options,
                             const ReportRequest& request, std::ostream& out);

}  // namespace usage_adapter
