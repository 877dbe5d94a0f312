#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <ranges>
#include <thread>

#include "model/quantity.h"
#include "replay/replay.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// This keeps floating-point error from costing a thousandth, or a replica.
constexpr double kNoise = 1e-9;

Bill BillOf(const Load& load, std::span<const Supply> supply, double capacity) {
  double replica_time = 0;
  double all = 0;
  double excess = 0;
  ForEachStretch(load, supply, [&](const Stretch& stretch) {
    const auto length = static_cast<double>(stretch.to - stretch.from);
    replica_time += static_cast<double>(stretch.supply.replicas) * length;
    all += stretch.load * length;
    excess += stretch.Excess(capacity) * length;
  });
  const double thousandths = all > 0 ? std::ceil(100'000 * excess / all - kNoise) : 0;
  return {InHours(replica_time), std::max(0.0, thousandths) / 1000};
}

Bill BillOfFixed(const Load& load, int64_t replicas, double capacity) {
  return BillOf(load, std::array{Supply{load.from(), replicas, replicas}}, capacity);
}

// Tenths of what a replica can read, as far as an HPA can reach them.
std::vector<double> Sweep(const Autoscaler& autoscaler) {
  const Metric& metric = *autoscaler.plan.metric;
  const Scenario& scenario = autoscaler.scenario;
  const double full = metric.IsPercentage() ? 100 : scenario.capacity;
  std::vector<double> targets;
  for (int tenths = 1; tenths <= (metric.IsPercentage() ? 9 : 10); ++tenths) {
    const double exact = full * tenths / 10;
    const double target = full >= 10 ? RoundHalfUp(exact) : FloorToThousandths(exact);
    if (JudgeTarget(target, &metric, scenario.hpa.scale_up.tolerance) == TargetFault::kNone)
      targets.push_back(target);
  }
  return targets;
}

// After a gap in the load it starts afresh. `done` counts the milliseconds that it has replayed.
absl::StatusOr<TargetResult> Replay(Scenario scenario, const Load& load, double target,
                                    std::atomic<Millis>& done) {
  scenario.hpa.metrics.front().target = FormatQuantity(target);
  // Threads that shared names would contend for them.
  scenario.namespace_name = scenario.hpa.target.name =
      fmt::format("target-{}", FormatQuantity(target));
  TargetResult result{target};
  for (auto step = load.steps.begin(); step != load.steps.end(); ++step) {
    const Millis start = step->from;
    scenario.load = step->value;
    ASSIGN_OR_RETURN(Simulation simulation, Simulation::Make(scenario));
    for (Millis now = start, told = start; step->IsKnown();) {
      const Millis until = std::min(step[1].from, now + kDayMs);
      simulation.SetLoad(step->value);
      simulation.Run(absl::Milliseconds(until - std::exchange(now, until)));
      if (now == step[1].from) ++step;
      if (now - told >= kHourMs) done += now - std::exchange(told, now);
    }
    for (const Simulation::Size& size : simulation.sizes()) {
      result.supply.push_back(
          {start + absl::ToInt64Milliseconds(size.time), size.replicas, size.serving});
    }
    result.scale_events += std::ssize(simulation.Path()) - 1;
  }
  result.bill = BillOf(load, result.supply, scenario.capacity);
  result.peak_replicas = std::ranges::max(result.supply, {}, &Supply::replicas).replicas;
  return result;
}

absl::StatusOr<std::vector<TargetResult>> ReplayEach(const Scenario& scenario, const Load& load,
                                                     std::span<const double> targets,
                                                     const ReplayOptions& options) {
  std::vector<absl::StatusOr<TargetResult>> outcomes(targets.size());
  std::atomic<size_t> next = 0;
  std::atomic<Millis> done = 0;
  const auto work = [&] {
    for (size_t i = next++; i < targets.size(); i = next++)
      outcomes[i] = Replay(scenario, load, targets[i], done);
  };
  std::vector<std::future<void>> workers(
      std::clamp<size_t>(std::thread::hardware_concurrency(), 1, targets.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  const auto total = static_cast<size_t>(load.to() - load.from() - load.Unknown()) * targets.size();
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (options.on_progress) options.on_progress(static_cast<size_t>(done.load()), total);
    }
    worker.get();
  }
  std::vector<TargetResult> results;
  for (absl::StatusOr<TargetResult>& outcome : outcomes) {
    ASSIGN_OR_RETURN(results.emplace_back(), std::move(outcome));
  }
  return results;
}

absl::Status AddYardsticks(const Load& load, double capacity, double max_overload,
                           Comparison& comparison) {
  constexpr double kMostReplicas = 1e9;
  const auto needed = [&](double value) { return std::ceil(value / capacity - kNoise); };
  const double peak = std::ranges::max(load.steps, {}, &Load::Step::value).value;
  if (needed(peak) > kMostReplicas) {
    return BadRequest(
        "a load of {:g} needs over a billion replicas of capacity {:g}; check --capacity", peak,
        capacity);
  }
  const auto counts = std::views::iota(1, std::max(1, static_cast<int>(needed(peak))));
  const auto too_few = std::ranges::partition_point(counts, [&](int replicas) {
    return BillOfFixed(load, replicas, capacity).overload > max_overload;
  });
  comparison.fixed_replicas = too_few - counts.begin() + 1;
  comparison.fixed = BillOfFixed(load, comparison.fixed_replicas, capacity);
  double ideal = 0;
  ForEachStretch(load, std::array{Supply{load.from()}}, [&](const Stretch& stretch) {
    ideal += needed(stretch.load) * static_cast<double>(stretch.to - stretch.from);
  });
  comparison.ideal_hours = InHours(ideal);
  return absl::OkStatus();
}

absl::StatusOr<Comparison::Obstacle> FindObstacle(Scenario scenario, const Load& load,
                                                  const Comparison& comparison,
                                                  const ReplayOptions& options) {
  using enum Comparison::Obstacle;
  const TargetResult& best = comparison.results[comparison.best];
  if (best.bill.overload <= options.max_overload) return kNone;
  if (comparison.fixed_replicas > scenario.hpa.max_replicas) return kMaxReplicas;
  scenario.pods.startup = absl::ZeroDuration();
  ASSIGN_OR_RETURN(const std::vector<TargetResult> at_once,
                   ReplayEach(scenario, load, std::array{best.target}, options));
  return at_once.front().bill.overload <= options.max_overload ? kStartup : kPace;
}

}  // namespace

