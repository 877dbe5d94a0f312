#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/queues.h"
#include "snapshots/series_table.h"

namespace usage_adapter {

struct QueueSeries {
  QueueKey key{};
  bool leaf = false;
  // Why the latest poll had no value, if it had none. There are then no changes.
  absl::Status missing{};
  // As in QueueValue.
  SharedString cohorts{};
  // Most figures stand still, so only the polls at which this one changed are kept. Oldest first.
  std::vector<HeldPoint> changes{};

  // Null before it began.
  const HeldPoint* At(Instant time) const;
};

// One source's recent values of one queue metric. Immutable. No value is negative or infinite.
class QueueTable {
 public:
  // This table after one more poll, keeping enough to look back for `retention`.
  QueueTable Updated(QueueReading reading, Moment now, absl::Duration retention) const;

  // In key order. A queue that the latest poll lacked is gone.
  std::span<const QueueSeries> All() const { return series_; }
  // Oldest first.
  std::span<const Instant> polls() const { return polls_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // How many impossible values the last reading had.
  int64_t dropped() const { return dropped_; }

 private:
  std::vector<QueueSeries> series_;
  std::vector<Instant> polls_;
  // The last poll's time, as its source gave it.
  absl::Time stamp_ = absl::InfinitePast();
  std::vector<std::string> warnings_;
  int64_t dropped_ = 0;
};

}  // namespace usage_adapter
