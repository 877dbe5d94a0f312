#include <nlohmann/json.hpp>

#include "base/json.h"
#include "report/document.h"
#include "report/queue_rows.h"
#include "report/reports.h"

namespace usage_adapter {
namespace {

std::optional<double> AsNumber(std::optional<size_t> hour) {
  return hour ? std::optional(static_cast<double>(*hour)) : std::nullopt;
}

nlohmann::json WeekdayJson(std::optional<size_t> day) {
  return day ? nlohmann::json(WeekdayName(day)) : nlohmann::json();
}

nlohmann::json ValuesJson(const Values& values) {
  nlohmann::json list = nlohmann::json::array();
  for (const std::optional<double>& value : values) list.push_back(NumberJson(value));
  return list;
}

nlohmann::json QueueRowJson(const QueueReportRow& row, const QueueReport& report) {
  const Period& period = report.period;
  nlohmann::json object = {{"queue", nullptr},
                           {"partition", nullptr},
                           {"metric", row.figure.metric->name},
                           {"estimated", row.estimated}};
  object.update(row.figure.labels);
  if (period.is_instant) {
    object["value"] = NumberJson(row.value);
    return object;
  }
  const Summary& summary = row.summary;
  object.update(
      {{"mean", NumberJson(summary.mean)},
       {"peak", NumberJson(summary.peak)},
       {"peak_at", summary.peak ? nlohmann::json(period.Exact(summary.peak_at)) : nlohmann::json()},
       {"peak_hour", NumberJson(AsNumber(summary.by_hour.busiest))},
       {"quiet_hour", NumberJson(AsNumber(summary.by_hour.quietest))},
       {"peak_weekday", WeekdayJson(summary.by_weekday.busiest)},
       {"quiet_weekday", WeekdayJson(summary.by_weekday.quietest)},
       {"by_hour", ValuesJson(summary.by_hour.means)},
       {"by_weekday", ValuesJson(summary.by_weekday.means)},
       {"hours_over_100", summary.mean ? NumberJson(summary.hours_over_100) : nlohmann::json()},
       {"coverage", NumberJson(row.coverage)}});
  if (period.step) object["series"] = SeriesJson(row.series, report.steps, period);
  return object;
}

// A queue that hovers about its guarantee has thousands of these, and as a tree of values they
// would take most of the report's time. Nothing in them needs escaping.
void AppendExcesses(const Summary& summary, const Period& period, std::string& text) {
  text += R"(,"over_100":[)";
  for (const auto& [from, to, peak] : summary.over_100) {
    text.append(text.back() == '[' ? "" : ",").append(R"({"from":")").append(period.Exact(from));
    text.append(R"(","to":")").append(period.Exact(to));
    text.append(R"(","peak":)").append(std::to_string(static_cast<int64_t>(peak))).append("}");
  }
  text += ']';
}

std::string QueuesJson(const QueueReport& report) {
  const auto unclosed = [](const nlohmann::json& object) {
    std::string text = DumpJson(object);
    text.pop_back();
    return text;
  };
  nlohmann::json head = ReportJson(report.period, report.notes);
  head.erase("rows");
  std::string text = unclosed(head) + R"(,"rows":[)";
  for (const QueueReportRow& row : report.rows) {
    text.append(text.back() == '[' ? "" : ",").append(unclosed(QueueRowJson(row, report)));
    if (!report.period.is_instant) AppendExcesses(row.summary, report.period, text);
    text += '}';
  }
  return std::move(text) + "]}\n";
}

std::vector<TextRow> QueueCsv(const QueueReport& report) {
  const Period& period = report.period;
  const std::vector<std::string> labels = report.LabelNames();
  std::vector<TextRow> lines;
  const auto add = [&](TextRow cells, const std::string& metric, const TextRow& figures,
                       const std::string& estimated) {
    cells.push_back(metric);
    cells.insert(cells.end(), figures.begin(), figures.end());
    cells.push_back(estimated);
    lines.push_back(std::move(cells));
  };
  add(labels, "metric",
      period.is_instant || period.step
          ? TextRow{"time", "value"}
          : TextRow{"mean", "peak", "peak_at", "peak_hour", "quiet_hour", "peak_weekday",
                    "quiet_weekday", "hours_over_100", "coverage"},
      "estimated");
  for (const QueueReportRow& row : report.rows) {
    TextRow names;
    for (const std::string& label : labels) names.push_back(row.figure.Label(label));
    const auto add_figures = [&](const TextRow& figures) {
      add(names, std::string(row.figure.metric->name), figures, row.estimated ? "true" : "false");
    };
    const Summary& summary = row.summary;
    for (size_t i = 0; i < row.series.size(); ++i) {
      add_figures({period.Exact(report.steps[i]), NumberCell(row.series[i])});
    }
    if (period.is_instant) add_figures({period.Exact(period.to), NumberCell(row.value)});
    if (period.is_instant || period.step) continue;
    add_figures({NumberCell(summary.mean), NumberCell(summary.peak),
                 summary.peak ? period.Exact(summary.peak_at) : "",
                 NumberCell(AsNumber(summary.by_hour.busiest)),
                 NumberCell(AsNumber(summary.by_hour.quietest)),
                 WeekdayName(summary.by_weekday.busiest), WeekdayName(summary.by_weekday.quietest),
                 summary.mean ? NumberCell(summary.hours_over_100) : "", NumberCell(row.coverage)});
  }
  return lines;
}

}  // namespace

absl::StatusOr<std::string> QueuesReport(const HistoryReader& history,
                                         const ReportRequest& request) {
  ASSIGN_OR_RETURN(const QueueReport report, QueueReport::Make(history, request));
  if (request.format == ReportFormat::kTable) {
    return RenderText(QueueDocument(report, /*for_page=*/false));
  }
  if (request.format == ReportFormat::kHtml) {
    return RenderPage(QueueDocument(report, /*for_page=*/true), report.period);
  }
  if (request.format == ReportFormat::kCsv) return RenderCsv(QueueCsv(report));
  return QueuesJson(report);
}

}  // namespace usage_adapter
