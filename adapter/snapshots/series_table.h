#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/series.h"

namespace usage_adapter {

// A point as the tables hold it. Its time was converted when it arrived, so it ages at the same
// pace whatever is done to the wall clock.
struct HeldPoint {
  Point AsSeen(const Moment& now) const { return {now.WallOf(time), value}; }
  bool operator==(const HeldPoint&) const = default;

  Instant time;
  double value = 0;
};

// One series' recent points, at about 3 bytes each: 10,000 GPUs have two million. Values are kept
// exactly, and times to the millisecond.
class PointHistory {
 public:
  // `points` are oldest first, and there is at least one.
  explicit PointHistory(std::span<const HeldPoint> points);

  const HeldPoint& newest() const { return newest_; }
  Instant oldest_time() const { return oldest_time_; }
  int size() const { return size_; }

  // Newest first, back to the last that was taken after `time`.
  std::vector<HeldPoint> After(Instant time) const;
  void AppendAfter(Instant time, std::vector<HeldPoint>& points) const;

 private:
  HeldPoint newest_;
  Instant oldest_time_;
  int size_;
  // For each older point, newest first: a varint of the milliseconds back to it, then its value.
  std::string older_;
};

struct HeldSeries {
  // Without its points, so that one table shares it with the next.
  std::shared_ptr<const Series> labels;
  PointHistory points;
};

// One source's recent samples of one metric. Immutable. Every point is a possible value from the
// past.
class SeriesTable {
 public:
  // This table with `reading` laid over it, less the points older than `retention`. Impossible
  // points are left out, never clamped: that would turn a sentinel into 100%.
  SeriesTable Updated(SeriesReading reading, Moment now, absl::Duration retention) const;

  std::span<const HeldSeries> All() const { return series_; }
  std::span<const HeldSeries> InNamespace(std::string_view namespace_name) const;
  std::span<const HeldSeries> OfPod(std::string_view namespace_name, std::string_view pod) const;

  // `among` is what InNamespace() gave.
  static std::span<const HeldSeries> OfPod(std::span<const HeldSeries> among, std::string_view pod);

  // In a table of nodes' series.
  std::span<const HeldSeries> OfNode(std::string_view node) const;

  // How many impossible points the last reading had.
  int64_t dropped() const { return dropped_; }
  // The series whose newest point was one of those, each with that point alone.
  std::span<const Series> ImpossibleIn(std::string_view namespace_name) const;

  // The namespaces whose series the last reading had to leave out, and why.
  const std::map<std::string, absl::Status, std::less<>>& failures() const { return failures_; }

  // The pods that the last reading asked in vain, in order.
  std::span<const PodFailure> FailedPods() const { return pod_failures_; }
  std::span<const PodFailure> FailedPodsIn(std::string_view namespace_name) const;
  // Null if it did not fail.
  const PodFailure* FailureOf(std::string_view namespace_name, std::string_view pod) const;

 private:
  std::vector<PodFailure> pod_failures_;
  std::map<std::string, absl::Status, std::less<>> failures_;
  std::vector<HeldSeries> series_;
  int64_t dropped_ = 0;
  std::vector<Series> impossible_;
};

}  // namespace usage_adapter
