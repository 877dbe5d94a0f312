#pragma once

#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "history/reader.h"
#include "model/selector.h"
#include "report/period.h"

namespace usage_adapter {

// One queue's or share's figure. It may be held as several series: measured, imported, estimated.
struct Figure {
  std::string Label(const std::string& name) const { return std::string(LabelIn(labels, name)); }
  // What it is of, whatever its metric and partition.
  auto Owner() const {
    return std::tuple(LabelIn(labels, "cohort"), LabelIn(labels, "queue"),
                      LabelIn(labels, "source"));
  }
  // A parent's figure holds its children's, so it ranks below every leaf.
  double RankOf(std::optional<double> value) const {
    return is_leaf ? value.value_or(-0.5) : -1 - 1 / (1 + value.value_or(-0.5));
  }

  const Metric* metric = nullptr;
  ItemLabels labels{};
  // The most trusted first. They have no labels of their own.
  std::vector<StoredSeries> series{};
  // For a former leaf, those of its queue, which were its own until it had any.
  std::vector<StoredSeries> before_split{};
  // No other queue of its source is under it.
  bool is_leaf = true;
};

struct FigureData {
  Timeline timeline{};
  // Some of it is an estimate.
  bool estimated = false;
};

// The figures of these metrics that the request selects, in the order of the metrics; else a
// NotFound that says what there is. With `leaves`, a queue stands for the leaves under it, as it
// does with by=queue.
absl::StatusOr<std::vector<Figure>> SelectFigures(const HistoryReader& history,
                                                  std::span<const Metric* const> metrics,
                                                  const Selector& selector, bool leaves);

// A measurement wins over an estimate.
absl::StatusOr<FigureData> ReadFigure(const HistoryReader& history, const Figure& figure,
                                      Millis from, Millis to);

// Whether none of them has data in [from, to). It is an error if that time is outside all that they
// hold.
absl::StatusOr<bool> IsGap(const HistoryReader& history, const std::vector<Figure>& figures,
                           Millis from, Millis to, const Period& period);

}  // namespace usage_adapter
