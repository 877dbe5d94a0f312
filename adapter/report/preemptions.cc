#include <array>
#include <map>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "report/document.h"
#include "report/reports.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// Each follows "queue_preempted_" in a metric's name.
constexpr std::array<const char*, 4> kAmounts = {"containers", "am_containers", "mb", "vcores"};

struct PreemptionRow {
  // For each step, or else for the whole period.
  TextRow Cells(std::optional<size_t> step) const {
    TextRow cells;
    for (size_t k = 0; k < kAmounts.size(); ++k) cells.push_back(NumberCell(Amount(k, step)));
    return cells;
  }

  std::optional<double> Amount(size_t k, std::optional<size_t> step) const {
    if (step) return steps.at(k).empty() ? std::nullopt : steps.at(k)[*step];
    std::optional<double> total;
    for (const std::optional<double>& rise : steps.at(k)) {
      if (rise) total = total.value_or(0) + *rise;
    }
    return total;
  }

  std::array<Values, kAmounts.size()> steps{};
  double coverage = 0;
  bool estimated = false;
};

// By queue and source.
using PreemptionRows = std::map<std::pair<std::string, std::string>, PreemptionRow>;

Values RisesOver(const Timeline& timeline, const std::vector<Millis>& edges) {
  Values rises(edges.size() - 1);
  ForEachPiece(timeline, edges, [&](size_t i, const Span& span, Millis /*length*/) {
    rises[i] = rises[i].value_or(0) + (span.from >= edges[i] ? span.value : 0);
  });
  return rises;
}

absl::StatusOr<PreemptionRows> GatherPreemptions(const HistoryReader& history,
                                                 const ReportRequest& request,
                                                 const std::vector<Millis>& edges) {
  RETURN_IF_ERROR(CheckReportKeys(request.selector, {"source", "queue"}));
  std::vector<const Metric*> metrics(kAmounts.size());
  std::ranges::transform(kAmounts, metrics.begin(), [](const std::string& amount) {
    return *FindMetric("queue_preempted_" + amount);
  });
  ASSIGN_OR_RETURN(const std::vector<Figure> figures,
                   SelectFigures(history, metrics, request.selector));
  const Period& period = request.period;
  PreemptionRows rows;
  for (const Figure& figure : figures) {
    ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, figure, period.from, period.to));
    if (data.timeline.empty()) continue;
    PreemptionRow& row = rows[{figure.Label("queue"), figure.Label("source")}];
    const auto amount = std::ranges::find(metrics, figure.metric) - metrics.begin();
    row.steps.at(static_cast<size_t>(amount)) = RisesOver(data.timeline, edges);
    row.coverage = std::max(row.coverage, CoverageOf(data.timeline, period));
    row.estimated = row.estimated || data.estimated;
  }
  if (!rows.empty()) return rows;
  RETURN_IF_ERROR(CheckIsGap(history, figures, period.from, period.to, period));
  for (const Figure& figure : figures) rows[{figure.Label("queue"), figure.Label("source")}];
  return rows;
}

TextRow Joined(TextRow before, const TextRow& middle, const TextRow& after = {}) {
  before.insert(before.end(), middle.begin(), middle.end());
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

std::string PreemptionsJson(const PreemptionRows& rows, const std::vector<Millis>& edges,
                            const Period& period, const std::vector<std::string>& notes) {
  const auto amounts = [](const PreemptionRow& row, std::optional<size_t> step,
                          nlohmann::json object) {
    for (size_t k = 0; k < kAmounts.size(); ++k) {
      object[kAmounts.at(k)] = NumberJson(row.Amount(k, step));
    }
    return object;
  };
  nlohmann::json report = ReportJson(period, notes);
  for (const auto& [names, row] : rows) {
    nlohmann::json object = amounts(row, {},
                                    {{"queue", names.first},
                                     {"coverage", NumberJson(row.coverage)},
                                     {"estimated", row.estimated}});
    if (!names.second.empty()) object["source"] = names.second;
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
      object["series"].push_back(amounts(row, i, {{"time", period.Exact(edges[i])}}));
    }
    report["rows"].push_back(std::move(object));
  }
  return DumpJson(report) + "\n";
}

std::string PreemptionsCsv(const PreemptionRows& rows, const std::vector<Millis>& edges,
                           const Period& period) {
  std::vector<TextRow> lines = {
      Joined({"queue", "source", "time"}, {kAmounts.begin(), kAmounts.end()}, {"estimated"})};
  for (const auto& [names, row] : rows) {
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
      lines.push_back(Joined({names.first, names.second, period.Exact(edges[i])}, row.Cells(i),
                             {row.estimated ? "true" : "false"}));
    }
  }
  return RenderCsv(lines);
}

Document PreemptionsDocument(const PreemptionRows& rows, const std::vector<Millis>& edges,
                             const Period& period, bool for_page) {
  const TextRow header = {"CONTAINERS", "AM CONTAINERS", "MB", "VCORES"};
  ReportTable totals{"In all", {Joined({"QUEUE", "SOURCE"}, header, {"DATA", "TREND"})}};
  ReportTable steps{"Steps with preemptions", {Joined({"QUEUE", "SOURCE", "FROM"}, header)}};
  Document document{.title = "Preemptions", .subtitle = period.Describe()};
  for (const auto& [names, row] : rows) {
    const std::string queue = names.first + (row.estimated ? " (estimated)" : "");
    const Values& containers = row.steps[0];
    totals.rows.push_back(Joined({queue, names.second}, row.Cells({}),
                                 {CoverageCell(row.coverage, !containers.empty()),
                                  containers.size() <= 60 ? Sparkline(containers) : ""}));
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
      const auto has_some = [](const std::string& cell) { return !cell.empty() && cell != "0"; };
      if (std::ranges::any_of(row.Cells(i), has_some)) {
        steps.rows.push_back(Joined({queue, names.second, period.Brief(edges[i])}, row.Cells(i)));
      }
    }
    if (LargestOf(containers) == 0) continue;
    document.charts.push_back({.title = queue,
                               .caption = "Containers preempted in each step.",
                               .edges = edges,
                               .values = containers,
                               .values_name = "containers"});
  }
  for (TextRow& cells : totals.rows) cells.resize(cells.size() - (for_page ? 1 : 0));
  document.tables = {totals};
  if (steps.rows.size() > 1) document.tables.push_back(steps);
  return document;
}

}  // namespace

absl::StatusOr<std::string> PreemptionsReport(const HistoryReader& history,
                                              const ReportRequest& request) {
  const Period& period = request.period;
  ASSIGN_OR_RETURN(const std::vector<Millis> edges,
                   period.Steps(period.step.value_or(absl::Hours(24))));
  ASSIGN_OR_RETURN(const PreemptionRows rows, GatherPreemptions(history, request, edges));
  std::vector<std::string> notes = {
      "A parent queue's figures include its children's, and containers include AMs. Preemptions "
      "during a gap are booked at the poll after it."};
  if (std::ranges::any_of(rows, [](const auto& row) { return row.second.estimated; })) {
    notes.emplace_back("Estimates book each application's preemptions at its finish.");
  }
  if (request.format == ReportFormat::kJson) return PreemptionsJson(rows, edges, period, notes);
  if (request.format == ReportFormat::kCsv) return PreemptionsCsv(rows, edges, period);
  Document document =
      PreemptionsDocument(rows, edges, period, request.format == ReportFormat::kHtml);
  document.notes = notes;
  return request.format == ReportFormat::kHtml ? RenderPage(document, period)
                                               : RenderText(document);
}

}  // namespace usage_adapter
