// The reports. Each selects figures from the history, as a live answer would, works out its
// statistics over a Period, and renders them as a table, CSV, JSON or a page. The report on shares
// reads Grid Engine's accounting files instead.

#pragma once

#include <string>
#include <vector>

#include "history/history.h"
#include "model/selector.h"
#include "report/document.h"

namespace usage_adapter {

struct ReportRequest {
  Period period{};
  Selector selector{};
  // For `report queues`; empty for its default.
  std::vector<const Metric*> metrics{};
  ReportFormat format = ReportFormat::kTable;
};

// One thing's figure. It may be held as several series: measured, imported, estimated.
struct Figure {
  std::string Label(const std::string& name) const;

  const Metric* metric = nullptr;
  ItemLabels labels{};
  // The most trusted first.
  std::vector<const StoredSeries*> series{};
};

struct FigureData {
  Timeline timeline{};
  // Some of it is an estimate.
  bool estimated = false;
};

// Refuses a selector with any other key.
absl::Status CheckReportKeys(const Selector& selector, const std::vector<std::string>& keys);

// The figures of these metrics that the selector matches; else a NotFound that says what there is.
absl::StatusOr<std::vector<Figure>> SelectFigures(const HistoryReader& history,
                                                  const std::vector<const Metric*>& metrics,
                                                  const Selector& selector);

// A measurement wins over an estimate.
absl::StatusOr<FigureData> ReadFigure(const HistoryReader& history, const Figure& figure,
                                      Millis from, Millis to);

// For when [from, to) has no data: OK if it is a gap, and else an error with the time that is held.
absl::Status CheckIsGap(const HistoryReader& history, const std::vector<Figure>& figures,
                        Millis from, Millis to, const Period& period);

// The reports that read the history, each in the format asked for. A BadRequest is the caller's
// mistake, and a NotFound means that the history holds nothing to report.

absl::StatusOr<std::string> QueuesReport(const HistoryReader& history,
                                         const ReportRequest& request);
absl::StatusOr<std::string> PreemptionsReport(const HistoryReader& history,
                                              const ReportRequest& request);
absl::StatusOr<std::string> GpusReport(const HistoryReader& history, const ReportRequest& request);

}  // namespace usage_adapter
