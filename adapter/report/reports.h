// The reports. Each selects series from the history, as a live answer would, works out one row at a
// time over a Period, and hands it to its ReportWriter, which makes a table, CSV, JSON or a page.
// No report holds all its rows. The one on shares reads Grid Engine's accounting files instead.

#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "history/reader.h"
#include "model/selector.h"
#include "report/period.h"
#include "report/prices.h"

namespace usage_adapter {

enum class ReportFormat { kTable, kCsv, kJson, kHtml };

struct ReportRequest {
  Period period{};
  Selector selector{};
  // For `report queues`; empty for its default.
  std::vector<const Metric*> metrics{};
  // For `report gpus`.
  GpuPrices prices{};
  // At least 1.
  std::optional<size_t> top{};
  ReportFormat format = ReportFormat::kTable;
  // It is given the notes of a CSV report, which has no place for them.
  std::function<void(const std::string&)> on_note{};
};

// The reports that read the history. A BadRequest is the caller's mistake, and a NotFound means
// that the history holds nothing to report. With either, nothing has been written.

absl::Status WriteQueuesReport(const HistoryReader& history, const ReportRequest& request,
                               std::ostream& out);
absl::Status WritePreemptionsReport(const HistoryReader& history, const ReportRequest& request,
                                    std::ostream& out);
absl::Status WriteGpusReport(const HistoryReader& history, const ReportRequest& request,
                             std::ostream& out);
absl::Status WriteHpasReport(const HistoryReader& history, const ReportRequest& request,
                             std::ostream& out);

}  // namespace usage_adapter
