#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/figures.h"
#include "report/report_writer.h"
#include "report/statistics.h"

namespace usage_adapter {

struct QueueReportRow {
  const Figure* figure = nullptr;
  bool estimated = false;
  // With --at this is all there is.
  std::optional<double> value{};
  Summary summary{};
  // Those of its whole queue, in every partition.
  std::optional<double> preempted_containers{};
  std::optional<double> preempted_workloads{};
  // For --step.
  Values series{};
  // For a sparkline, or finer for a chart.
  Values means{};
  // Only a row that may be charted has these.
  Values peaks{};
  Values preemptions{};
  // A queue is charted by the first metric that it has.
  bool is_first = false;
};

// How the rows of `report queues` look. They come a metric at a time.
class QueueWriter final : public ReportWriter<QueueReportRow> {
 public:
  QueueWriter(const ReportRequest& request, const std::vector<Figure>& figures,
              std::vector<Millis> steps, bool has_preemptions, std::ostream& out);

  const std::vector<Millis>& steps() const { return steps_; }
  const std::vector<Millis>& parts() const { return parts_; }

 private:
  void WriteCsv(const QueueReportRow& row) override;
  void WriteJson(const QueueReportRow& row) override;
  void AddSummary(const QueueReportRow& row) override;
  void AddDetails(const QueueReportRow& row) override;
  bool HasChart(const QueueReportRow& row) const override {
    return row.is_first && !period().is_instant;
  }
  void AddCharts(const QueueReportRow& row, std::vector<Chart>& charts) override;
  void Conclude() override;

  ReportTable::Layout LayoutOf(const Metric& metric) const;
  TextRow Names(const QueueReportRow& row) const;

  const std::vector<Millis> steps_;
  const std::vector<Millis> parts_;
  const bool has_preemptions_;
  // The labels that rows have, and those of them that a table shows.
  TextRow labels_;
  TextRow shown_;
  const Metric* metric_ = nullptr;
  ReportTable* summary_ = nullptr;
  // These go after the summaries.
  std::list<ReportTable> details_;
  ReportTable* excesses_ = nullptr;
  ReportTable* step_means_ = nullptr;
  bool has_estimates_ = false;
};

}  // namespace usage_adapter
