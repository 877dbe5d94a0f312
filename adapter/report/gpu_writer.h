#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/report_writer.h"

namespace usage_adapter {

// What a row, or all of them, is charged. Times are in GPU-milliseconds.
struct GpuBill {
  void Add(const GpuBill& more);
  double idle() const { return std::max(0.0, held - busy); }
  std::optional<double> Mean() const;

  double held = 0;
  double busy = 0;
  double without_data = 0;
  // These two are in money, and are unknown unless every GPU has a price.
  double cost = 0;
  double idle_cost = 0;
  bool is_priced = true;
};

struct GpuReportRow {
  ItemLabels labels{};
  GpuBill bill{};
  // The highest mean duty cycle over the GPUs that it had at one moment.
  std::optional<double> peak{};
  Millis peak_at = 0;
  Millis covered = 0;
  // These are of that mean too: for --step, for a sparkline, and by the hour of the week.
  Values series{};
  Values trend{};
  Values heat_map{};
  // In GPUs, for a chart.
  Values held{};
  Values busy{};
};

// How the rows of `report gpus` look.
class GpuWriter final : public ReportWriter<GpuReportRow> {
 public:
  // `by` are the labels that name a row.
  GpuWriter(const ReportRequest& request, TextRow by, const std::vector<Millis>& steps,
            const std::vector<Millis>& parts, std::ostream& out);

  void AddRow(GpuReportRow row);
  double RankOf(const GpuBill& bill) const;
  const GpuBill& total() const { return total_; }

 private:
  void WriteCsv(const GpuReportRow& row) override;
  void WriteJson(const GpuReportRow& row) override;
  void AddSummary(const GpuReportRow& row) override;
  void AddDetails(const GpuReportRow& row) override;
  bool HasChart(const GpuReportRow& row) const override { return row.covered > 0; }
  void AddCharts(const GpuReportRow& row, std::vector<Chart>& charts) override;
  void Conclude() override;

  bool has_prices() const { return !request().prices.all().empty(); }
  TextRow Names(const GpuReportRow& row, bool for_people) const;
  TextRow BillCells(const GpuBill& bill) const;
  nlohmann::json BillJson(const GpuBill& bill) const;

  const TextRow by_;
  const std::vector<Millis>& steps_;
  const std::vector<Millis>& parts_;
  GpuBill total_;
  ReportTable* summary_ = nullptr;
  ReportTable* step_means_ = nullptr;
};

}  // namespace usage_adapter
