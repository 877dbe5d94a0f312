#include "snapshots/source_snapshot.h"

#include "base/time.h"

namespace usage_adapter {
namespace {

// The table drops such points. If that is all of them, a clock is at fault, and no GPU.
absl::Status CheckNotAllAhead(const SeriesReading& reading, absl::Time now) {
  absl::Time earliest = absl::InfiniteFuture();
  for (const Series& series : reading.series) {
    for (const Point& point : series.points) earliest = std::min(earliest, point.time);
  }
  if (earliest == absl::InfiniteFuture() || earliest <= now + kClockSkew) return absl::OkStatus();
  return Unavailable("its samples are dated in the future, from {}; check the clocks",
                     FormatRfc3339(earliest));
}

void Update(Feed& feed, absl::StatusOr<PollResult::Reading> reading, Moment now,
            absl::Duration retention) {
  feed.status = reading.status();
  feed.polled = true;
  feed.partial = false;
  if (!reading.ok()) return;
  if (SeriesReading* series = std::get_if<SeriesReading>(&*reading)) {
    feed.status = series->partial_failure;
    feed.status.Update(CheckNotAllAhead(*series, now.wall));
    feed.partial = !feed.status.ok();
    feed.series =
        std::make_shared<SeriesTable>(feed.series->Updated(std::move(*series), now, retention));
  } else {
    feed.queues = std::make_shared<QueueTable>(
        feed.queues->Updated(std::get<QueueReading>(*std::move(reading)), now, retention));
  }
}

}  // namespace

void PollResult::Add(QueueReadings more) {
  for (auto& [metric, reading] : more) readings.emplace(metric, std::move(reading));
}

const Feed* SourceSnapshot::Find(std::string_view metric) const {
  const auto feed = std::ranges::find(feeds, metric, &Feed::metric);
  return feed == feeds.end() ? nullptr : &*feed;
}

const Feed& SourceSnapshot::FeedOf(const Metric& metric) const {
  const Feed* feed = Find(metric.feed);
  INVARIANT(feed != nullptr);
  return *feed;
}

absl::Status SourceSnapshot::Health() const {
  const auto failed = std::ranges::find_if(feeds, &Feed::Failed);
  return failed == feeds.end() ? absl::OkStatus() : failed->status;
}

Instant SourceSnapshot::NewestSample() const {
  Instant newest = Instant::InfinitePast();
  for (const Feed& feed : feeds) {
    for (const HeldSeries& series : feed.series->All()) {
      newest = std::max(newest, series.points.newest().time);
    }
    if (!feed.queues->polls().empty()) newest = std::max(newest, feed.queues->polls().back());
  }
  return newest;
}

int64_t SourceSnapshot::SeriesCount() const {
  int64_t count = 0;
  for (const Feed& feed : feeds) {
    count += std::ssize(feed.series->All()) + std::ssize(feed.queues->All());
  }
  return count;
}

SourceSnapshot SourceSnapshot::Updated(absl::StatusOr<PollResult> poll, Moment now,
                                       absl::Duration longest_window) const {
  SourceSnapshot next = *this;
  const absl::Duration retention = max_age + longest_window;
  if (poll.ok()) next.identity = poll->identity;
  for (Feed& feed : next.feeds) {
    if (!poll.ok()) {
      Update(feed, poll.status(), now, retention);
    } else if (auto found = poll->readings.extract(feed.metric)) {
      Update(feed, std::move(found.mapped()), now, retention);
    }
  }
  return next;
}

}  // namespace usage_adapter
