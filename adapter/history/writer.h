#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "history/span_store.h"
#include "os/clock.h"

namespace usage_adapter {

// The samples of one poll, packed to wait for the writer.
struct PollRecord {
  struct Sample {
    const Metric* metric = nullptr;
    // They are encoded.
    std::string labels{};
    Millis time = 0;
    // With none, the series ends at this time.
    std::optional<double> value{};
  };

  void Add(SeriesKey key, absl::Time time, std::optional<double> value);
  // About how much memory it takes.
  size_t Bytes() const;

  std::string source{};
  absl::Duration interval{};
  absl::Duration max_age{};
  std::vector<Sample> samples{};
  std::optional<std::string> checkpoint{};
};

// A long series comes in several parts, in order, and only the first `begins` it.
using OnImported = std::function<absl::Status(HistorySeries part, bool begins)>;
using ImportedSamples = std::function<absl::Status(const OnImported& take)>;

struct ImportCounts {
  int64_t added = 0;
  int64_t already_held = 0;
  // They fall where the history has another value.
  int64_t differing = 0;
  int64_t series = 0;
  Millis first = kEndOfTime;
  Millis last = 0;
  bool has_measured_totals = false;
};

// What one Tidy() did.
struct Tidied {
  // The first and the last day from which samples were deleted, in days since the epoch.
  std::optional<std::pair<int64_t, int64_t>> expired{};
  // How far the wall clock is beyond the time by which samples expire.
  absl::Duration delay{};
};

// Changes a history, but not before the file is found to be whole. After a DataLoss it refuses
// every change. For one thread.
class HistoryWriter {
 public:
  static constexpr absl::Duration kRawFor = absl::Hours(35 * 24);

  // `clock` must outlive it.
  static absl::StatusOr<HistoryWriter> Open(const std::string& path, const Clock& clock);

  // Offers each stored checkpoint to `restore`. The totals of a source that takes its own carry on
  // from the stored ones. Any other's are a new baseline.
  absl::Status Restore(
      const std::function<bool(const std::string& source, const std::string& checkpoint)>& restore);

  // Samples and checkpoint are one transaction, so that a total is never counted twice.
  absl::Status Append(const PollRecord& poll);
  // It is one transaction too. What is held stays, unless `replace`.
  absl::StatusOr<ImportCounts> Import(const ImportedSamples& samples, bool replace);

  // Counts the time since the last call, or since opening, towards the samples' ages.
  absl::Status CountUptime();
  // Deletes what is older than `retention`, and rolls up what is older than kRawFor. It takes many
  // small transactions, so that it works on a disk that is nearly full. `tidied` says what it did
  // even if it then failed.
  absl::Status Tidy(absl::Duration retention, Tidied& tidied, const std::stop_token& stop = {});

 private:
  // Does at most `most` rows of some work, and says whether any is left.
  using Batch = std::function<absl::StatusOr<bool>(int64_t most)>;

  HistoryWriter(Database database, const Clock& clock)
      : database_(std::move(database)), clock_(&clock), counted_until_(clock.Now()) {}

  absl::Status Change(const std::function<absl::Status()>& change);
  absl::StatusOr<bool> CarriesOn(const std::string& source);

  absl::StatusOr<bool> RunBatch(const Batch& batch);
  absl::Status RunAll(const Batch& batch, const std::stop_token& stop);
  absl::Status Expire(Millis before, Tidied& tidied, const std::stop_token& stop);
  absl::Status SettleEnded(const std::stop_token& stop);

  Database database_;
  const Clock* clock_;
  Instant counted_until_;
  bool prepared_ = false;
  absl::Status damage_;
  // By source, a hash of the checkpoint from which its totals carry on. The stored one differs once
  // a backup has been restored.
  std::map<std::string, size_t> carried_;
  int64_t batch_size_ = 1;
};

}  // namespace usage_adapter
