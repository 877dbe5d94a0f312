#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/queues.h"
#include "model/share_usage.h"

namespace usage_adapter {

// queue_usage, from `qstat -g c -xml`. The whole cell is the queue "root".
absl::StatusOr<QueueReadings> DecodeQueueSummary(std::string_view xml);

// queue_pending_slots, from `qstat -f -xml -u '*'`.
absl::StatusOr<QueueReadings> DecodeJobs(std::string_view xml);

// One row of sge_share_mon. Its shares are fractions of the whole tree.
struct ShareNode {
  std::string path{};
  std::string user{};
  std::string project{};
  std::string shares{};
  // Absent if -f left the column out.
  std::optional<double> entitlement{};
  std::optional<double> usage{};
};

// The last collection, with or without a header or names, and with any delimiter.
absl::StatusOr<std::vector<ShareNode>> ParseShareTable(std::string_view text);

// The three share metrics, for each user, each project and each user within a project, from the
// output of sge_share_mon.
absl::StatusOr<QueueReadings> DecodeShares(std::string_view text);

// From `qconf -ssconf`. A setting that is overridden is not read, so it may be one that is refused.
absl::StatusOr<ShareSettings> DecodeShareSettings(std::string_view text,
                                                  const SettingsOverrides& overrides);

}  // namespace usage_adapter
