#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/catalogue.h"
#include "snapshots/queue_table.h"
#include "snapshots/series_table.h"

namespace usage_adapter {

template <typename Table>
struct Feed {
  // How the last poll went. The table outlives a failure, and its points age out.
  absl::Status status =
      absl::UnavailableError("its first poll has not finished; try again shortly");
  std::shared_ptr<const Table> table = std::make_shared<Table>();
  // The poll failed only in part, and the table has the rest.
  bool partial = false;
};

using GpuFeed = Feed<SeriesTable>;
using QueueFeed = Feed<QueueTable>;

// All that is known from one source. Immutable once published.
struct SourceSnapshot {
  std::string name{};
  SourceKind kind = SourceKind::kGpus;
  absl::Duration interval{};
  absl::Duration max_age{};
  ClusterIdentity identity{};
  // It holds one of Managed Prometheus's DCGM metrics, fetched by pass-through.
  bool on_demand = false;
  PerMeasure<GpuFeed> feeds{};
  // By metric.
  std::map<std::string, QueueFeed, std::less<>> queue_feeds{};

  std::map<std::string, GpuFeed, std::less<>> user_feeds{};

  const QueueFeed& QueueFeedOf(std::string_view metric) const;
  // For a metric that has series.
  const GpuFeed& FeedOf(const Metric& metric) const;

  // Calls `visit` with each feed that this source's polls fill.
  template <typename Visitor>
  void ForEachFeed(Visitor visit) const {
    if (kind == SourceKind::kGpus) {
      for (const GpuFeed& feed : feeds.values) visit(feed);
    }
    for (const auto& [metric, feed] : queue_feeds) visit(feed);
    for (const auto& [metric, feed] : user_feeds) visit(feed);
  }

  // How the last poll went for one metric.
  const absl::Status& StatusOf(const Metric& metric) const;
  // The first failure of the last poll, or OK. A figure that is not published is no failure.
  absl::Status Health() const;
  // InfinitePast if it has none.
  absl::Time NewestSample() const;
  int64_t SeriesCount() const;

  // This snapshot after one more poll, holding enough points for windows up to `longest_window`.
  SourceSnapshot Updated(PollResult poll, absl::Time now, absl::Duration longest_window) const;
};

}  // namespace usage_adapter
