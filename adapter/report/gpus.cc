#include <cmath>
#include <unordered_map>

#include "model/recorded.h"
#include "report/gpu_sorter.h"
#include "report/gpu_writer.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// Adds up one row's GPUs as they come and go. It keeps only one day's changes, so its size is that
// of one timeline however many GPUs are sampled at the same moments.
class GpuPool {
 public:
  // The times that the row's figures are given for.
  struct Grid {
    const std::vector<Millis>& steps;
    const std::vector<Millis>& parts;
    const WeekGrid week;
    bool for_page;
  };

  explicit GpuPool(const Grid& grid) : grid_(grid) {}

  void Add(const GpuClaim& claim, const GpuCharge& charge) {
    changes_[charge.from].Add(1, charge);
    changes_[charge.to].Add(-1, charge);
    const auto length = static_cast<double>(charge.to - charge.from);
    const double price = claim.price * length / kHourMs;
    row_.bill.Add({.held = charge.held * length,
                   .busy = charge.busy * length,
                   .cost = charge.held * price,
                   .idle_cost = std::max(0.0, charge.held - charge.busy) * price,
                   .is_priced = claim.price >= 0});
  }

  void AddWithoutData(const Timeline& gpus) {
    for (const Span& span : gpus)
      row_.bill.without_data += span.value * static_cast<double>(span.length());
  }

  void EndDay() {
    std::vector<std::pair<Millis, Level>> changes(changes_.begin(), changes_.end());
    changes_.clear();
    std::ranges::sort(changes, {}, &std::pair<Millis, Level>::first);
    Timeline duty;
    Timeline held;
    Timeline busy;
    Level level;
    Millis since = 0;
    for (const auto& [time, change] : changes) {
      if (level.held > 0)
        duty.push_back({since, time, level.Percent(level.busy), level.Percent(level.peak)});
      if (level.held > 0 && grid_.for_page) {
        held.push_back({since, time, static_cast<double>(level.held) / kUnit});
        busy.push_back({since, time, static_cast<double>(level.busy) / kUnit});
      }
      level = {level.held + change.held, level.busy + change.busy, level.peak + change.peak};
      since = time;
    }
    for (const Span& span : duty) {
      // Once GPUs are rolled up, their peaks in one quarter of an hour are taken to have come
      // together.
      if (span.peak > row_.peak.value_or(-1))
        std::tie(row_.peak, row_.peak_at) = std::pair(span.peak, span.from);
    }
    row_.covered += LengthOf(duty);
    if (!grid_.steps.empty()) AddToMeans(duty, grid_.steps, by_step_);
    AddToMeans(grid_.for_page ? held : duty, grid_.parts, grid_.for_page ? held_ : trend_);
    if (!grid_.for_page) return;
    AddToMeans(busy, grid_.parts, busy_);
    grid_.week.AddToMeans(duty, of_week_);
  }

  const GpuBill& bill() const { return row_.bill; }

  GpuReportRow TakeRow(ItemLabels labels, bool may_chart) {
    const Metric& duty_cycle = **FindMetric("gpu_duty_cycle");
    row_.labels = std::move(labels);
    if (row_.peak) row_.peak = duty_cycle.Round(*row_.peak);
    row_.series = RoundAll(by_step_, duty_cycle);
    row_.trend = RoundAll(trend_, duty_cycle);
    if (may_chart) {
      row_.held = RoundAll(held_, kGpusWithoutData);
      row_.busy = RoundAll(busy_, kGpusWithoutData);
      row_.heat_map = RoundAll(of_week_, duty_cycle);
    }
    return std::move(row_);
  }

 private:
  // Levels are whole numbers, so that what is added and taken away leaves nothing behind. A GPU is
  // this many: the thousandths of a percent, times what MIG and sharing may divide it by.
  static constexpr double kUnit = 100'000.0 * 7 * 720;

  struct Level {
    void Add(int64_t count, const GpuCharge& charge) {
      held += count * std::llround(charge.held * kUnit);
      busy += count * std::llround(charge.busy * kUnit);
      peak += count * std::llround(charge.peak * kUnit);
    }
    double Percent(int64_t part) const {
      return 100 * static_cast<double>(part) / static_cast<double>(held);
    }

    int64_t held = 0;
    int64_t busy = 0;
    int64_t peak = 0;
  };

  const Grid& grid_;
  std::unordered_map<Millis, Level> changes_;
  GpuReportRow row_;
  std::vector<WeightedMean> by_step_;
  std::vector<WeightedMean> trend_;
  std::vector<WeightedMean> held_;
  std::vector<WeightedMean> busy_;
  std::vector<WeightedMean> of_week_;
};

