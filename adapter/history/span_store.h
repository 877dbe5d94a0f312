#pragma once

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

struct StoredSeries {
  int64_t id = 0;
  SeriesKey key{};
};

// The tables of series and their spans. Its callers see to transactions.
class SpanStore {
 public:
  explicit SpanStore(Database& database) : database_(database) {}

  // In key order, without any of a metric that this version lacks.
  absl::StatusOr<std::vector<StoredSeries>> AllSeries();
  absl::StatusOr<StoredSeries> FindOrAdd(SeriesKey key);

  // All that is held within [from, to).
  absl::StatusOr<Timeline> Read(const StoredSeries& series, Millis from, Millis to);

  absl::StatusOr<Timeline> ReadRecent(int64_t id);
  absl::Status WriteRecent(int64_t id, const Timeline& spans);
  // Moves all but the last `keep` of `recent` to the days.
  absl::Status Settle(const StoredSeries& series, Timeline recent, size_t keep);

  // Whole days: those with a span that could reach into [from, to).
  absl::StatusOr<Timeline> ReadDays(int64_t id, Millis from, Millis to);
  // Puts `after` in place of `before`, which ReadDays gave. Days that are the same are not written.
  absl::Status ReplaceDays(int64_t id, const Timeline& before, const Timeline& after);

 private:
  Database& database_;
};

}  // namespace usage_adapter
