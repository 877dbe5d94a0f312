#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "model/metric.h"
#include "snapshots/queue_table.h"
#include "snapshots/series_table.h"

namespace usage_adapter {

// What one poll of a source found.
struct PollResult {
  using Reading = std::variant<SeriesReading, QueueReading>;

  // Gives what a source would need to carry on a poll's totals after a restart. That may be
  // megabytes, so it is made only for a history. Call it before the source's next poll.
  using MakeCheckpoint = std::function<std::string()>;

  void Add(QueueReadings more);

  ClusterIdentity identity{};
  // By metric. NotFound means that the source does not publish it, which is no failure.
  std::map<std::string, absl::StatusOr<Reading>, std::less<>> readings{};
  // Empty unless this poll brought totals up to date.
  MakeCheckpoint checkpoint{};
};

// One source's recent samples of one metric.
struct Feed {
  // One that nobody wants, and that its source therefore does not read.
  static Feed Resting(std::string metric);

  bool Failed() const { return !status.ok() && !absl::IsNotFound(status) && !resting; }
  // How many impossible values the last reading had.
  int64_t Dropped() const { return series->dropped() + queues->dropped(); }

  std::string metric{};
  // How the last poll went. The samples outlive a failure, and age out.
  absl::Status status =
      absl::UnavailableError("its first poll has not finished; try again shortly");
  bool polled = false;
  bool resting = false;
  // The poll failed only in part, and the table has the rest.
  bool partial = false;
  // The metric's readings fill one of these, and the other stays empty.
  std::shared_ptr<const SeriesTable> series = std::make_shared<SeriesTable>();
  std::shared_ptr<const QueueTable> queues = std::make_shared<QueueTable>();
};

// All that is known from one source. Immutable once published.
struct SourceSnapshot {
  // Null unless this source serves the metric of that name.
  const Feed* Find(std::string_view metric) const;
  // The source must serve `metric`.
  const Feed& FeedOf(const Metric& metric) const;

  // The first failure of the last poll, or OK.
  absl::Status Health() const;
  // How old a series' newest point may be. Without `points`, it is for one whose pace is not known
  // yet.
  absl::Duration MaxAge(const PointHistory* points = nullptr) const;
  // InfinitePast if it has none.
  Instant NewestSample() const;
  int64_t SeriesCount() const;

  // This snapshot after one more poll, holding enough points for windows up to `longest_window`.
  // An error is every feed's. A feed for which the poll has no reading stays as it is.
  SourceSnapshot Updated(absl::StatusOr<PollResult> poll, Moment now,
                         absl::Duration longest_window) const;

  std::string name{};
  absl::Duration interval{};
  absl::Duration max_age{};
  // Another server takes its samples, at a pace of its own, and the config sets no maxAge.
  // `max_age` is then only the least.
  bool follows_pace = false;
  // What to say when its polls succeed, and its queues' figures are still too old.
  std::string_view if_stale{};
  // Its servers are no pods of the cluster, so no workload has them as its own.
  bool is_outside = false;
  bool polled = false;
  ClusterIdentity identity{};
  // There is one for each metric that the source serves, in the order of their declaration.
  std::vector<Feed> feeds{};
};

}  // namespace usage_adapter
