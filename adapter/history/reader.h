// The history: one SQLite file of past samples, which no request reads. `serve` hands each poll to
// the Recorder, whose thread is the only one to use the HistoryWriter; `history import` has a
// writer of its own. Reports and exports open a HistoryReader from another process. Beneath both,
// span_store.h packs each series' spans by day.
//
// There is a series for every pod that ever lived, so nothing holds them all in memory. What has to
// be sorted goes through a Spool.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "history/span_store.h"

namespace usage_adapter {

// The history as it was when opened, whatever is written meanwhile. Its own errors name the file.
class HistoryReader {
 public:
  static absl::StatusOr<HistoryReader> Open(const std::string& path);

  // These are as SpanStore's. A visitor may read samples, but not list series again.
  absl::Status ForEachSeries(const Metric* metric, const OnSeries& visit) const;
  absl::StatusOr<StoredSeries> Series(int64_t id) const;
  absl::StatusOr<Timeline> Read(const StoredSeries& series, Millis from = 0,
                                Millis to = kEndOfTime) const;
  absl::Status ReadParts(const StoredSeries& series, Millis from, Millis to,
                         const OnSpans& visit) const;
  absl::StatusOr<std::optional<double>> LastTotal(const StoredSeries& series) const;

  // Puts the samples that `serve` took within [from, now] where `place` says for each series,
  // unless that is null. A total's are as it was served.
  absl::Status Recall(Millis from, Millis now,
                      const std::function<std::vector<Point>*(const SeriesKey&)>& place) const;

 private:
  std::string name_;
  std::unique_ptr<Database> database_;
};

}  // namespace usage_adapter
