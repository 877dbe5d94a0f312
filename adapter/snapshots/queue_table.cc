#include "snapshots/queue_table.h"

#include <algorithm>
#include <set>

namespace usage_adapter {
namespace {

// Far above any real figure, and below the sentinels and what would overflow the HPA's arithmetic.
constexpr double kLargest = 1e15;

std::vector<Instant> EarlierPolls(const QueueReading& reading, Moment now, Instant before) {
  std::set<Instant> polls;
  for (const QueueValue& value : reading.values) {
    for (const Point& point : value.earlier) polls.insert(now.InstantOf(point.time));
  }
  return {polls.begin(), polls.lower_bound(before)};
}

void Note(const HeldPoint& point, QueueSeries& series) {
  if (series.changes.empty() || series.changes.back().value != point.value)
    series.changes.push_back(point);
}

void NoteEarlier(const QueueValue& value, Moment now, Instant before, QueueSeries& series) {
  for (const Point& point : value.earlier) {
    if (now.InstantOf(point.time) < before) Note({now.InstantOf(point.time), point.value}, series);
  }
}

}  // namespace

const HeldPoint* QueueSeries::At(Instant time) const {
  const auto after = std::ranges::upper_bound(changes, time, {}, &HeldPoint::time);
  return after == changes.begin() ? nullptr : &*(after - 1);
}

QueueTable QueueTable::Updated(QueueReading reading, Moment now, absl::Duration retention) const {
  QueueTable next;
  next.warnings_ = std::move(reading.warnings);
  next.stamp_ = reading.time;
  // A file that is read again keeps its time, even if the wall clock has been set meanwhile.
  const Instant time = reading.time == stamp_ ? polls_.back() : now.InstantOf(reading.time);
  // If the source's clock was set back, the past starts again.
  const bool continues = !polls_.empty() && polls_.back() <= time;
  if (continues)
    next.polls_.assign(std::ranges::lower_bound(polls_, time - retention), polls_.end());
  if (!continues) next.polls_ = EarlierPolls(reading, now, time);
  if (!continues || polls_.back() != time) next.polls_.push_back(time);

  std::ranges::stable_sort(reading.values, {}, &QueueValue::key);
  next.series_.reserve(reading.values.size());
  for (QueueValue& value : reading.values) {
    if (!next.series_.empty() && next.series_.back().key == value.key) continue;
    QueueSeries& series = next.series_.emplace_back(
        QueueSeries{std::move(value.key), value.leaf, value.value.status(), value.cohorts});
    if (!series.missing.ok()) continue;
    if (const bool possible = *value.value >= 0 && *value.value < kLargest; !possible) {
      series.missing =
          Unavailable("the scheduler's figures give {:g}, which is impossible", *value.value);
      ++next.dropped_;
      continue;
    }
    const auto held = std::ranges::lower_bound(series_, series.key, {}, &QueueSeries::key);
    if (continues && held != series_.end() && held->key == series.key) {
      const HeldPoint* first = held->At(next.polls_.front());
      const auto expired = first == nullptr ? 0 : first - held->changes.data();
      series.changes.assign(held->changes.begin() + expired, held->changes.end());
    }
    if (!continues) NoteEarlier(value, now, time, series);
    Note({time, *value.value}, series);
  }
  return next;
}

}  // namespace usage_adapter