void ForEachStretch(const Load& load, std::span<const Supply> supply,
                    absl::FunctionRef<void(const Stretch&)> visit) {
  size_t current = 0;
  for (size_t i = 0; i + 1 < load.steps.size(); ++i) {
    if (!load.steps[i].IsKnown()) continue;
    for (Millis from = load.steps[i].from; from < load.steps[i + 1].from;) {
      while (current + 1 < supply.size() && supply[current + 1].from <= from) ++current;
      const Millis to =
          std::min(load.steps[i + 1].from,
                   current + 1 < supply.size() ? supply[current + 1].from : kEndOfTime);
      visit({std::exchange(from, to), to, load.steps[i].value, supply[current]});
    }
  }
}

absl::StatusOr<Comparison> Compare(const Autoscaler& autoscaler, const Load& load,
                                   const ReplayOptions& options) {
  const Scenario& scenario = autoscaler.scenario;
  std::vector<double> targets = options.targets.empty() ? Sweep(autoscaler) : options.targets;
  targets.push_back(autoscaler.target);
  if (autoscaler.IsUnreachable(autoscaler.target))
    targets.push_back(HighestReachableTarget(scenario.hpa.scale_up.tolerance));
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());

  Comparison comparison;
  RETURN_IF_ERROR(AddYardsticks(load, scenario.capacity, options.max_overload, comparison));
  ASSIGN_OR_RETURN(comparison.results, ReplayEach(scenario, load, targets, options));
  const auto rank = [&](const TargetResult& result) {
    return std::tuple(autoscaler.IsUnreachable(result.target),
                      std::max(result.bill.overload, options.max_overload),
                      result.bill.replica_hours, result.bill.overload,
                      result.target != autoscaler.target);
  };
  comparison.best = static_cast<size_t>(std::ranges::min_element(comparison.results, {}, rank) -
                                        comparison.results.begin());
  comparison.own =
      static_cast<size_t>(std::ranges::find(targets, autoscaler.target) - targets.begin());
  ASSIGN_OR_RETURN(comparison.obstacle, FindObstacle(scenario, load, comparison, options));
  return comparison;
}

}  // namespace usage_adapter
