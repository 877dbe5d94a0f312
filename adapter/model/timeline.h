#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/catalogue.h"
#include "model/queues.h"

namespace usage_adapter {

// Since the epoch, or a length. Plain integers, because a report walks millions of them.
using Millis = int64_t;

inline constexpr Millis kMinuteMs = 60'000;
inline constexpr Millis kHourMs = 60 * kMinuteMs;
inline constexpr Millis kDayMs = 24 * kHourMs;
inline constexpr Millis kEndOfTime = Millis{1} << 46;

// What is shown as 101 or more, since halves round up.
inline bool IsOver100(double percent) { return percent >= 100.5; }

// A sample and the time that it stands for, or several that were rolled up.
struct Span {
  static Span Sample(Millis from, Millis to, double value) {
    return {from, to, value, value, IsOver100(value) ? to - from : 0};
  }

  Millis length() const { return to - from; }
  bool IsRolledUp() const { return *this != Sample(from, to, value); }
  // Takes in `next`, if that touches it and is equal, and neither is rolled up.
  bool Join(const Span& next) {
    if (to != next.from || value != next.value || IsRolledUp() || next.IsRolledUp()) return false;
    *this = Sample(from, next.to, value);
    return true;
  }
  bool operator==(const Span&) const = default;

  Millis from = 0;
  Millis to = 0;
  // The mean. For a total, it is the rise that is booked at `from`.
  double value = 0;
  double peak = 0;
  Millis over_100 = 0;
};

// In order, and not overlapping. The time between spans is unknown.
using Timeline = std::vector<Span>;

// The value of one label, or "".
inline std::string_view LabelIn(const ItemLabels& labels, const std::string& name) {
  const auto label = labels.find(name);
  return label == labels.end() ? std::string_view() : label->second;
}

struct SeriesKey {
  // Grid Engine has no partitions, and an import may leave them out. A percentage is stored with
  // the default one. A count is stored as it came, and gets it only `when_read`.
  void AddDefaultPartition(bool when_read = false) {
    if (metric->scope != Scope::kQueue) return;
    if (metric->IsPercentage() || (when_read && metric->unit == Unit::kCount)) {
      labels.emplace("partition", kDefaultPartition);
    }
  }

  const Metric* metric = nullptr;
  ItemLabels labels{};
  bool estimated = false;

  bool operator==(const SeriesKey&) const = default;
};

struct HistorySeries {
  SeriesKey key{};
  Timeline timeline{};
};

// What a source can tell of the time before the history began.
struct Estimates {
  // Marked as estimated, and with no source yet.
  std::vector<HistorySeries> series{};
  // By the place of a total among `series`, what unfinished work has added to it at some unknown
  // time.
  std::map<size_t, double> unfinished{};
  std::vector<std::string> notes{};
};

// The part of `span` within [from, to), which must overlap it.
Span Cut(const Span& span, Millis from, Millis to, Unit unit);
void Clip(Timeline& timeline, Millis from, Millis to, Unit unit);

// `top`, and as much of `beneath` as shows through its gaps.
Timeline Overlay(const Timeline& top, const Timeline& beneath, Unit unit);

// `held`, and as much of `later` as shows through its gaps. A rise that is hidden is added to the
// span that hides it. Samples come to overlap when a clock is set back.
Timeline Underlay(Timeline held, const Timeline& later, Unit unit);

// What is left of `timeline` outside the spans of `cover`. It is not for totals.
Timeline Without(const Timeline& timeline, const Timeline& cover);

// Overlay() for two records of one figure. A rise in `held` takes in all that happened in the gap
// before it, so it gives up as much as `more` books in that gap.
Timeline FillGaps(Timeline held, const Timeline& more, Unit unit);

// Joins the spans that touch and begin in the same quarter of an hour.
Timeline RollUp(const Timeline& timeline, Unit unit);

// Joins the spans that touch and are equal, which loses nothing but the times of their samples.
Timeline JoinEqual(const Timeline& timeline);

// The span that covers `time`, or null.
const Span* SpanAt(const Timeline& timeline, Millis time);

// Calls `visit(i, span, length)` for each overlap of a span with [edges[i], edges[i + 1]).
// `timeline` lies within the edges.
template <typename Visitor>
void ForEachPiece(const Timeline& timeline, std::span<const Millis> edges, Visitor visit) {
  if (timeline.empty()) return;
  auto i = static_cast<size_t>(std::ranges::upper_bound(edges, timeline.front().from) -
                               edges.begin() - 1);
  for (const Span& span : timeline) {
    for (Millis from = span.from; from < span.to;) {
      while (edges[i + 1] <= from) ++i;
      const Millis to = std::min(span.to, edges[i + 1]);
      visit(i, span, to - from);
      from = to;
    }
  }
}

// Gives an end to samples from elsewhere, which are in order and have only a start (`to` is 0).
// Each stands until the next, unless that spacing is a gap: longer than `max_gap`, or with none
// given, much longer than those around it. A sample before a gap stands for the usual spacing.
void InferEnds(Timeline& samples, std::optional<Millis> max_gap);

}  // namespace usage_adapter
