#include "snapshots/series_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <ranges>
#include <tuple>

namespace usage_adapter {
namespace {

// A value's first byte is one of these, or else the value itself.
constexpr unsigned char kUnchanged = 254;
constexpr unsigned char kDoubleFollows = 255;

using DoubleBytes = std::array<char, sizeof(double)>;

void PackGap(int64_t milliseconds, std::string& bytes) {
  for (; milliseconds >= 0x80; milliseconds >>= 7) bytes += static_cast<char>(milliseconds | 0x80);
  bytes += static_cast<char>(milliseconds);
}

int64_t UnpackGap(std::string::const_iterator& next) {
  int64_t milliseconds = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*next++);
    milliseconds |= int64_t{byte & 0x7f} << shift;
    if (byte < 0x80) return milliseconds;
  }
}

void PackValue(double value, double newer, std::string& bytes) {
  if (value == newer) {
    bytes += static_cast<char>(kUnchanged);
  } else if (value >= 0 && value < kUnchanged && value == static_cast<int>(value)) {
    bytes += static_cast<char>(static_cast<int>(value));
  } else {
    bytes += static_cast<char>(kDoubleFollows);
    bytes.append(std::bit_cast<DoubleBytes>(value).data(), sizeof(double));
  }
}

double UnpackValue(std::string::const_iterator& next, double newer) {
  const auto first = static_cast<unsigned char>(*next++);
  if (first != kDoubleFollows) return first == kUnchanged ? newer : first;
  DoubleBytes raw;
  for (char& byte : raw) byte = *next++;
  return std::bit_cast<double>(raw);
}

// A node's series has no pod, so there the node tells GPUs without an id apart.
auto IdentityOf(const Series& series) {
  return std::tie(series.namespace_name, series.pod.empty() ? series.node : series.pod,
                  series.container, series.gpu, series.labels);
}

std::pair<std::string_view, std::string_view> PodOf(const PodFailure& failure) {
  return {failure.namespace_name, failure.pod};
}

// What one poll makes of one series.
class SeriesUpdate {
 public:
  // Where two have a point at one time, the first that is added wins.
  void AddRead(Series series, const Moment& now) {
    for (const Point& point : std::exchange(series.points, {})) {
      points_.push_back({now.InstantOf(point.time), point.value});
    }
    if (labels_ == nullptr) labels_ = std::make_shared<Series>(std::move(series));
  }

  void AddHeld(const HeldSeries& held, Instant until) {
    if (labels_ == nullptr || *labels_ == *held.labels) labels_ = held.labels;
    std::ranges::copy_if(held.points.After(Instant::InfinitePast()), std::back_inserter(points_),
                         [&](const HeldPoint& point) { return point.time <= until; });
  }

  bool empty() const { return labels_ == nullptr; }

  void AppendTo(std::vector<HeldSeries>& table, Instant oldest) && {
    std::erase_if(points_, [&](const HeldPoint& point) { return point.time < oldest; });
    if (points_.empty()) return;
    const auto millisecond = [](const HeldPoint& point) { return point.time.Millis(); };
    std::ranges::stable_sort(points_, std::greater{}, &HeldPoint::time);
    points_.erase(std::ranges::unique(points_, {}, millisecond).begin(), points_.end());
    std::ranges::reverse(points_);
    table.push_back({std::move(labels_), PointHistory(points_)});
  }

 private:
  std::shared_ptr<const Series> labels_;
  std::vector<HeldPoint> points_;
};

std::span<const HeldSeries> Having(std::span<const HeldSeries> sorted, SharedString Series::* label,
                                   std::string_view value) {
  return std::ranges::equal_range(sorted, value, {}, [label](const HeldSeries& series) {
    return std::string_view((*series.labels).*label);
  });
}

}  // namespace

PointHistory::PointHistory(std::span<const HeldPoint> points)
    : newest_{Instant::FromMillis(points.back().time.Millis()), points.back().value},
      oldest_time_(Instant::FromMillis(points.front().time.Millis())),
      size_(static_cast<int>(points.size())) {
  INVARIANT(std::ranges::is_sorted(points, {}, &HeldPoint::time));
  const HeldPoint* newer = &points.back();
  for (const HeldPoint& point : points | std::views::reverse | std::views::drop(1)) {
    PackGap(newer->time.Millis() - point.time.Millis(), older_);
    PackValue(point.value, newer->value, older_);
    newer = &point;
  }
  older_.shrink_to_fit();
}

std::vector<HeldPoint> PointHistory::After(Instant time) const {
  std::vector<HeldPoint> points;
  auto next = older_.cbegin();
  for (HeldPoint point = newest_; point.time > time;) {
    points.push_back(point);
    if (next == older_.cend()) break;
    point.time = point.time - absl::Milliseconds(UnpackGap(next));
    point.value = UnpackValue(next, point.value);
  }
  return points;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its series are moved from.
SeriesTable SeriesTable::Updated(SeriesReading reading, Moment now,
                                 absl::Duration retention) const {
  SeriesTable next;
  next.dropped_ = reading.dropped;
  std::vector<Series> all = std::move(reading.series);
  std::vector<Series*> read;
  read.reserve(all.size());
  next.impossible_ = std::move(reading.impossible);
  next.failures_ = std::move(reading.failures);
  next.pod_failures_ = std::move(reading.pod_failures);
  std::ranges::sort(next.pod_failures_, {}, PodOf);
  const auto has_ended = [&](const Series& unread) {
    return reading.lists_every_series &&
           next.FailureOf(unread.namespace_name, unread.pod) == nullptr;
  };
  // NaN is neither.
  const auto is_possible = [&](const Point& point) {
    return point.value >= 0 && point.value <= reading.most;
  };
  for (Series& series : all) {
    const auto newest = std::ranges::max_element(series.points, {}, &Point::time);
    if (newest != series.points.end() && !is_possible(*newest))
      next.impossible_.emplace_back(series).points = std::vector{*newest};
    next.dropped_ += static_cast<int64_t>(std::erase_if(series.points, [&](const Point& point) {
      return !is_possible(point) || point.time > now.wall + kClockSkew;
    }));
    read.push_back(&series);
  }
  std::ranges::stable_sort(next.impossible_, {}, &Series::namespace_name);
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
    for (; fresh != repeats_end; ++fresh) update.AddRead(std::move(**fresh), now);
    if (held_is_next && !(update.empty() && has_ended(*held->labels))) {
      update.AddHeld(*held, now.InstantOf(reading.since));
    }
    if (held_is_next) ++held;
    std::move(update).AppendTo(next.series_, now.instant - retention);
  }
  INVARIANT(std::ranges::is_sorted(
      next.series_, {}, [](const HeldSeries& series) { return IdentityOf(*series.labels); }));
  return next;
}

std::span<const Series> SeriesTable::ImpossibleIn(std::string_view namespace_name) const {
  return std::ranges::equal_range(impossible_, namespace_name, {}, [](const Series& series) {
    return std::string_view(series.namespace_name);
  });
}

std::span<const PodFailure> SeriesTable::FailedPodsIn(std::string_view namespace_name) const {
  return std::ranges::equal_range(pod_failures_, namespace_name, {},
                                  [](const PodFailure& failure) { return PodOf(failure).first; });
}

const PodFailure* SeriesTable::FailureOf(std::string_view namespace_name,
                                         std::string_view pod) const {
  const auto found =
      std::ranges::equal_range(pod_failures_, std::pair(namespace_name, pod), {}, PodOf);
  return found.empty() ? nullptr : &found.front();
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
