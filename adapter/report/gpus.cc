#include <cmath>
#include <map>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "report/document.h"
#include "report/reports.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// Adds up GPUs as they come and go. It keeps only the changes, so its size is that of one timeline
// however many GPUs are sampled at the same moments.
class GpuPool {
 public:
  void Add(const Timeline& gpu) {
    for (const Span& span : gpu) {
      changes_[span.from].Add(1, span);
      changes_[span.to].Add(-1, span);
      held_ms_ += static_cast<double>(span.length());
      busy_ms_ += static_cast<double>(span.length()) * span.value / 100;
    }
  }

  // The mean over the GPUs that there were at each moment. Once they are rolled up, their peaks in
  // one quarter of an hour are taken to have come together.
  Timeline Means() const {
    Timeline means;
    Level level;
    Millis since = 0;
    for (const auto& [time, change] : changes_) {
      const auto mean = [&](int64_t thousandths) {
        return static_cast<double>(thousandths) / 1000 / static_cast<double>(level.gpus);
      };
      if (level.gpus > 0) means.push_back({since, time, mean(level.duty), mean(level.peak)});
      level = {level.gpus + change.gpus, level.duty + change.duty, level.peak + change.peak};
      since = time;
    }
    return means;
  }

  double held_ms() const { return held_ms_; }
  double busy_ms() const { return busy_ms_; }

 private:
  // In thousandths, so that what is added and taken away leaves nothing behind.
  struct Level {
    void Add(int64_t count, const Span& span) {
      gpus += count;
      duty += count * std::llround(span.value * 1000);
      peak += count * std::llround(span.peak * 1000);
    }

    int64_t gpus = 0;
    int64_t duty = 0;
    int64_t peak = 0;
  };

  std::map<Millis, Level> changes_;
  double held_ms_ = 0;
  double busy_ms_ = 0;
};

struct WorkloadRow {
  std::string namespace_name{};
  std::string workload{};
  // Over all its GPU-hours.
  double mean = 0;
  Summary summary{};
  double gpu_hours = 0;
  double idle_gpu_hours = 0;
  double coverage = 0;
  Values series{};
  Values means{};
  Values peaks{};
};

// A GPU that two of the workload's pods share, or that two sources report, counts once.
absl::StatusOr<GpuPool> PoolOf(const HistoryReader& history,
                               const std::vector<const Figure*>& figures, const Period& period) {
  std::map<ItemLabels, Figure> devices;
  for (const Figure* figure : figures) {
    ItemLabels identity = figure->labels;
    identity.erase("source");
    // Some exporters give only an index, which is unique on its node alone.
    if (figure->Label("gpu").starts_with("GPU-")) identity = {{"gpu", figure->Label("gpu")}};
    Figure& device = devices.try_emplace(identity, Figure{figure->metric}).first->second;
    device.series.insert(device.series.end(), figure->series.begin(), figure->series.end());
  }
  GpuPool pool;
  std::vector<Timeline> unidentified;
  for (const auto& [identity, device] : devices) {
    ASSIGN_OR_RETURN(FigureData data, ReadFigure(history, device, period.from, period.to));
    if (identity.contains("gpu")) {
      pool.Add(data.timeline);
    } else {
      unidentified.push_back(std::move(data.timeline));
    }
  }
  // An import that names no GPU may be of the same ones, so it counts only where none is named.
  const Timeline identified = pool.Means();
  for (Timeline& timeline : unidentified) {
    std::erase_if(timeline,
                  [&](const Span& span) { return SpanAt(identified, span.from) != nullptr; });
    pool.Add(timeline);
  }
  return pool;
}

absl::StatusOr<std::vector<WorkloadRow>> GatherWorkloads(const HistoryReader& history,
                                                         const ReportRequest& request,
                                                         const std::vector<Millis>& steps,
                                                         const std::vector<Millis>& parts) {
  RETURN_IF_ERROR(CheckReportKeys(
      request.selector,
      {"source", "namespace", "deployment", "statefulset", "pod", "node", "gpu", "model"}));
  const Metric& metric = **FindMetric("gpu_duty_cycle");
  ASSIGN_OR_RETURN(const std::vector<Figure> figures,
                   SelectFigures(history, {&metric}, request.selector));
  std::map<std::pair<std::string, std::string>, std::vector<const Figure*>> workloads;
  for (const Figure& figure : figures) {
    workloads[{figure.Label("namespace"), figure.Label("workload")}].push_back(&figure);
  }

  const Period& period = request.period;
  const WeekGrid week(period);
  std::vector<WorkloadRow> rows;
  for (const auto& [names, gpus] : workloads) {
    ASSIGN_OR_RETURN(const GpuPool pool, PoolOf(history, gpus, period));
    const Timeline means = pool.Means();
    if (means.empty()) continue;
    rows.push_back({names.first, names.second, metric.Round(100 * pool.busy_ms() / pool.held_ms()),
                    Summarise(means, week, metric), InHours(pool.held_ms()),
                    InHours(std::max(0.0, pool.held_ms() - pool.busy_ms())),
                    CoverageOf(means, period),
                    steps.empty() ? Values() : MeansOver(means, steps, metric),
                    MeansOver(means, parts, metric), PeaksOver(means, parts, metric)});
  }
  if (rows.empty()) RETURN_IF_ERROR(CheckIsGap(history, figures, period.from, period.to, period));
  return rows;
}

