// Samples as CSV, into the history and out of it. An import reads the rows, sorts them by series
// and day in a Spool, and then makes timelines of them, so its memory does not grow with the file.

#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "base/time.h"
#include "history/csv_rows.h"
#include "history/reader.h"
#include "history/spool.h"
#include "history/writer.h"
#include "os/input.h"

namespace usage_adapter {

// Beside these, a file may have columns for pods' labels and for those of a user's query.
inline constexpr auto kLabelColumns = std::to_array<std::string_view>(
    {"source",     "queue",     "cohort",     "partition",  "resource",    "user",
     "project",    "namespace", "workload",   "deployment", "statefulset", "pod",
     "container",  "gpu",       "node",       "model",      "gpu_slices",  "gpu_share",
     "model_name", "hpa",       "hpa_metric", "hpa_state",  "hpa_why"});
// What an export needs besides, to come back as it was.
inline constexpr auto kSpanColumns =
    std::to_array<std::string_view>({"seconds", "peak", "seconds_over_100", "estimated"});

struct CsvImportOptions {
  absl::TimeZone zone{};
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<Millis> max_gap{};
  // For rows that name none.
  std::string source{};
  // Told now and then how far it is. With no total, `done` is in bytes.
  std::function<void(std::string_view stage, size_t done, std::optional<size_t> total)>
      on_progress{};
};

// The queues that each source has. A row may name no source.
using QueuesBySource = std::map<std::string, QueueTree>;

// A file of samples, sorted into series. An error has a line for each of the first bad rows, with
// the file's name and the row's line, and is a BadRequest.
class CsvImport {
 public:
  // Reads the whole file. A short name of a queue may be of one that is `held`.
  static absl::StatusOr<CsvImport> Read(Input& input, CsvImportOptions options,
                                        const QueuesBySource& held = {});

  // Rows that contradict each other are found only now, so what was taken is void after an error.
  absl::Status ForEachPart(const OnImported& take);

  // What the user should know of how the file was read.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  CsvImport(std::string name, CsvImportOptions options, const CsvColumns& columns, Spool rows)
      : name_(std::move(name)),
        options_(std::move(options)),
        numbers_(columns.delimiter()),
        unknown_columns_(columns.unknown()),
        rows_(std::move(rows)) {}

  class RowReader;
  class SeriesBuilder;

  // One row, as it waits to be sorted.
  struct Row {
    // The cells value, peak, seconds and seconds_over_100. An empty one is negative.
    static constexpr size_t kNumbers = 4;

    Millis time = 0;
    std::array<double, kNumbers> numbers{};
    std::array<char, kNumbers> doubts{};
    uint32_t line = 0;
  };
  static constexpr std::array<std::string_view, Row::kNumbers> kNumberColumns = {
      "value", "peak", "seconds", "seconds_over_100"};

  // A series' name in the spool, and back.
  static std::string NameOf(const SeriesKey& key);
  static absl::StatusOr<SeriesKey> KeyNamed(std::string_view name);

  absl::Status CompleteQueueNames(const QueuesBySource& own, const QueuesBySource& held);
  void Refuse(size_t line, const absl::Status& problem);
  bool HasEnoughProblems() const { return problems_.size() >= 10; }

  std::string name_;
  CsvImportOptions options_;
  CsvNumbers numbers_;
  std::vector<std::string> unknown_columns_;
  Spool rows_;
  std::multimap<size_t, std::string> problems_;
  std::vector<std::string> notes_;
};

struct CsvExportOptions {
  Millis from = 0;
  Millis to = kEndOfTime;
  // With none, every series is written.
  std::function<bool(const SeriesKey&)> selects{};
};

// Writes samples a series at a time, in the form that CsvImport reads. Returns how many rows.
absl::StatusOr<int64_t> WriteCsvSamples(const HistoryReader& history,
                                        const CsvExportOptions& options, std::ostream& out);

}  // namespace usage_adapter
