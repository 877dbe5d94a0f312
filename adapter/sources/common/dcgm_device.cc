#include "sources/common/dcgm_device.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

namespace usage_adapter {
namespace {

using Points = DcgmPoints;

// Oldest first. Of two points at one time, the earlier in `points` stays.
void SortByTime(Points& points) {
  if (points.size() < 2) return;
  std::ranges::stable_sort(points, {}, &Point::time);
  points.erase(std::ranges::unique(points, {}, &Point::time).begin(), points.end());
}

const Point* PointAt(const Points& points, absl::Time time) {
  const auto point = std::ranges::lower_bound(points, time, {}, &Point::time);
  return point == points.end() || point->time != time ? nullptr : &*point;
}

std::optional<Point> NewestValid(const Points& points) {
  const auto point = std::find_if(points.rbegin(), points.rend(),
                                  [](const Point& one) { return !std::isnan(one.value); });
  return point == points.rend() ? std::nullopt : std::optional(*point);
}

// Only an exporter that gives shares writes the device's row beside a pod's.
bool IsShare(const Points& of_pod, const Points& of_device) {
  return !of_pod.empty() && PointAt(of_device, of_pod.back().time) != nullptr;
}

// A share adds up the pod's processes, so it alone may rightly pass 100.
void BoundPercentages(Points& points, bool is_share, double& impossible) {
  for (Point& point : points) {
    if (!(point.value > 100)) continue;
    if (!is_share) impossible = point.value;
    point.value = is_share ? 100 : NAN;
  }
}

struct Duty {
  Points points;
  Series::Sampling sampling;
};

// GPU_UTIL is what GKE's own figure measures, so it wins while it is reported. It is one instant's,
// though, and under bursts reads 0 or 100. The profiling figure then says more, unless it is stuck
// at 0.
Duty DutyOf(const DcgmFigures& figures, bool is_share) {
  constexpr double kLeastDifference = 5;
  const std::optional<Point> util = NewestValid(figures.util);
  const std::optional<Point> engine = NewestValid(figures.engine);
  const bool util_has_ended =
      engine ? !util || engine->time > util->time + absl::Minutes(1) : figures.util.empty();
  if (util_has_ended) return {figures.engine, Series::Sampling::kLateMean};
  Duty duty{figures.util, Series::Sampling::kSnapshot};
  // The profiling figure is the whole device's.
  if (is_share) return duty;
  for (Point& point : duty.points) {
    const Point* mean = PointAt(figures.engine, point.time);
    const bool says_more = (point.value == 0 || point.value == 100) && mean != nullptr &&
                           mean->value >= 1 &&
                           std::abs(mean->value - point.value) > kLeastDifference;
    if (says_more) point.value = mean->value;
    duty.sampling = says_more ? Series::Sampling::kLateMean : Series::Sampling::kSnapshot;
  }
  return duty;
}

// In MiB, or NaN if it cannot be told.
double MemorySizeOf(const DcgmFigures& device) {
  if (const std::optional<Point> total = NewestValid(device.total)) return total->value;
  const double reserved = NewestValid(device.reserved).value_or(Point{}).value;
  double size = NAN;
  for (const Point& free : device.free) {
    const Point* used = PointAt(device.used, free.time);
    if (used != nullptr && !std::isnan(used->value + free.value))
      size = used->value + free.value + reserved;
  }
  return size;
}

// Without hostPID the exporter finds no process's pod, and gives each a share of 0. One share of
// memory shows that it can, even where the GPU is busy beside idle pods for a moment.
bool AreSharesUnseen(const DcgmDevice& device, const DcgmFigures& own) {
  // An idle GPU's driver holds a little.
  constexpr double kIdleMebibytes = 100;
  bool in_use = false;
  for (const auto& [figure, idle] :
       {std::pair(&DcgmFigures::util, 0.0), {&DcgmFigures::used, kIdleMebibytes}}) {
    const std::optional<Point> whole = NewestValid(own.*figure);
    if (!whole) continue;
    for (const auto& [owner, figures] : device.rows) {
      const Point* share = owner.pod.empty() ? nullptr : PointAt(figures.*figure, whole->time);
      if (share == nullptr) continue;
      if (share->value > 0) return false;
      in_use = in_use || (share->value == 0 && whole->value > idle);
    }
  }
  return in_use;
}

// `impossible` is the value for which a NaN among the points stands.
void Append(Series series, const Points& points, double impossible, SeriesReading& reading) {
  if (!points.empty() && std::isnan(points.back().value))
    reading.impossible.emplace_back(series).points = {{points.back().time, impossible}};
  series.points.assign(points.begin(), points.end());
  std::erase_if(series.points, [](const Point& point) { return std::isnan(point.value); });
  if (!series.points.empty()) reading.series.push_back(std::move(series));
}

int64_t CountImpossible(const DcgmFigures& figures, std::span<const DcgmFigure> which) {
  int64_t count = 0;
  for (const DcgmFigure figure : which)
    count += std::ranges::count_if(figures.*figure,
                                   [](const Point& point) { return std::isnan(point.value); });
  return count;
}

// Puts each owner's points in order and within bounds, and gives those of the whole device. Its own
// row comes first, so pods' rows only fill in where it has no point.
DcgmFigures Settle(DcgmDevice& device, double ratio_scale) {
  const DcgmFigures& own = device.rows[{}];
  DcgmFigures whole;
  for (auto& [owner, figures] : device.rows) {
    for (const Point& point : figures.ratio)
      figures.util.push_back({point.time, std::round(point.value * ratio_scale * 1e6) / 1e6});
    figures.ratio.clear();
    for (const DcgmFigure figure : kDcgmFigures) SortByTime(figures.*figure);
    BoundPercentages(figures.util, !owner.pod.empty() && IsShare(figures.util, own.util),
                     device.impossible_duty);
    BoundPercentages(figures.engine, /*is_share=*/false, device.impossible_duty);
    for (const DcgmFigure figure : kDcgmFigures)
      std::ranges::copy(figures.*figure, std::back_inserter(whole.*figure));
  }
  for (const DcgmFigure figure : kDcgmFigures) SortByTime(whole.*figure);
  return whole;
}

}  // namespace

void DcgmDevice::AppendTo(SeriesReading& node_duty, SeriesReading& duty, SeriesReading& memory,
                          double ratio_scale) && {
  const DcgmFigures whole = Settle(*this, ratio_scale);
  const DcgmFigures& own = rows[{}];
  const Duty of_device = DutyOf(whole, /*is_share=*/false);
  labels.sampling = of_device.sampling;
  const double memory_size = MemorySizeOf(whole);
  const bool shares_unseen = AreSharesUnseen(*this, own);
  for (auto& [owner, figures] : rows) {
    (owner.pod.empty() ? node_duty : duty).dropped +=
        CountImpossible(figures, std::span(kDcgmFigures).first(3));
    memory.dropped += CountImpossible(figures, std::span(kDcgmFigures).subspan(3));
    if (owner.pod.empty()) continue;
    Series series = labels;
    series.namespace_name = owner.namespace_name;
    series.pod = owner.pod;
    series.container = owner.container;
    // Gives the pod the device's value in place of a share that cannot be believed.
    const auto take_share = [&, &of_pod = figures](DcgmFigure figure) {
      const bool is_share = IsShare(of_pod.*figure, own.*figure);
      series.shares_unseen = is_share && shares_unseen;
      series.own_share = is_share && !shares_unseen;
      if (!series.shares_unseen) return;
      for (Point& point : of_pod.*figure) {
        const Point* of_all = PointAt(own.*figure, point.time);
        if (of_all != nullptr && point.value == 0) point.value = of_all->value;
      }
    };

    take_share(&DcgmFigures::util);
    const Duty of_owner = DutyOf(figures, series.own_share);
    series.sampling = of_owner.sampling;
    series.own_share = series.own_share && of_owner.sampling == Series::Sampling::kSnapshot;
    Append(series, of_owner.points, impossible_duty, duty);
    if (std::isnan(memory_size)) continue;

    take_share(&DcgmFigures::used);
    series.sampling = Series::Sampling::kUsual;
    for (Point& point : figures.used) point.value = 100 * point.value / memory_size;
    Append(std::move(series), figures.used, impossible_memory, memory);
  }
  Append(std::move(labels), of_device.points, impossible_duty, node_duty);
}

}  // namespace usage_adapter
