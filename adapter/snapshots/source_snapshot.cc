#include "snapshots/source_snapshot.h"

#include "base/time.h"

namespace usage_adapter {

namespace {

absl::Time NewestIn(const SeriesTable& table) {
  absl::Time newest = absl::InfinitePast();
  for (const HeldSeries& series : table.All()) {
    newest = std::max(newest, series.points.newest().time);
  }
  return newest;
}

absl::Time NewestIn(const QueueTable& table) {
  return table.polls().empty() ? absl::InfinitePast() : table.polls().back();
}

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

void Update(GpuFeed& feed, absl::StatusOr<SeriesReading> reading, absl::Time now,
            absl::Duration retention) {
  if (reading.ok()) reading->partial_failure.Update(CheckNotAllAhead(*reading, now));
  feed.status = reading.ok() ? reading->partial_failure : reading.status();
  feed.partial = reading.ok() && !feed.status.ok();
  if (!reading.ok()) return;
  feed.table =
      std::make_shared<SeriesTable>(feed.table->Updated(*std::move(reading), now, retention));
}

}  // namespace

const GpuFeed& SourceSnapshot::FeedOf(const Metric& metric) const {
  static const GpuFeed unpolled;
  if (metric.user == nullptr) return feeds[metric.measure];
  const auto feed = user_feeds.find(metric.name);
  return feed == user_feeds.end() ? unpolled : feed->second;
}

const QueueFeed& SourceSnapshot::QueueFeedOf(std::string_view metric) const {
  static const QueueFeed unpolled;
  const auto feed = queue_feeds.find(metric);
  return feed == queue_feeds.end() ? unpolled : feed->second;
}

const absl::Status& SourceSnapshot::StatusOf(const Metric& metric) const {
  return metric.HasSeries() ? FeedOf(metric).status : QueueFeedOf(metric.name).status;
}

absl::Status SourceSnapshot::Health() const {
  for (const Metric& metric : AllMetrics()) {
    if (!metric.IsServedBy(kind)) continue;
    const absl::Status& status = StatusOf(metric);
    if (!status.ok() && !absl::IsNotFound(status)) return status;
  }
  for (const auto& [metric, feed] : user_feeds) RETURN_IF_ERROR(feed.status);
  return absl::OkStatus();
}

absl::Time SourceSnapshot::NewestSample() const {
  absl::Time newest = absl::InfinitePast();
  ForEachFeed([&](const auto& feed) { newest = std::max(newest, NewestIn(*feed.table)); });
  return newest;
}

int64_t SourceSnapshot::SeriesCount() const {
  int64_t count = 0;
  ForEachFeed([&](const auto& feed) { count += std::ssize(feed.table->All()); });
  return count;
}

SourceSnapshot SourceSnapshot::Updated(PollResult poll, absl::Time now,
                                       absl::Duration longest_window) const {
  SourceSnapshot next = *this;
  const absl::Duration retention = max_age + longest_window;
  for (auto& [metric, reading] : poll.user_readings) {
    Update(next.user_feeds[metric], std::move(reading), now, retention);
  }
  if (kind != SourceKind::kGpus) {
    for (auto& [metric, reading] : poll.queues) {
      QueueFeed& feed = next.queue_feeds[metric];
      feed.status = reading.status();
      if (!reading.ok()) continue;
      feed.table =
          std::make_shared<QueueTable>(feed.table->Updated(*std::move(reading), retention));
    }
    return next;
  }
  for (const Measure measure : kAllMeasures) {
    if (poll.readings[measure].ok()) next.identity = poll.identity;
    Update(next.feeds[measure], std::move(poll.readings[measure]), now, retention);
  }
  return next;
}

}  // namespace usage_adapter
