#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/database.h"
#include "model/timeline.h"

namespace usage_adapter {

// The bytes in which the history keeps spans: runs, then the runs' CRC-32, low byte first. A run
// stands for `count` equal spans, one after another, and is made of these varints:
//
//   count << 3 | flags
//   with flag 1: milliseconds from the end of the span before, or from the epoch
//   with flag 2: each span's length, which is otherwise that of the run before
//   the change in value from the run before, in thousandths, zigzag-encoded
//   with flag 4: the peak less the value, likewise; then the milliseconds above 100

std::string EncodeSpans(std::span<const Span> spans);

// Appends to `timeline`. Bytes that EncodeSpans did not write are a DataLoss error.
absl::Status DecodeSpans(std::string_view bytes, Timeline& timeline);

// Labels as the history keeps them, which is JSON in the order of their names.
std::string EncodeLabels(const ItemLabels& labels);
absl::StatusOr<ItemLabels> DecodeLabels(std::string_view text);

// The metric that the history keeps under exactly this name, or null. A user's is taken for a
// count, since the history is read without a config.
const Metric* RecordedMetric(std::string_view name);

struct StoredSeries {
  int64_t id = 0;
  SeriesKey key{};
};

using OnSeries = std::function<absl::Status(StoredSeries series)>;
using OnSpans = std::function<absl::Status(const Timeline& part)>;

// The tables of series and their spans. Its callers see to transactions.
class SpanStore {
 public:
  explicit SpanStore(Database& database) : database_(database) {}

  // Those of one metric, or with none of all that this version knows, in the order of their
  // metrics' names and their labels.
  absl::Status ForEachSeries(const Metric* metric, const OnSeries& visit);
  // Those that `serve` has written to in about the last day.
  absl::Status ForEachRecentSeries(const OnSeries& visit);
  absl::StatusOr<StoredSeries> Series(int64_t id);
  // `labels` are encoded.
  absl::StatusOr<int64_t> FindOrAdd(const Metric& metric, std::string_view labels, bool estimated);

  // All that is held within [from, to).
  absl::StatusOr<Timeline> Read(const StoredSeries& series, Millis from, Millis to);
  // The same, about a day at a time.
  absl::Status ReadParts(const StoredSeries& series, Millis from, Millis to, const OnSpans& visit);

  // What a total was at its last poll. No other series has one.
  absl::StatusOr<std::optional<double>> LastTotal(int64_t id);

  absl::StatusOr<Timeline> ReadRecent(int64_t id);
  absl::Status WriteRecent(int64_t id, const Timeline& spans);
  // Moves all but the last `keep` of `recent` to the days.
  absl::Status Settle(int64_t id, Unit unit, Timeline recent, size_t keep);
  // Puts `spans`, which are not empty, in the days, beneath what those hold.
  absl::Status AddToDays(int64_t id, Unit unit, const Timeline& spans);

  // Whole days: those with a span that could reach into [from, to).
  absl::StatusOr<Timeline> ReadDays(int64_t id, Millis from, Millis to);
  // Puts `after` in place of `before`, which ReadDays gave. Days that are the same are not written.
  absl::Status ReplaceDays(int64_t id, const Timeline& before, const Timeline& after);

 private:
  absl::Status ForEachDay(int64_t id, Millis from, Millis to, const Database::OnRow& visit);

  Database& database_;
};

}  // namespace usage_adapter
