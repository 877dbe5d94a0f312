#pragma once

#include <set>
#include <string>
#include <vector>

#include "history/csv_files.h"
#include "model/selector.h"
#include "report/period.h"

namespace usage_adapter {

// Refuses a selector with any other key. One that ends in a dot stands for all that begin with it.
absl::Status CheckReportKeys(const Selector& selector, const std::vector<std::string>& keys);
// The values of `by`, each of which must be one of `keys`.
absl::StatusOr<std::vector<std::string>> GroupingOf(const Selector& selector,
                                                    const std::vector<std::string>& keys);

// The queues that the history has any figure of.
absl::StatusOr<QueuesBySource> QueuesHeld(const HistoryReader& history);

// Chooses series by their labels, one at a time. It passes over the key `by`.
class SeriesFilter {
 public:
  // Queues are chosen from `queues`, as a live answer of their source would choose them. With no
  // term on them it takes every queue, or if `by_queue` every leaf.
  static absl::StatusOr<SeriesFilter> Make(const Selector& selector, QueuesBySource queues = {},
                                           bool by_queue = false);

  bool Accepts(const ItemLabels& labels);
  // If it has accepted none, a NotFound that says what there was.
  absl::Status CheckAcceptedAny() const;

 private:
  bool Passes(std::span<const Requirement> terms, const ItemLabels& labels) const;

  // The terms on each key, in the order in which they narrow the series.
  std::vector<std::vector<Requirement>> stages_;
  QueuesBySource queues_;
  // The furthest stage that a series has reached, and the first few values that they had for its
  // key.
  size_t reached_ = 0;
  std::set<std::string> values_;
};

// Finds out when the history has data of some series, for a report that found none in its period.
class HeldTime {
 public:
  absl::Status Add(const HistoryReader& history, const StoredSeries& series);
  // OK if [from, to) is a gap, and else an error with the time that is held.
  absl::Status CheckIsGap(Millis from, Millis to, const Period& period) const;

 private:
  Millis first_ = kEndOfTime;
  Millis last_ = 0;
};

inline constexpr const char* kGapNote = "The history has a gap there, so the values are unknown.";

}  // namespace usage_adapter
