#include "report/gpu_writer.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "model/quantity.h"
#include "report/gpu_sorter.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// To hundredths. A row with no data at all has no cost either.
std::optional<double> Money(const GpuBill& bill, double GpuBill::* amount) {
  if (!bill.is_priced || bill.held == 0) return std::nullopt;
  return std::round(bill.*amount * 100) / 100;
}

}  // namespace

void GpuBill::Add(const GpuBill& more) {
  held += more.held;
  busy += more.busy;
  without_data += more.without_data;
  cost += more.cost;
  idle_cost += more.idle_cost;
  is_priced = is_priced && more.is_priced;
}

std::optional<double> GpuBill::Mean() const {
  return held == 0 ? std::nullopt : std::optional<double>(RoundPercent(100 * busy / held));
}

GpuWriter::GpuWriter(const ReportRequest& request, TextRow by, const std::vector<Millis>& steps,
                     const std::vector<Millis>& parts, std::ostream& out)
    : ReportWriter(request, "GPU usage",
                   request.prices.all().empty() ? "idle GPU-hours"
                                                : "idle cost, with those of unknown cost first",
                   out),
      by_(std::move(by)),
      steps_(steps),
      parts_(parts) {
  const TextRow fields = {"mean",           "peak",     "peak_at",          "gpu_hours",
                          "idle_gpu_hours", "coverage", "no_data_gpu_hours"};
  output().SetCsvHeader(
      period().step ? Joined(by_, {"time", "value"})
                    : Joined(by_, fields, has_prices() ? TextRow{"cost", "idle_cost"} : TextRow()));
  const TextRow figures = Joined({"MEAN", "PEAK", "PEAK AT", "GPU-HOURS", "IDLE GPU-HOURS"},
                                 has_prices() ? TextRow{"COST", "IDLE COST"} : TextRow(),
                                 {"NO-DATA GPU-HOURS", "DATA"});
  summary_ = &output().AddTable(
      {"The GPUs that each held, and the percent of the time that they were busy",
       InCapitals(by_),
       Joined(figures, Trend("TREND")),
       {"IDLE COST", "IDLE GPU-HOURS", "MEAN", "COST", "GPU-HOURS"}});
  step_means_ = &output().AddTable({"The mean in each step", InCapitals(by_), {"FROM", "MEAN"}});
}

void GpuWriter::AddRow(GpuReportRow row) {
  total_.Add(row.bill);
  const double rank = RankOf(row.bill);
  Add(std::move(row), rank);
}

// What has no price may be the dearest, so it is never the row that --top leaves out.
double GpuWriter::RankOf(const GpuBill& bill) const {
  constexpr double kAboveAnyCost = 1e15;
  if (!has_prices()) return bill.idle();
  return bill.is_priced || bill.idle() == 0 ? bill.idle_cost : kAboveAnyCost + bill.idle();
}

TextRow GpuWriter::Names(const GpuReportRow& row, bool for_people) const {
  const bool is_unheld =
      std::ranges::any_of(row.labels, [](const auto& label) { return label.second == kNoPod; });
  TextRow names;
  for (const std::string& key : by_) {
    const std::string_view name = LabelIn(row.labels, key);
    names.emplace_back(name.empty() && for_people && !is_unheld ? "(none)" : name);
  }
  return names;
}

TextRow GpuWriter::BillCells(const GpuBill& bill) const {
  TextRow cells = {HoursCell(InHours(bill.held)), HoursCell(InHours(bill.idle()))};
  if (has_prices())
    cells = Joined(cells, {MoneyCell(Money(bill, &GpuBill::cost)),
                           MoneyCell(Money(bill, &GpuBill::idle_cost))});
  return Joined(cells, {HoursCell(InHours(bill.without_data))});
}

