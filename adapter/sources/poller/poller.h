#pragma once

#include <functional>
#include <stop_token>
#include <thread>

#include "base/published.h"
#include "snapshots/source_snapshot.h"
#include "sources/common/source.h"
#include "telemetry/own_metrics.h"

namespace usage_adapter {

// Polls one source and publishes what it finds. Requests read only that, so however many there are
// they cost the source nothing, and a slow source delays none of them.
class Poller {
 public:
  Poller(const Clock& clock, ConfiguredSource source, absl::Duration longest_window,
         OwnMetrics& metrics);

  // Called on the poller's thread, once a poll is published.
  using Listener = std::function<void(const MakeCheckpoint& checkpoint)>;

  // Polls from now on, on a thread of its own.
  void Start(Listener listener = {});
  // The error is that of any measure that failed.
  absl::Status PollOnce(const std::stop_token& stop = {});
  // Only before Start().
  absl::Status Restore(const std::string& checkpoint) {
    return source_.source->Restore(checkpoint);
  }
  // How long to wait after the poll just made.
  absl::Duration NextWait() const;

  // Any thread may read it.
  const Published<SourceSnapshot>& snapshot() const { return snapshot_; }

 private:
  const Clock& clock_;
  const ConfiguredSource source_;
  const absl::Duration longest_window_;
  OwnMetrics& metrics_;
  Listener listener_;
  absl::Time last_began_;
  int failures_ = 0;
  int quota_failures_ = 0;
  Published<SourceSnapshot> snapshot_;
  std::jthread thread_;
};

}  // namespace usage_adapter
