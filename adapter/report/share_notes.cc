#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"
#include "report/shares.h"

namespace usage_adapter {
namespace {

std::string DecayNote(const ShareSettings& settings) {
  const auto describe = [](absl::Duration half_life) {
    return half_life == absl::ZeroDuration() ? "0 (no decay)" : DescribeDuration(half_life);
  };
  std::string note = "The half-life is " + describe(settings.half_life);
  for (const auto& [kind, half_life] : settings.half_lives) {
    note += fmt::format(", for {} {}", kind, describe(half_life));
  }
  return note +
         ". Decay is continuous: the scheduler has no windows, and these are only the report's.";
}

}  // namespace

std::vector<std::pair<std::string, int>> WeightsInForce(const ShareSettings& settings) {
  std::vector<std::pair<std::string, int>> weights = {{"cpu", 0}, {"mem", 0}, {"io", 0}};
  for (const auto& [name, weight] : settings.weights) {
    const auto known = std::ranges::find(weights, name, &std::pair<std::string, int>::first);
    (known == weights.end() ? weights.emplace_back(name, 0) : *known).second =
        RoundPercent(100 * weight / settings.WeightSum());
  }
  return weights;
}

std::vector<std::string> ShareNotes(const ShareSettings& settings) {
  std::vector<std::string> names;
  std::vector<std::string> percents;
  for (const auto& [name, percent] : WeightsInForce(settings)) {
    names.push_back(name);
    percents.push_back(std::to_string(percent));
  }
  std::vector<std::string> notes = {fmt::format("The weights in force, in percent, are {} = {}.",
                                                Join(names, "/"), Join(percents, "/"))};
  if (std::abs(settings.WeightSum() - 1) > 1e-9) {
    notes.push_back(
        fmt::format("The weights sum to {:g}, not 1. The scheduler divides each by that sum, but "
                    "qmon shows a third each (33%) whenever the sum is not 1, "
                    "and would save those thirds if its dialog were applied.",
                    settings.WeightSum()));
  }
  for (const auto& [name, weight] : settings.weights) {
    if (weight == 0) continue;
    if (name == kUsageKinds[kWallclock]) {
      notes.emplace_back(
          "wallclock is counted here as slots x run time. Son of Grid Engine 8.1.9 ignores it, "
          "except in the sum of the weights.");
    } else if (std::ranges::count(kUsageKinds, name) == 0) {
      notes.push_back(fmt::format(
          "Accounting records no {}, so that weight adds no usage and only lessens the others.",
          name));
    }
  }
  notes.emplace_back(
      "Usage is the weighted sum of cpu (CPU seconds), mem (GB x CPU seconds) and io (GB).");
  notes.push_back(DecayNote(settings));
  notes.emplace_back(
      "Running jobs are not in accounting, so the scheduler's usage is higher while they run. "
      "Holding a GPU (-l gpu) adds no usage.");
  return notes;
}

}  // namespace usage_adapter
