#pragma once

#include <string>
#include <vector>

#include "report/reports.h"
#include "report/statistics.h"

namespace usage_adapter {

struct QueueReportRow {
  Figure figure{};
  bool estimated = false;
  // With --at this is all there is.
  std::optional<double> value{};
  Summary summary{};
  double coverage = 0;
  // For --step.
  Values series{};
  // For a sparkline, or finer for a chart.
  Values means{};
  Values peaks{};
};

struct QueueReport {
  static absl::StatusOr<QueueReport> Make(const HistoryReader& history,
                                          const ReportRequest& request);

  // The labels that rows have, the source last.
  std::vector<std::string> LabelNames() const;

  Period period{};
  std::vector<Millis> steps{};
  std::vector<Millis> parts{};
  std::vector<QueueReportRow> rows{};
  std::vector<std::string> notes{};
};

std::string WeekdayName(std::optional<size_t> day);

// For a terminal or a page.
Document QueueDocument(const QueueReport& report, bool for_page);

}  // namespace usage_adapter
