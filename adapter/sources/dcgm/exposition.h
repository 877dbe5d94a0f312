#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/common/dcgm_rows.h"

namespace usage_adapter {

// Reads one scrape of dcgm-exporter, in Prometheus's text format or OpenMetrics, as its bytes
// arrive. It keeps only the rows that measures are made from. No I/O.
class ExpositionReader {
 public:
  explicit ExpositionReader(int64_t max_series) : max_series_(max_series) {}

  // An error gives the line.
  absl::Status Read(std::string_view bytes);

  // Adds the whole scrape to `rows`, or none of it if it is cut off. `open_metrics` is what the
  // Content-Type says. A row with no timestamp was measured at `now`.
  absl::Status Finish(bool open_metrics, absl::Time now, std::string_view node, DcgmRows& rows) &&;

 private:
  struct Row {
    DcgmField field;
    SeriesLabels labels{};
    double value = 0;
    std::optional<double> timestamp{};
  };

  absl::Status ReadLine(std::string_view line);

  const int64_t max_series_;
  std::string partial_line_;
  int64_t line_number_ = 0;
  bool has_dcgm_metrics_ = false;
  bool ended_ = false;
  std::vector<Row> rows_;
};

}  // namespace usage_adapter
