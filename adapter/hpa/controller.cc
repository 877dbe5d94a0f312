#include "hpa/controller.h"

#include <algorithm>
#include <cmath>

#include "model/quantity.h"

namespace usage_adapter {
namespace {

using Policies = std::vector<ScalingRules::Policy>;

double Real(int64_t count) { return static_cast<double>(count); }

// No workload is this large, and a double that is larger may not fit an integer.
int64_t Count(double count) { return static_cast<int64_t>(std::clamp(count, 0.0, 1e15)); }

// On the way up a Pending pod counts as 0, and otherwise not at all.
int64_t ProposeForPods(const Goal& goal, const Seen& seen, double value, double target,
                       double slack) {
  const int64_t running = seen.listed - seen.pending;
  if (running == 0) return seen.spec_replicas;
  if (const double ratio = value / target; seen.pending == 0 || ratio <= 1) {
    return goal.Tolerates(ratio, slack) ? seen.spec_replicas
                                        : Count(std::ceil(ratio * Real(running)));
  }
  const double ratio = std::floor(value * Real(running) / Real(seen.listed)) / target;
  if (ratio < 1 || goal.Tolerates(ratio, slack)) return seen.spec_replicas;
  return std::max(seen.spec_replicas, Count(std::ceil(ratio * Real(seen.listed))));
}

const Policies& PoliciesOf(const ScalingRules& rules, bool up) {
  static const Policies up_by_default = {{false, 4, absl::Seconds(15)},
                                         {true, 100, absl::Seconds(15)}};
  static const Policies down_by_default = {{true, 100, absl::Seconds(15)}};
  if (!rules.policies.empty()) return rules.policies;
  return up ? up_by_default : down_by_default;
}

}  // namespace

Goal Goal::Of(const Hpa& hpa, const HpaMetric& metric) {
  // The controller rounds a target up to thousandths.
  return {-FloorToThousandths(-ParseQuantity(metric.target).value_or(0)),
          metric.type,
          metric.source,
          hpa.scale_up.tolerance,
          hpa.scale_down.tolerance,
          hpa.scale_down.stabilization != absl::ZeroDuration()};
}

int64_t Propose(const Goal& goal, const Seen& seen, double value, int64_t items, double slack) {
  // The controller counts in whole thousandths.
  value = std::round(value * 1000);
  const double target = std::round(goal.target * 1000);
  if (goal.source == MetricType::kPods) return ProposeForPods(goal, seen, value, target, slack);
  const double sum = value * Real(items);
  if (goal.DividesByStatus()) {
    const bool holds = seen.status_replicas > 0 &&
                       goal.Tolerates(sum / (target * Real(seen.status_replicas)), slack);
    return holds ? seen.status_replicas : Count(std::ceil(sum / target));
  }
  if (seen.spec_replicas == 0) return Count(std::ceil(sum / target));
  return goal.Tolerates(sum / target, slack) ? seen.spec_replicas
                                             : Count(std::ceil(sum / target * Real(seen.ready)));
}

int64_t Controller::Sync(const Hpa& hpa, int64_t current, std::optional<int64_t> proposal,
                         Instant now) {
  if (!std::exchange(seen_, true)) proposals_.push_back({now, current});
  // A workload that someone else put at zero stays parked.
  if (current == 0 && (hpa.min_replicas > 0 || !scaled_to_zero_)) return 0;
  int64_t next = std::max(std::min(current, hpa.max_replicas), hpa.min_replicas);
  if (next == current && proposal)
    next = Limit(hpa, current, Stabilise(hpa, current, *proposal, now), now);
  if (next != current) RecordChange(hpa, next - current, now);
  scaled_to_zero_ = next == 0;
  return next;
}

int64_t Controller::Stabilise(const Hpa& hpa, int64_t current, int64_t proposal, Instant now) {
  const Instant up_start = now - hpa.scale_up.stabilization.value_or(absl::ZeroDuration());
  const Instant down_start = now - hpa.scale_down.stabilization.value_or(down_window_);
  // Real syncs drift late, so a proposal that is exactly one window old has expired on both paths.
  while (!proposals_.empty() && proposals_.front().time <= std::min(up_start, down_start))
    proposals_.pop_front();
  int64_t lowest = proposal;
  int64_t highest = proposal;
  for (const Event& past : proposals_) {
    if (past.time > up_start) lowest = std::min(lowest, past.count);
    if (past.time > down_start) highest = std::max(highest, past.count);
  }
  proposals_.push_back({now, proposal});
  // Without `behavior` it takes the highest, even one above the current count.
  return hpa.has_behavior ? std::clamp(current, lowest, highest) : highest;
}

int64_t Controller::Limit(const Hpa& hpa, int64_t current, int64_t wanted, Instant now,
                          std::vector<std::string>* steps) const {
  const auto limit = [&](int64_t limited, std::string_view why) {
    if (limited != wanted && steps != nullptr)
      steps->push_back(fmt::format("{} makes that {}", why, limited));
    wanted = limited;
  };
  if (!hpa.has_behavior) {
    limit(std::min(wanted, std::max<int64_t>(2 * current, 4)), "the limit on one scale-up");
  } else if (wanted > current) {
    limit(std::clamp(LimitOfPolicies(hpa.scale_up, /*up=*/true, current, now), current, wanted),
          "behavior.scaleUp");
  } else {
    limit(std::clamp(LimitOfPolicies(hpa.scale_down, /*up=*/false, current, now), wanted, current),
          "behavior.scaleDown");
  }
  limit(std::min(wanted, hpa.max_replicas), "maxReplicas");
  limit(std::max(wanted, hpa.min_replicas), "minReplicas");
  return wanted;
}

int64_t Controller::LimitOfPolicies(const ScalingRules& rules, bool up, int64_t current,
                                    Instant now) const {
  if (rules.select == ScalingRules::Select::kDisabled) return current;
  std::vector<int64_t> limits;
  for (const ScalingRules::Policy& policy : PoliciesOf(rules, up)) {
    int64_t start = current;
    for (const Event& change : changes_) {
      if (change.time > now - policy.period) start -= change.count;
    }
    const int64_t signed_value = up ? policy.value : -policy.value;
    const double scaled = Real(start) * (1 + Real(signed_value) / 100);
    limits.push_back(policy.is_percent ? Count(up ? std::ceil(scaled) : scaled)
                                       : start + signed_value);
  }
  const bool most_change = rules.select == ScalingRules::Select::kMostChange;
  return most_change == up ? std::ranges::max(limits) : std::ranges::min(limits);
}

// A rescale takes the place of one in its direction that is older than that direction's policies.
void Controller::RecordChange(const Hpa& hpa, int64_t change, Instant now) {
  const bool up = change > 0;
  const absl::Duration longest =
      std::ranges::max(PoliciesOf(up ? hpa.scale_up : hpa.scale_down, up), {},
                       &ScalingRules::Policy::period)
          .period;
  const auto outdated = std::find_if(changes_.rbegin(), changes_.rend(), [&](const Event& past) {
    return (past.count > 0) == up && past.time < now - longest;
  });
  (outdated == changes_.rend() ? changes_.emplace_back() : *outdated) = {now, change};
}

}  // namespace usage_adapter
