#pragma once

#include <functional>
#include <string>

#include "model/gpu_series.h"
#include "model/queue_values.h"

namespace usage_adapter {

// Decides which built-in metrics a source serves.
enum class SourceKind { kGpus, kYarn, kGridEngine, kUserMetricsOnly };

// Gives what a source would need to carry on a poll's totals after a restart. That may be
// megabytes, so it is made only for a history. Call it before the source's next poll.
using MakeCheckpoint = std::function<std::string()>;

// A GPU source fills in `readings`, and a scheduler `queues`.
struct PollResult {
  ClusterIdentity identity{};
  PerMeasure<absl::StatusOr<SeriesReading>> readings;
  QueueReadings queues{};
  // By metric.
  std::map<std::string, absl::StatusOr<SeriesReading>> user_readings{};
  // Empty unless this poll brought totals up to date.
  MakeCheckpoint checkpoint{};

  // A poll in which everything failed for one reason.
  static PollResult Failed(const absl::Status& error);
  static PollResult OfGpus(PerMeasure<SeriesReading> readings);
};

}  // namespace usage_adapter
