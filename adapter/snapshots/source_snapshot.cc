#include "snapshots/source_snapshot.h"

#include <algorithm>

#include "base/time.h"

namespace usage_adapter {
namespace {

// The table drops points from the future. If that is all of them, a clock is at fault, and no GPU.
absl::Status CheckNotAllAhead(SeriesReading& reading, absl::Time now) {
  std::map<std::string_view, absl::Time> earliest;
  for (const Series& series : reading.series) {
    absl::Time& first =
        earliest
            .try_emplace(reading.of_tenants ? std::string_view(series.namespace_name) : "",
                         absl::InfiniteFuture())
            .first->second;
    for (const Point& point : series.points) first = std::min(first, point.time);
  }
  absl::Status of_all;
  for (const auto& [name, first] : earliest) {
    if (first == absl::InfiniteFuture() || first <= now + kClockSkew) continue;
    (name.empty() ? of_all : reading.failures[std::string(name)]) = Unavailable(
        "its samples are dated in the future, from {}; check the clocks", FormatRfc3339(first));
  }
  return of_all;
}

void Update(Feed& feed, absl::StatusOr<PollResult::Reading> reading, Moment now,
            absl::Duration retention) {
  feed.status = reading.status();
  feed.polled = true;
  feed.resting = false;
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

Feed Feed::Resting(std::string metric) {
  return {.metric = std::move(metric),
          .status = Unavailable("it reads this metric only while that is wanted, and is reading it "
                                "now; try again shortly"),
          .resting = true};
}

absl::Duration SourceSnapshot::MaxAge(const PointHistory* points) const {
  // This is Prometheus's default.
  constexpr absl::Duration kUsualPace = absl::Minutes(1);
  // Prometheus itself looks back no further.
  constexpr absl::Duration kLongest = absl::Minutes(5);
  if (!follows_pace) return max_age;
  if (points == nullptr || points->size() < 2) return std::max(max_age, kUsualPace + 2 * interval);
  const absl::Duration pace =
      (points->newest().time - points->oldest_time()) / (points->size() - 1);
  return std::max(max_age, std::min(2 * pace + interval, kLongest));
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
      // A pod that has stopped answering says nothing of the source.
      if (feed.series->FailureOf(series.labels->namespace_name, series.labels->pod) == nullptr)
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
  next.polled = true;
  const absl::Duration retention = MaxAge() + longest_window;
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