nlohmann::json GpuWriter::BillJson(const GpuBill& bill) const {
  nlohmann::json object = {{"mean", NumberJson(bill.Mean())},
                           {"gpu_hours", NumberJson(InHours(bill.held))},
                           {"idle_gpu_hours", NumberJson(InHours(bill.idle()))},
                           {"no_data_gpu_hours", NumberJson(InHours(bill.without_data))}};
  if (has_prices())
    object.update({{"cost", NumberJson(Money(bill, &GpuBill::cost))},
                   {"idle_cost", NumberJson(Money(bill, &GpuBill::idle_cost))}});
  return object;
}

void GpuWriter::WriteCsv(const GpuReportRow& row) {
  const TextRow names = Names(row, /*for_people=*/false);
  for (size_t i = 0; i < row.series.size(); ++i)
    output().CsvRow(Joined(names, {period().Exact(steps_[i]), NumberCell(row.series[i])}));
  if (period().step) return;
  const GpuBill& bill = row.bill;
  output().CsvRow(Joined(
      names,
      {NumberCell(bill.Mean()), NumberCell(row.peak), row.peak ? period().Exact(row.peak_at) : "",
       NumberCell(InHours(bill.held)), NumberCell(InHours(bill.idle())),
       NumberCell(CoverageOf(row.covered, period())), NumberCell(InHours(bill.without_data))},
      has_prices() ? TextRow{MoneyCell(Money(bill, &GpuBill::cost)),
                             MoneyCell(Money(bill, &GpuBill::idle_cost))}
                   : TextRow()));
}

void GpuWriter::WriteJson(const GpuReportRow& row) {
  nlohmann::json object = BillJson(row.bill);
  for (const std::string& key : by_) object[key] = LabelIn(row.labels, key);
  object["peak"] = NumberJson(row.peak);
  object["peak_at"] = row.peak ? nlohmann::json(period().Exact(row.peak_at)) : nlohmann::json();
  object["coverage"] = NumberJson(CoverageOf(row.covered, period()));
  if (period().step) object["series"] = SeriesJson(row.series, steps_, period());
  output().JsonRow(object);
}

void GpuWriter::AddSummary(const GpuReportRow& row) {
  const TextRow cells = Joined(Names(row, /*for_people=*/true),
                               {NumberCell(row.bill.Mean()), NumberCell(row.peak),
                                row.peak ? period().Brief(row.peak_at) : ""},
                               BillCells(row.bill));
  // A page is read for its worst rows, and a terminal's lines are searched for a name.
  summary_->Add(Joined(cells, {CoverageCell(CoverageOf(row.covered, period()), row.covered > 0)},
                       Trend(Sparkline(row.trend, 100))),
                for_page() ? RankOf(row.bill) : 0);
}

void GpuWriter::AddDetails(const GpuReportRow& row) {
  for (size_t i = 0; i < row.series.size(); ++i)
    step_means_->Add(Joined(Names(row, /*for_people=*/true),
                            {period().Brief(steps_[i]), NumberCell(row.series[i])}));
}

void GpuWriter::AddCharts(const GpuReportRow& row, std::vector<Chart>& charts) {
  charts.push_back({.title = NameOfRow(Names(row, /*for_people=*/true)),
                    .caption = fmt::format("{} of its {} GPU-hours were idle.",
                                           HoursCell(InHours(row.bill.idle())),
                                           HoursCell(InHours(row.bill.held))),
                    .edges = parts_,
                    .bars = {row.busy, "busy"},
                    .behind = {row.held, "GPUs held"},
                    .gaps_name = "none held, or no data",
                    .heat_map = LargestOf(row.heat_map) > 0 ? row.heat_map : Values(),
                    .heat_is_percentage = true});
}

void GpuWriter::Conclude() {
  output().SetJson("total", BillJson(total_));
  if (summary_->empty()) return;
  TextRow cells(by_.size());
  cells.front() = "TOTAL";
  summary_->Add(Joined(Joined(cells, {NumberCell(total_.Mean()), "", ""}, BillCells(total_)), {""},
                       Trend("")));
}

}  // namespace usage_adapter