std::string WorkloadsJson(const std::vector<WorkloadRow>& rows, const std::vector<Millis>& steps,
                          const Period& period, const std::string& note) {
  nlohmann::json report = ReportJson(period, {note});
  for (const WorkloadRow& row : rows) {
    report["rows"].push_back({{"namespace", row.namespace_name},
                              {"workload", row.workload},
                              {"mean", NumberJson(row.mean)},
                              {"peak", NumberJson(row.summary.peak)},
                              {"peak_at", period.Exact(row.summary.peak_at)},
                              {"gpu_hours", NumberJson(row.gpu_hours)},
                              {"idle_gpu_hours", NumberJson(row.idle_gpu_hours)},
                              {"coverage", NumberJson(row.coverage)}});
    if (period.step) report["rows"].back()["series"] = SeriesJson(row.series, steps, period);
  }
  return DumpJson(report) + "\n";
}

std::vector<TextRow> WorkloadSteps(const std::vector<WorkloadRow>& rows,
                                   const std::vector<Millis>& steps, const Period& period) {
  std::vector<TextRow> lines = {{"namespace", "workload", "time", "value"}};
  for (const WorkloadRow& row : rows) {
    for (size_t i = 0; i < row.series.size(); ++i) {
      lines.push_back(
          {row.namespace_name, row.workload, period.Exact(steps[i]), NumberCell(row.series[i])});
    }
  }
  return lines;
}

std::vector<TextRow> WorkloadsCsv(const std::vector<WorkloadRow>& rows, const Period& period) {
  std::vector<TextRow> lines = {{"namespace", "workload", "mean", "peak", "peak_at", "gpu_hours",
                                 "idle_gpu_hours", "coverage"}};
  for (const WorkloadRow& row : rows) {
    lines.push_back({row.namespace_name, row.workload, NumberCell(row.mean),
                     NumberCell(row.summary.peak), period.Exact(row.summary.peak_at),
                     NumberCell(row.gpu_hours), NumberCell(row.idle_gpu_hours),
                     NumberCell(row.coverage)});
  }
  return lines;
}

Document WorkloadsDocument(const std::vector<WorkloadRow>& rows, const std::vector<Millis>& parts,
                           const Period& period, bool for_page) {
  ReportTable table{"Percent of the time that each workload's GPUs were busy",
                    {{"NAMESPACE", "WORKLOAD", "MEAN", "PEAK", "PEAK AT", "GPU-HOURS",
                      "IDLE GPU-HOURS", "DATA", "TREND"}}};
  Document document{.title = "GPU usage", .subtitle = period.Describe()};
  for (const WorkloadRow& row : rows) {
    table.rows.push_back(
        {row.namespace_name, row.workload, NumberCell(row.mean), NumberCell(row.summary.peak),
         period.Brief(row.summary.peak_at), fmt::format("{:.1f}", row.gpu_hours),
         fmt::format("{:.1f}", row.idle_gpu_hours), CoverageCell(row.coverage, /*has_data=*/true),
         Sparkline(row.means, 100)});
    document.charts.push_back({.title = row.namespace_name + " / " + row.workload,
                               .caption = "The mean duty cycle of its GPUs.",
                               .edges = parts,
                               .values = row.means,
                               .values_name = "mean",
                               .behind = row.peaks,
                               .behind_name = "peak",
                               .is_percentage = true,
                               .heat_map = row.summary.by_hour_of_week});
  }
  for (TextRow& cells : table.rows) cells.resize(cells.size() - (for_page ? 1 : 0));
  document.tables = {table};
  return document;
}

}  // namespace

absl::StatusOr<std::string> GpusReport(const HistoryReader& history, const ReportRequest& request) {
  const Period& period = request.period;
  const bool for_page = request.format == ReportFormat::kHtml;
  std::vector<Millis> steps;
  if (period.step) {
    ASSIGN_OR_RETURN(steps, period.Steps(*period.step));
  }
  const std::vector<Millis> parts = period.Parts(for_page ? 360 : 30);
  ASSIGN_OR_RETURN(const std::vector<WorkloadRow> rows,
                   GatherWorkloads(history, request, steps, parts));
  const std::string note =
      "Idle GPU-hours are the hours for which a GPU was held, times the part of them that it was "
      "not busy. Time with no data counts for nothing.";
  if (request.format == ReportFormat::kJson) return WorkloadsJson(rows, steps, period, note);
  if (request.format == ReportFormat::kCsv) {
    return RenderCsv(period.step ? WorkloadSteps(rows, steps, period) : WorkloadsCsv(rows, period));
  }
  Document document = WorkloadsDocument(rows, parts, period, for_page);
  if (period.step) {
    document.tables.push_back({"The mean in each step", WorkloadSteps(rows, steps, period)});
  }
  document.notes = {note};
  return for_page ? RenderPage(document, period) : RenderText(document);
}

}  // namespace usage_adapter
