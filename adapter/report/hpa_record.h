#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/hpa_state.h"
#include "model/timeline.h"

namespace usage_adapter {

// An unbroken stretch for which one metric of an HPA was in one kind of trouble.
struct HpaSpell {
  // As in "starved at 4, measured 100: 2 pods unschedulable".
  std::string Describe() const;

  Millis from = 0;
  Millis to = 0;
  std::string metric{};
  HpaState state = HpaState::kOk;
  std::string why{};
  // The counts are those at its end, and the measurement is the mean.
  std::optional<double> replicas{};
  std::optional<double> ready{};
  std::optional<double> measured{};
};

// All that the history has of one HPA in a period.
struct HpaRecord {
  struct OfMetric {
    Timeline wanted{};
    Timeline target{};
    Timeline measured{};
    Timeline load{};
  };

  // Each is a change of the replica count. A reversal goes the other way from the one before it.
  struct Scalings {
    int64_t events = 0;
    int64_t reversals = 0;
  };

  // The metric by which figures of this one are rounded. Without a config, only a built-in one is
  // known to be a percentage.
  static const Metric& UnitOf(std::string_view metric);

  // `timeline` is what one of its series holds.
  void Add(const SeriesKey& key, const Timeline& timeline);

  // The worst state of its metrics at each time, as the spans' values.
  Timeline WorstStates() const;
  // In the order of their starts.
  std::vector<HpaSpell> Spells() const;
  Scalings CountScalings() const;

  std::string namespace_name{};
  std::string name{};
  // The latest that it scaled.
  std::string workload{};
  Millis known_until = 0;
  Timeline replicas{};
  Timeline ready{};
  std::map<std::string, OfMetric> metrics{};
  // The stretches of every state, well or not, in no order.
  std::vector<HpaSpell> stretches{};
};

}  // namespace usage_adapter
