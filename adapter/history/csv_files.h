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
#include "history/history.h"
#include "model/timeline.h"

namespace usage_adapter {

inline constexpr auto kLabelColumns = std::to_array<std::string_view>(
    {"source", "queue", "partition", "resource", "user", "project", "namespace", "workload",
     "deployment", "statefulset", "pod", "container", "gpu", "node", "model"});
// What an export needs besides, to come back as it was.
inline constexpr auto kSpanColumns =
    std::to_array<std::string_view>({"seconds", "peak", "seconds_over_100", "estimated"});

// The header of a file of samples.
class CsvColumns {
 public:
  // Nothing if `line` is not the header, which has time, metric and value.
  static absl::StatusOr<std::optional<CsvColumns>> Read(std::string_view line);

  char delimiter() const { return delimiter_; }
  bool Has(std::string_view column) const { return positions_.contains(column); }
  // "" if there is no such column.
  std::string_view Cell(const TextRow& row, std::string_view column) const;
  // A row may not have a cell that no column names, nor end before the last that one does.
  absl::Status CheckWidth(const TextRow& row) const;

 private:
  char delimiter_ = ',';
  TextRow names_;
  std::map<std::string, size_t, std::less<>> positions_;
};

struct CsvImportOptions {
  absl::TimeZone zone{};
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<Millis> max_gap{};
  // For rows that name none.
  std::string source{};
  // Told now and then how many bytes are read.
  std::function<void(size_t)> on_progress{};
};

// Reads a whole file of samples. An error has a line for each of the first bad rows, with `name`
// and the row's line.
absl::StatusOr<std::vector<HistorySeries>> ReadCsvSamples(std::string_view text,
                                                          const std::string& name,
                                                          const CsvImportOptions& options);

// Every sample, a series at a time, in the form that ReadCsvSamples reads. Returns how many.
absl::StatusOr<int64_t> WriteCsvSamples(const HistoryReader& history, std::ostream& out);

}  // namespace usage_adapter
