#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "history/reader.h"
#include "os/input.h"
#include "replay/autoscaler.h"
#include "report/period.h"

namespace usage_adapter {

// A workload's load over time, in the unit of a replica's capacity.
struct Load {
  static constexpr double kUnknown = -1;

  // It holds until the next.
  struct Step {
    bool IsKnown() const { return value >= 0; }
    bool operator==(const Step&) const = default;

    Millis from = 0;
    double value = kUnknown;
  };

  // Rows of time and load. An error names the file and the line, and is a BadRequest.
  static absl::StatusOr<Load> ReadCsv(Input& input, absl::TimeZone zone, DateOrder date_order);
  // What the history has of the autoscaler's own load, and where it has none of its pods' samples.
  static absl::StatusOr<Load> ReadHistory(const HistoryReader& history,
                                          const Autoscaler& autoscaler, const Period& period);

  // Steps are added in order. Through a short gap the load before it holds.
  void Add(Millis from, double value);

  Millis from() const { return steps.front().from; }
  Millis to() const { return steps.back().from; }
  Millis Unknown() const;

  // Once it has been read, the first is known, and the last is not: that one ends the run.
  std::vector<Step> steps{};
  // How long it was measured at 100%, and so may have been more.
  Millis saturated = 0;
  std::vector<std::string> notes{};
};

// An error if a replay of this long would take too long.
absl::Status CheckReplayLength(Millis length);

}  // namespace usage_adapter
