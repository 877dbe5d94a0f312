#include "snapshots/series_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <ranges>
#include <tuple>

#include <absl/container/inlined_vector.h>

namespace usage_adapter {
namespace {

// A value's first byte is one of these, or else the value itself.
constexpr unsigned char kUnchanged = 254;
constexpr unsigned char kDoubleFollows = 255;

using Packed = absl::InlinedVector<char, 1024>;
using DoubleBytes = std::array<char, sizeof(double)>;

void PackGap(int64_t milliseconds, Packed& bytes) {
  for (; milliseconds >= 0x80; milliseconds >>= 7)
    bytes.push_back(static_cast<char>(milliseconds | 0x80));
  bytes.push_back(static_cast<char>(milliseconds));
}

int64_t UnpackGap(std::string::const_iterator& next) {
  int64_t milliseconds = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*next++);
    milliseconds |= int64_t{byte & 0x7f} << shift;
    if (byte < 0x80) return milliseconds;
  }
}

void PackValue(double value, double newer, Packed& bytes) {
  if (value == newer) {
    bytes.push_back(static_cast<char>(kUnchanged));
  } else if (value >= 0 && value < kUnchanged && value == static_cast<int>(value)) {
    bytes.push_back(static_cast<char>(static_cast<int>(value)));
  } else {
    bytes.push_back(static_cast<char>(kDoubleFollows));
    std::ranges::copy(std::bit_cast<DoubleBytes>(value), std::back_inserter(bytes));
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

// What one poll makes of each series in turn.
class SeriesUpdate {
 public:
  SeriesUpdate(const Moment& now, Instant oldest) : now_(now), oldest_(oldest) {}

  // Where two have a point at one time, the first that is added wins.
  void AddRead(Series& series) {
    for (const Point& point : std::exchange(series.points, {})) {
      points_.push_back({now_.InstantOf(point.time), point.value});
    }
    if (read_ == nullptr) read_ = &series;
  }

  void AddHeld(const HeldSeries& held, Instant until) {
    if (read_ == nullptr || *read_ == *held.labels) kept_ = held.labels;
    const auto read = std::ssize(points_);
    held.points.AppendAfter(Instant::InfinitePast(), points_);
    const auto is_older = [&](const HeldPoint& point) { return point.time <= until; };
    points_.erase(points_.begin() + read,
                  std::find_if(points_.begin() + read, points_.end(), is_older));
  }

  bool WasRead() const { return read_ != nullptr; }

  // It is then ready for the next.
  void MoveTo(std::vector<HeldSeries>& table) {
    std::erase_if(points_, [&](const HeldPoint& point) { return point.time < oldest_; });
    const auto millisecond = [](const HeldPoint& point) { return point.time.Millis(); };
    if (!std::ranges::is_sorted(points_, std::greater{}, &HeldPoint::time))
      std::ranges::stable_sort(points_, std::greater{}, &HeldPoint::time);
    points_.erase(std::ranges::unique(points_, {}, millisecond).begin(), points_.end());
    std::ranges::reverse(points_);
    if (!points_.empty()) {
      table.push_back({kept_ ? std::move(kept_) : std::make_shared<const Series>(std::move(*read_)),
                       PointHistory(points_)});
    }
    points_.clear();
    read_ = nullptr;
    kept_ = nullptr;
  }

 private:
  const Moment& now_;
  Instant oldest_;
  Series* read_ = nullptr;
  // The labels that the last table had, unless they have changed.
  std::shared_ptr<const Series> kept_;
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
  // Growing the string itself would cost several allocations for each series of each poll.
  Packed packed;
  const HeldPoint* newer = &points.back();
  for (const HeldPoint& point : points | std::views::reverse | std::views::drop(1)) {
    PackGap(newer->time.Millis() - point.time.Millis(), packed);
    PackValue(point.value, newer->value, packed);
    newer = &point;
  }
  older_ = std::string(packed.data(), packed.size());
}

std::vector<HeldPoint> PointHistory::After(Instant time) const {
  std::vector<HeldPoint> points;
  AppendAfter(time, points);
  return points;
}

void PointHistory::AppendAfter(Instant time, std::vector<HeldPoint>& points) const {
  auto next = older_.cbegin();
  for (HeldPoint point = newest_; point.time > time;) {
    points.push_back(point);
    if (next == older_.cend()) break;
    point.time = Instant::FromMillis(point.time.Millis() - UnpackGap(next));
    point.value = UnpackValue(next, point.value);
  }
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
  const absl::Time latest = now.wall + kClockSkew;
  for (Series& series : all) {
    const auto newest = std::ranges::max_element(series.points, {}, &Point::time);
    if (newest != series.points.end() && !is_possible(*newest))
      next.impossible_.emplace_back(series).points = std::vector{*newest};
    next.dropped_ += static_cast<int64_t>(std::erase_if(series.points, [&](const Point& point) {
      return !is_possible(point) || point.time > latest;
    }));
    read.push_back(&series);
  }
  std::ranges::stable_sort(next.impossible_, {}, &Series::namespace_name);
  const auto identity = [](const Series* series) { return IdentityOf(*series); };
  if (!std::ranges::is_sorted(read, {}, identity)) std::ranges::stable_sort(read, {}, identity);

  // Both lists are in order, so one pass merges them.
  next.series_.reserve(std::max(read.size(), series_.size()));
  auto fresh = read.begin();
  auto held = series_.begin();
  SeriesUpdate update(now, now.instant - retention);
  const Instant replaced_after = now.InstantOf(reading.since);
  while (fresh != read.end() || held != series_.end()) {
    const bool held_is_next =
        held != series_.end() &&
        (fresh == read.end() || IdentityOf(*held->labels) <= IdentityOf(**fresh));
    const Series& first = held_is_next ? *held->labels : **fresh;
    const auto repeats_end = std::find_if(fresh, read.end(), [&](const Series* series) {
      return IdentityOf(*series) != IdentityOf(first);
    });
    for (; fresh != repeats_end; ++fresh) update.AddRead(**fresh);
    if (held_is_next && (update.WasRead() || !has_ended(*held->labels))) {
      update.AddHeld(*held, replaced_after);
    }
    if (held_is_next) ++held;
    update.MoveTo(next.series_);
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
  return OfPod(InNamespace(namespace_name), pod);
}

std::span<const HeldSeries> SeriesTable::OfPod(std::span<const HeldSeries> among,
                                               std::string_view pod) {
  const auto owner = [](const HeldSeries& series) { return std::string_view(series.labels->pod); };
  const auto first = std::ranges::lower_bound(among, pod, {}, owner);
  return {first, std::ranges::find_if(first, among.end(), std::bind_front(std::not_equal_to{}, pod),
                                      owner)};
}

}  // namespace usage_adapter