absl::Status Charge(const HistoryReader& history, std::span<const GpuClaim> claims, GpuPool& pool) {
  std::vector<Timeline> timelines;
  for (const GpuClaim& claim : claims) {
    // Any metric that is no total reads alike.
    ASSIGN_OR_RETURN(timelines.emplace_back(),
                     history.Read({claim.series, {&kGpusWithoutData}}, claim.from, claim.to));
  }
  if (claims.front().kind == GpuClaim::Kind::kNoData) {
    pool.AddWithoutData(timelines.front());
  } else {
    ChargeDevice(claims, timelines,
                 [&](const GpuClaim& claim, const GpuCharge& charge) { pool.Add(claim, charge); });
  }
  return absl::OkStatus();
}

absl::Status AddRows(const HistoryReader& history, GpuSorter& sorter, const GpuPool::Grid& grid,
                     GpuWriter& writer) {
  std::optional<GpuPool> pool;
  std::string current_row;
  Millis current_day = 0;
  const auto end_row = [&]() -> absl::Status {
    if (!pool) return absl::OkStatus();
    pool->EndDay();
    const GpuBill& bill = pool->bill();
    if (bill.held == 0 && bill.without_data == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(ItemLabels labels, GpuSorter::LabelsOf(current_row));
    writer.AddRow(pool->TakeRow(std::move(labels), writer.MayChart(writer.RankOf(bill))));
    return absl::OkStatus();
  };
  const GpuSorter::OnClaims add = [&](std::string_view row, Millis day,
                                      std::span<const GpuClaim> claims) -> absl::Status {
    if (!pool || row != current_row) {
      RETURN_IF_ERROR(end_row());
      pool.emplace(grid);
      current_row = row;
    } else if (day != current_day) {
      pool->EndDay();
    }
    current_day = day;
    return Charge(history, claims, *pool);
  };
  RETURN_IF_ERROR(sorter.ForEach(add));
  return end_row();
}

// The labels that name a row. A workload's name needs its namespace.
absl::StatusOr<TextRow> ColumnsOf(const Selector& selector) {
  ASSIGN_OR_RETURN(TextRow by, GroupingOf(selector, {"namespace", "workload", "node", "model",
                                                     std::string(kPodLabelPrefix)}));
  if (by.empty()) by = {"workload"};
  if (by.back() == "workload" && std::ranges::count(by, "namespace") == 0)
    by.emplace_back("namespace");
  std::ranges::sort(by);
  return by;
}

void AddNotes(const GpuSorter::Findings& found, const ReportRequest& request, const TextRow& by,
              GpuWriter& writer) {
  ReportOutput& output = writer.output();
  output.Note(
      "Idle GPU-hours are the hours for which a GPU was held, times the part of them that it was "
      "not busy. Time with no data counts for nothing.");
  if (writer.total().without_data > 0)
    output.Note(
        "Some running pods held GPUs that no source had samples of. Those GPU-hours are shown "
        "apart, and are in no other figure and no cost.");
  if (found.has_unsized_instances)
    output.Note("The size of some MIG instances was not recorded, so each counts as one slice.");
  for (const std::string& key : by) {
    if (key.starts_with(kPodLabelPrefix) && !found.labels_seen.contains(key))
      output.Note(fmt::format(
          "No pod has {}. Only the labels that the config's history.labels lists are recorded.",
          Excerpt(key, 100)));
  }
  if (request.prices.all().empty()) return;
  if (!writer.total().is_priced) {
    output.Note(
        fmt::format("There is no price for {}, so the cost of their rows is unknown. Add --price "
                    "MODEL=P, or --price P for all others.",
                    ListSome({found.unpriced_models.begin(), found.unpriced_models.end()})));
  }
  for (const GpuPrices::Price& price : request.prices.all()) {
    if (!price.model.empty() && !found.used_prices.contains(&price))
      output.Note(fmt::format("The price for {} matches no GPU; -l by=model lists the models.",
                              Excerpt(price.model, 100)));
  }
}

}  // namespace

absl::Status WriteGpusReport(const HistoryReader& history, const ReportRequest& request,
                             std::ostream& out) {
  RETURN_IF_ERROR(CheckReportKeys(
      request.selector,
      {"source", "namespace", "deployment", "statefulset", "job", "cronjob", "workload", "pod",
       "node", "gpu", "model", std::string(kPodLabelPrefix), "by"}));
  ASSIGN_OR_RETURN(const TextRow by, ColumnsOf(request.selector));
  const Period& period = request.period;
  ASSIGN_OR_RETURN(const std::vector<Millis> steps, period.StepsAsked());
  const bool for_page = request.format == ReportFormat::kHtml;
  const std::vector<Millis> parts = period.Parts(for_page ? kChartParts : kTrendParts);
  ASSIGN_OR_RETURN(GpuSorter sorter, GpuSorter::Sort(history, request, by));
  GpuWriter writer(request, by, steps, parts, out);
  RETURN_IF_ERROR(AddRows(history, sorter, {steps, parts, WeekGrid(period), for_page}, writer));
  if (writer.added() == 0) {
    RETURN_IF_ERROR(sorter.CheckIsGap());
    writer.output().Note(kGapNote);
  }
  AddNotes(sorter.findings(), request, by, writer);
  return writer.Finish();
}

}  // namespace usage_adapter
