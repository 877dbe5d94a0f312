#include "snapshots/series_table.h"

#include <algorithm>
#include <functional>
#include <tuple>

namespace usage_adapter {
namespace {

// A node's series has no pod, so there the node tells GPUs without an id apart.
auto IdentityOf(const Series& series) {
  return std::tie(series.namespace_name, series.pod.empty() ? series.node : series.pod,
                  series.container, series.gpu, series.labels);
}

// What one poll makes of one series.
class SeriesUpdate {
 public:
  // Where two have a point at one time, the first that is added wins.
  void AddRead(Series series) {
    std::ranges::copy(std::exchange(series.points, {}), std::back_inserter(points_));
    if (labels_ == nullptr) labels_ = std::make_shared<Series>(std::move(series));
  }

  void AddHeld(const HeldSeries& held, absl::Time until) {
    if (labels_ == nullptr || *labels_ == *held.labels) labels_ = held.labels;
    std::ranges::copy_if(held.points.After(absl::InfinitePast()), std::back_inserter(points_),
                         [&](const Point& point) { return point.time <= until; });
  }

  bool empty() const { return labels_ == nullptr; }

  void AppendTo(std::vector<HeldSeries>& table, absl::Time oldest) && {
    std::erase_if(points_, [&](const Point& point) { return point.time < oldest; });
    if (points_.empty()) return;
    const auto millisecond = [](const Point& point) { return absl::ToUnixMillis(point.time); };
    std::ranges::stable_sort(points_, std::greater{}, &Point::time);
    points_.erase(std::ranges::unique(points_, {}, millisecond).begin(), points_.end());
    std::ranges::reverse(points_);
    table.push_back({std::move(labels_), PointHistory(points_)});
  }

 private:
  std::shared_ptr<const Series> labels_;
  std::vector<Point> points_;
};

std::span<const HeldSeries> Having(std::span<const HeldSeries> sorted, SharedString Series::* label,
                                   std::string_view value) {
  return std::ranges::equal_range(sorted, value, {}, [label](const HeldSeries& series) {
    return std::string_view((*series.labels).*label);
  });
}

}  // namespace

SeriesTable SeriesTable::Updated(SeriesReading reading, absl::Time now,
                                 absl::Duration retention) const {
  SeriesTable next;
  next.dropped_ = reading.dropped;
  std::vector<Series*> read;
  read.reserve(reading.series.size());
  for (Series& series : reading.series) {
    next.dropped_ += static_cast<int64_t>(std::erase_if(series.points, [&](const Point& point) {
      const bool possible = point.value >= 0 && point.value <= reading.most;  // NaN is neither.
      return !possible || point.time > now + kClockSkew;
    }));
    read.push_back(&series);
  }
  std::ranges::stable_sort(read, {}, [](const Series* series) { return IdentityOf(*series); });

  // Both lists are in order, so one pass merges them.
  next.series_.reserve(std::max(read.size(), series_.size()));
  auto fresh = read.begin();
  auto held = series_.begin();
  while (fresh != read.end() || held != series_.end()) {
    const bool held_is_next =
        held != series_.end() &&
        (fresh == read.end() || IdentityOf(*held->labels) <= IdentityOf(**fresh));
    const Series& first = held_is_next ? *held->labels : **fresh;
    const auto repeats_end = std::find_if(fresh, read.end(), [&](const Series* series) {
      return IdentityOf(*series) != IdentityOf(first);
    });
    SeriesUpdate update;
    for (; fresh != repeats_end; ++fresh) update.AddRead(std::move(**fresh));
    if (held_is_next && !(reading.lists_every_series && update.empty())) {
      update.AddHeld(*held, reading.since);
    }
    if (held_is_next) ++held;
    std::move(update).AppendTo(next.series_, now - retention);
  }
  return next;
}

std::span<const HeldSeries> SeriesTable::InNamespace(std::string_view namespace_name) const {
  return Having(series_, &Series::namespace_name, namespace_name);
}

std::span<const HeldSeries> SeriesTable::OfNode(std::string_view node) const {
  return Having(series_, &Series::node, node);
}

std::span<const HeldSeries> SeriesTable::OfPod(std::string_view namespace_name,
                                               std::string_view pod) const {
  const auto owner = [](const HeldSeries& series) {
    return std::pair<std::string_view, std::string_view>(series.labels->namespace_name,
                                                         series.labels->pod);
  };
  const std::pair wanted(namespace_name, pod);
  const auto first = std::ranges::lower_bound(series_, wanted, {}, owner);
  return {first, std::ranges::find_if(first, series_.end(),
                                      std::bind_front(std::not_equal_to{}, wanted), owner)};
}

}  // namespace usage_adapter
