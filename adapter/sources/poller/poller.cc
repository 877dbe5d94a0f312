#include "sources/poller/poller.h"

#include <algorithm>

#include "os/system.h"
#include "telemetry/log.h"

namespace usage_adapter {

Poller::Poller(const Clock& clock, ConfiguredSource source, absl::Duration longest_window,
               OwnMetrics& metrics)
    : clock_(clock),
      source_(std::move(source)),
      longest_window_(longest_window),
      metrics_(metrics),
      snapshot_({.name = source_.name,
                 .kind = source_.kind,
                 .interval = source_.timing.interval,
                 .max_age = source_.timing.max_age}) {}

void Poller::Start(Listener listener) {
  listener_ = std::move(listener);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    HealthLog log("polling source " + source_.name);
    do {
      const absl::Status outcome = PollOnce(stop);
      if (!stop.stop_requested()) log.Record(outcome);
      ReturnFreedMemory();
    } while (SleepFor(NextWait(), stop));
  });
}

absl::Status Poller::PollOnce(const std::stop_token& stop) {
  last_began_ = clock_.Now();
  PollResult result = source_.source->Poll(stop);
  const MakeCheckpoint checkpoint = std::exchange(result.checkpoint, {});
  std::erase_if(result.queues, [&](const auto& reading) {
    return !(*FindMetric(reading.first))->IsServedBy(source_.kind);
  });
  SourceSnapshot next = snapshot_.Get()->Updated(std::move(result), clock_.Now(), longest_window_);

  absl::Status outcome;
  bool all_failed = true;
  int64_t dropped = 0;
  const auto tally = [&](const auto& feed) {
    // A figure that the source does not publish is no failure.
    if (absl::IsNotFound(feed.status)) return;
    if (absl::IsResourceExhausted(feed.status)) outcome = feed.status;
    outcome.Update(feed.status);
    if (!feed.status.ok() && !feed.partial) return;
    all_failed = false;
    dropped += feed.table->dropped();
  };
  next.ForEachFeed(tally);
  snapshot_.Set(std::move(next));
  metrics_.CountPoll(source_.name, outcome.ok(), dropped, clock_.Now() - last_began_);
  if (listener_) listener_(checkpoint);
  quota_failures_ = absl::IsResourceExhausted(outcome) ? quota_failures_ + 1 : 0;
  failures_ = all_failed ? failures_ + 1 : 0;
  return outcome;
}

absl::Duration Poller::NextWait() const {
  const SourceTiming& timing = source_.timing;
  if (quota_failures_ > 0) {
    return Backoff(quota_failures_, 2 * timing.interval,
                   std::max(timing.max_age, 2 * timing.interval));
  }
  // Soon at first: a new pod's metadata server takes a few seconds to answer.
  if (failures_ > 0) return Backoff(failures_, absl::Seconds(1), timing.interval);
  return std::clamp(timing.interval - (clock_.Now() - last_began_), timing.interval / 10,
                    timing.interval);
}

}  // namespace usage_adapter
