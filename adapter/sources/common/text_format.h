#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/series.h"

namespace usage_adapter {

// The rows of a page that its reader was asked to keep.
struct Page {
  struct Row {
    int kind = 0;
    SeriesLabels labels{};
    // A value that is no finite number is NaN.
    Point point{};
  };

  std::vector<Row> rows{};
  // Some metric's name was known, whether or not its rows were kept.
  bool is_known = false;
  // It ends with OpenMetrics' # EOF, and so is surely whole.
  bool has_end = false;
};

// Reads one page in Prometheus's text format or OpenMetrics, as its bytes arrive. No I/O.
class PageReader {
 public:
  static constexpr int kNotKept = -1;
  // Gives the kind of a metric's rows, kNotKept, or nothing for a name that it does not know.
  using Sorter = std::function<std::optional<int>(std::string_view name)>;

  // `max_series` is for each kind, and `max_kept_bytes` for the lines of all that are kept.
  PageReader(Sorter sorter, int64_t max_series, size_t max_kept_bytes = SIZE_MAX)
      : sorter_(std::move(sorter)), max_series_(max_series), room_(max_kept_bytes) {}

  // An error gives the line, but none of its text.
  absl::Status Read(std::string_view bytes);

  // An error if the page is cut off. `open_metrics` is what the Content-Type says. A row with no
  // timestamp was measured at `now`.
  absl::StatusOr<Page> Finish(bool open_metrics, absl::Time now) &&;

 private:
  absl::Status ReadLine(std::string_view line);

  Sorter sorter_;
  int64_t max_series_;
  size_t room_;
  std::string partial_line_;
  int64_t line_number_ = 0;
  Page page_;
  // By kind.
  std::vector<int64_t> counts_;
  // Of each row. Only the page's end tells their unit.
  std::vector<std::optional<double>> timestamps_;
};

}  // namespace usage_adapter
