#include "report/queue_rows.h"

#include <array>

namespace usage_adapter {
namespace {

constexpr const char* kEstimateNote =
    "Estimates come from applications' totals or from Ambari's means. They flatten peaks, and are "
    "used only where nothing was measured.";

absl::StatusOr<std::vector<const Metric*>> MetricsOf(const ReportRequest& request) {
  for (const Metric* metric : request.metrics) {
    if (!metric->HasSeries() && metric->unit != Unit::kTotal) continue;
    return BadRequest("{} is in `report {}`", metric->name,
                      metric->HasSeries() ? "gpus" : "preemptions");
  }
  if (!request.metrics.empty()) return request.metrics;
  return std::vector{*FindMetric("queue_usage_of_guarantee"), *FindMetric("queue_usage"),
                     *FindMetric("queue_usage_of_partition")};
}

void Analyse(const Timeline& timeline, const QueueReport& report, const WeekGrid& week,
             ReportFormat format, QueueReportRow& row) {
  const Metric& metric = *row.figure.metric;
  if (report.period.is_instant) {
    if (!timeline.empty()) row.value = metric.Round(timeline.front().value);
    return;
  }
  row.summary = Summarise(timeline, week, metric);
  row.coverage = CoverageOf(timeline, report.period);
  if (!report.steps.empty()) row.series = MeansOver(timeline, report.steps, metric);
  if (format == ReportFormat::kTable || format == ReportFormat::kHtml) {
    row.means = MeansOver(timeline, report.parts, metric);
  }
  if (format == ReportFormat::kHtml) row.peaks = PeaksOver(timeline, report.parts, metric);
}

}  // namespace

absl::StatusOr<QueueReport> QueueReport::Make(const HistoryReader& history,
                                              const ReportRequest& request) {
  RETURN_IF_ERROR(CheckReportKeys(request.selector,
                                  {"source", "queue", "partition", "resource", "user", "project"}));
  ASSIGN_OR_RETURN(const std::vector<const Metric*> metrics, MetricsOf(request));
  ASSIGN_OR_RETURN(const std::vector<Figure> figures,
                   SelectFigures(history, metrics, request.selector));
  const Period& period = request.period;
  QueueReport report{.period = period,
                     .parts = period.Parts(request.format == ReportFormat::kHtml ? 360 : 30)};
  if (period.step) {
    ASSIGN_OR_RETURN(report.steps, period.Steps(*period.step));
  }
  const Millis from = period.is_instant ? period.to : period.from;
  const Millis to = period.is_instant ? period.to + 1 : period.to;
  const WeekGrid week(period);
  for (const Figure& figure : figures) {
    ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, figure, from, to));
    Analyse(data.timeline, report, week, request.format,
            report.rows.emplace_back(QueueReportRow{figure, data.estimated}));
  }

  const auto is_unknown = [](const QueueReportRow& row) { return !row.value && !row.summary.mean; };
  if (std::ranges::all_of(report.rows, is_unknown)) {
    RETURN_IF_ERROR(CheckIsGap(history, figures, from, to, period));
    report.notes.emplace_back("The history has a gap there, so the values are unknown.");
  } else if (!period.is_instant) {
    std::erase_if(report.rows, is_unknown);
    report.notes.emplace_back(
        "Means are weighted by time. Time with no data is unknown, and counts for nothing.");
  }
  if (std::ranges::any_of(report.rows, &QueueReportRow::estimated)) {
    report.notes.emplace_back(kEstimateNote);
  }
  return report;
}

std::vector<std::string> QueueReport::LabelNames() const {
  std::vector<std::string> names = {"queue", "partition", "resource", "user", "project", "source"};
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::none_of(
        rows, [&](const QueueReportRow& row) { return row.figure.labels.contains(name); });
  });
  return names;
}

std::string WeekdayName(std::optional<size_t> day) {
  constexpr std::array kNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                 "Friday", "Saturday", "Sunday"};
  return day ? kNames.at(*day) : "";
}

}  // namespace usage_adapter
