#include "sources/poller/poller.h"

#include <algorithm>

#include "os/system.h"
#include "telemetry/log.h"

namespace usage_adapter {
namespace {

SourceSnapshot Unpolled(const ConfiguredSource& source) {
  SourceSnapshot snapshot{.name = source.name,
                          .interval = source.timing.interval,
                          .max_age = source.timing.max_age,
                          .follows_pace = source.timing.follows_pace,
                          .if_stale = source.type->if_stale,
                          .is_outside = source.is_outside};
  for (const std::string& metric : source.metrics) snapshot.feeds.push_back({metric});
  return snapshot;
}

}  // namespace

Poller::Poller(const Clock& clock, ConfiguredSource source, absl::Duration longest_window,
               OwnMetrics& metrics)
    : clock_(clock),
      source_(std::move(source)),
      longest_window_(longest_window),
      metrics_(metrics),
      snapshot_(Unpolled(source_)) {}

void Poller::Start(std::function<PollContext()> make_context, Listener listener, Amender amend) {
  amend_ = std::move(amend);
  listener_ = std::move(listener);
  thread_ =
      std::jthread([this, make_context = std::move(make_context)](const std::stop_token& stop) {
        HealthLog log("polling source " + source_.name);
        do {
          const absl::Status outcome = CatchAll([&] {
            PollContext context = make_context();
            context.stop = stop;
            return PollOnce(context);
          });
          if (!stop.stop_requested()) log.Record(outcome);
          ReturnFreedMemory();
        } while (Rest(stop));
      });
}

void Poller::Wake() {
  MutexLock lock(mutex_);
  woken_ = true;
  waking_.notify_one();
}

bool Poller::Rest(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  const auto is_woken = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return woken_ && quota_failures_ == 0;
  };
  waking_.wait_for(lock, stop, absl::ToChronoNanoseconds(NextWait()), is_woken);
  woken_ = false;
  return !stop.stop_requested();
}

absl::Status Poller::PollOnce(const PollContext& context) {
  const Moment began = clock_.Read();
  last_began_ = began.instant;
  const bool wants_any =
      !context.wanted ||
      std::ranges::any_of(source_.metrics, std::bind_front(&PollContext::Wants, &context));
  PollContext told = context;
  told.publish_early = [&](PollResult part) {
    if (const Moment now = clock_.Read(); !now.WasSetSince(began))
      snapshot_.Set(snapshot_.Get()->Updated(std::move(part), now, longest_window_));
  };
  absl::StatusOr<PollResult> result = CatchAll([&] { return source_.source->Poll(told); });
  const Moment now = clock_.Read();
  if (now.WasSetSince(began)) {
    result = Unavailable(
        "the adapter's clock was set during the poll, so its samples' ages are unknown");
  }
  if (result.ok() && amend_) amend_(*result, now.wall);
  const PollResult::MakeCheckpoint checkpoint = result.ok() ? result->checkpoint : nullptr;
  // Metrics are renewed in turn, so that only one table at a time is held twice.
  while (result.ok() && result->readings.size() > 1 && snapshot_.Get()->polled) {
    PollResult part{.identity = result->identity};
    part.readings.insert(result->readings.extract(result->readings.begin()));
    snapshot_.Set(snapshot_.Get()->Updated(std::move(part), now, longest_window_));
  }
  SourceSnapshot next = snapshot_.Get()->Updated(std::move(result), now, longest_window_);

  absl::Status outcome;
  bool all_failed = wants_any;
  int64_t dropped = 0;
  for (Feed& feed : next.feeds) {
    if (!context.Wants(feed.metric)) feed = Feed::Resting(feed.metric);
    // A figure that the source does not publish is no failure.
    if (!context.Wants(feed.metric) || absl::IsNotFound(feed.status)) continue;
    if (absl::IsResourceExhausted(feed.status)) outcome = feed.status;
    outcome.Update(feed.status);
    if (feed.Failed() && !feed.partial) continue;
    all_failed = false;
    dropped += feed.Dropped();
  }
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
