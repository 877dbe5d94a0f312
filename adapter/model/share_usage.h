#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

// What accounting records of a job, as weights name them.
inline constexpr auto kUsageKinds =
    std::to_array<std::string_view>({"cpu", "mem", "io", "wallclock"});
inline constexpr size_t kWallclock = 3;

// One for each of kUsageKinds: CPU seconds, GB x CPU seconds, GB, and slots x seconds.
using UsageAmounts = std::array<double, kUsageKinds.size()>;

// One accounting record. Its text is valid only during the call that is given it.
struct JobUsage {
  std::string_view user{};
  std::string_view project{};
  // In epoch seconds.
  double start = 0;
  double end = 0;
  UsageAmounts amounts{};
};

// By name, as written: they need not sum to 1, and a name need not be one of kUsageKinds.
using UsageWeights = std::map<std::string, double, std::less<>>;

// "cpu=1,mem=1,io=0". At least one must be above 0.
absl::StatusOr<UsageWeights> ParseUsageWeights(std::string_view text);

// What the scheduler charges as a job's cpu. A cell may charge slots x run time in the share tree
// alone, or record it in accounting alone, and then the two disagree.
enum class CpuCharge { kAsRecorded, kReserved, kUsed };

// How the scheduler turns usage into shares.
struct ShareSettings {
  // Zero means no decay.
  absl::Duration HalfLifeOf(std::string_view kind) const;
  double WeightSum() const;

  UsageWeights weights{};
  absl::Duration half_life{};
  // Where a kind has its own.
  std::map<std::string, absl::Duration, std::less<>> half_lives{};
  CpuCharge cpu = CpuCharge::kAsRecorded;
  // What a reader must know of where these came from.
  std::vector<std::string> notes{};
};

// What is given on the command line in place of the cell's.
struct SettingsOverrides {
  bool Whole() const { return half_life && weights; }

  std::optional<absl::Duration> half_life{};
  std::optional<UsageWeights> weights{};
};

}  // namespace usage_adapter
