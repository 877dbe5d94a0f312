// The history: one SQLite file of past samples, which no request reads. `serve` hands each poll to
// the Recorder, whose thread is the only one to use the HistoryWriter; `history import` has a
// writer of its own. Reports and exports open a HistoryReader from another process. Beneath both,
// span_store.h packs each series' spans by day.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "history/span_store.h"
#include "model/timeline.h"

namespace usage_adapter {

// The history as it was when opened, whatever is written meanwhile. Errors name the file.
class HistoryReader {
 public:
  static absl::StatusOr<HistoryReader> Open(const std::string& path);

  const std::vector<StoredSeries>& series() const { return series_; }
  absl::StatusOr<Timeline> Read(const StoredSeries& series, Millis from = 0,
                                Millis to = kEndOfTime) const;

 private:
  std::string name_;
  std::unique_ptr<Database> database_;
  std::vector<StoredSeries> series_;
};

struct PollRecord {
  std::string source{};
  absl::Duration interval{};
  absl::Duration max_age{};
  std::vector<UsageSample> samples{};
  std::optional<std::string> checkpoint{};
  // The totals carry on from those that are stored. If not, they are a new baseline.
  bool continues_totals = false;
};

struct ImportCounts {
  int64_t added = 0;
  int64_t already_held = 0;
  // They fall where the history has another value.
  int64_t differing = 0;
};

// Changes a history. Each change is one transaction, and none is made before the file is found to
// be whole. After a DataLoss it refuses them all. For one thread.
class HistoryWriter {
 public:
  static constexpr absl::Duration kRawFor = absl::Hours(35 * 24);

  static absl::StatusOr<HistoryWriter> Open(const std::string& path);

  // By source.
  absl::StatusOr<std::map<std::string, std::string>> Checkpoints();

  // Samples and checkpoint together, so that a total is never counted twice.
  absl::Status Append(const PollRecord& poll);
  // What is held stays, unless `replace`. `on_series` is told how many are done.
  absl::StatusOr<ImportCounts> Import(std::vector<HistorySeries> all, bool replace,
                                      const std::function<void(size_t)>& on_series = {});
  // Rolls up what is older than kRawFor, and deletes what is older than `retention`.
  absl::Status Tidy(absl::Time now, absl::Duration retention);

 private:
  explicit HistoryWriter(Database database) : database_(std::move(database)) {}

  absl::Status Change(const std::function<absl::Status(SpanStore&)>& change);
  absl::Status AppendSample(SpanStore& store, const PollRecord& poll, const UsageSample& sample);
  absl::StatusOr<double> TakeRise(int64_t id, double total, bool continues);
  absl::Status RollUpDays(const StoredSeries& series, int64_t before_day);

  Database database_;
  bool prepared_ = false;
  absl::Status damage_;
};

}  // namespace usage_adapter
