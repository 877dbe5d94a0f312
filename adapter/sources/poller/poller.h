// Runs the sources. Each has a Poller and a thread of its own, which polls it, lays the result over
// the last snapshot, and publishes the new one. It also backs off, counts, and tells the history.

#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "base/mutex.h"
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
  using Listener = std::function<void(const PollResult::MakeCheckpoint& checkpoint)>;
  // Called there too, before it is.
  using Amender = std::function<void(PollResult& poll, absl::Time now)>;

  // Polls from now on, on a thread of its own.
  void Start(std::function<PollContext()> make_context, Listener listener = {}, Amender amend = {});
  // The error is that of any wanted metric that failed. Nothing that the source throws gets out.
  absl::Status PollOnce(const PollContext& context = {});
  // Only before Start().
  absl::Status Restore(const std::string& checkpoint) {
    return CatchAll([&] { return source_.source->Restore(checkpoint); });
  }
  // Has the next poll begin now, unless the source is out of quota. Any thread may call it.
  void Wake();
  // How long to wait after the poll just made.
  absl::Duration NextWait() const;

  bool billed() const { return source_.billed; }
  // Any thread may read it.
  const Published<SourceSnapshot>& snapshot() const { return snapshot_; }

 private:
  // False if it is to stop.
  bool Rest(const std::stop_token& stop);

  const Clock& clock_;
  const ConfiguredSource source_;
  const absl::Duration longest_window_;
  OwnMetrics& metrics_;
  Listener listener_;
  Amender amend_;
  Instant last_began_;
  int failures_ = 0;
  int quota_failures_ = 0;
  Published<SourceSnapshot> snapshot_;
  Mutex mutex_;
  std::condition_variable_any waking_;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace usage_adapter
