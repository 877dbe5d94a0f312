#include <set>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "report/queue_rows.h"

namespace usage_adapter {
namespace {

constexpr size_t kMostExcesses = 10;

std::set<std::string> SourcesOf(const QueueReport& report) {
  std::set<std::string> sources;
  for (const QueueReportRow& row : report.rows) sources.insert(row.figure.Label("source"));
  return sources;
}

class QueueTables {
 public:
  explicit QueueTables(const QueueReport& report) : report_(report), labels_(report.LabelNames()) {
    if (SourcesOf(report).size() == 1) std::erase(labels_, "source");
  }

  ReportTable SummaryOf(const Metric& metric, bool sparklines) const {
    const Period& period = report_.period;
    const bool borrows = metric.unit == Unit::kPercentOfShare;
    ReportTable table{fmt::format("{}: {}", metric.name, metric.description),
                      {period.is_instant ? Header({"VALUE"})
                                         : Header({"MEAN", "PEAK", "PEAK AT", "BUSY HOUR",
                                                   "QUIET HOUR", "BUSY DAY", "QUIET DAY"})}};
    const auto add_rest = [&](TextRow& cells, const std::string& over, const std::string& data,
                              const std::string& trend) {
      if (period.is_instant) return;
      if (borrows) cells.push_back(over);
      cells.push_back(data);
      if (sparklines) cells.push_back(trend);
    };
    add_rest(table.rows[0], "HOURS >100", "DATA", "TREND");
    for (const QueueReportRow& row : report_.rows) {
      if (row.figure.metric != &metric) continue;
      const auto& summary = row.summary;
      table.rows.push_back(
          period.is_instant
              ? Cells(row, {Marked(row, row.value)})
              : Cells(row, {Marked(row, summary.mean), Marked(row, summary.peak),
                            summary.peak ? period.Brief(summary.peak_at) : "",
                            HourName(summary.by_hour.busiest), HourName(summary.by_hour.quietest),
                            WeekdayName(summary.by_weekday.busiest).substr(0, 3),
                            WeekdayName(summary.by_weekday.quietest).substr(0, 3)}));
      add_rest(table.rows.back(), summary.mean ? fmt::format("{:.1f}", summary.hours_over_100) : "",
               CoverageCell(row.coverage, summary.mean.has_value()),
               Sparkline(row.means, metric.IsPercentage() ? 100 : 0));
    }
    return table;
  }

  ReportTable Excesses() const {
    ReportTable table{
        fmt::format("Above 100%: the longest stretches of each, up to {} (JSON has them all)",
                    kMostExcesses),
        {Header({"FROM", "TO", "PEAK"})}};
    for (const QueueReportRow& row : report_.rows) {
      auto excesses = row.summary.over_100;
      std::ranges::stable_sort(excesses, {},
                               [](const auto& excess) { return excess.from - excess.to; });
      excesses.resize(std::min(excesses.size(), kMostExcesses));
      std::ranges::sort(excesses, {}, &Summary::Excess::from);
      for (const auto& [from, to, peak] : excesses) {
        table.rows.push_back(
            Cells(row, {report_.period.Brief(from), report_.period.Brief(to), Marked(row, peak)}));
      }
    }
    return table;
  }

  ReportTable Steps() const {
    ReportTable table{"The mean in each step", {Header({"METRIC", "FROM", "MEAN"})}};
    for (const QueueReportRow& row : report_.rows) {
      for (size_t i = 0; i < row.series.size(); ++i) {
        table.rows.push_back(
            Cells(row, {std::string(row.figure.metric->name),
                        report_.period.Brief(report_.steps[i]), Marked(row, row.series[i])}));
      }
    }
    return table;
  }

  // One for each queue, of the first metric that it has.
  std::vector<Chart> Charts() const {
    std::vector<Chart> charts;
    std::set<ItemLabels> drawn;
    for (const QueueReportRow& row : report_.rows) {
      if (row.means.empty() || !drawn.insert(row.figure.labels).second) continue;
      const Metric& metric = *row.figure.metric;
      TextRow names = Cells(row, {});
      std::erase_if(
          names, [](const std::string& name) { return name.empty() || name == kDefaultPartition; });
      charts.push_back(
          {.title = Join(names, " / ") + (row.estimated ? " (estimated)" : ""),
           .caption = std::string(metric.description),
           .edges = report_.parts,
           .values = row.means,
           .values_name = "mean",
           .behind = row.peaks,
           .behind_name = "peak",
           .is_percentage = metric.IsPercentage(),
           .guarantee = metric.unit == Unit::kPercentOfShare ? std::optional(100.0) : std::nullopt,
           .heat_map = row.summary.by_hour_of_week});
    }
    return charts;
  }

 private:
  static std::string Marked(const QueueReportRow& row, std::optional<double> value) {
    return (row.estimated && value ? "~" : "") + NumberCell(value);
  }

  static std::string HourName(std::optional<size_t> hour) {
    return hour ? fmt::format("{:02}:00", *hour) : "";
  }

  TextRow Header(const TextRow& more) const {
    TextRow header;
    for (const std::string& label : labels_) header.push_back(absl::AsciiStrToUpper(label));
    header.insert(header.end(), more.begin(), more.end());
    return header;
  }

  TextRow Cells(const QueueReportRow& row, const TextRow& more) const {
    TextRow cells;
    for (const std::string& label : labels_) cells.push_back(row.figure.Label(label));
    cells.insert(cells.end(), more.begin(), more.end());
    return cells;
  }

  const QueueReport& report_;
  std::vector<std::string> labels_;
};

}  // namespace

Document QueueDocument(const QueueReport& report, bool for_page) {
  const Period& period = report.period;
  Document document{
      .title = "Queue usage",
      .subtitle = period.is_instant ? "at " + period.Exact(period.to) : period.Describe(),
      .notes = report.notes};
  if (const std::set<std::string> sources = SourcesOf(report);
      sources.size() == 1 && !sources.contains("")) {
    document.subtitle += ", source " + *sources.begin();
  }
  const QueueTables tables(report);
  const Metric* last = nullptr;
  for (const QueueReportRow& row : report.rows) {
    if (row.figure.metric != last) {
      document.tables.push_back(tables.SummaryOf(*row.figure.metric, !for_page));
    }
    last = row.figure.metric;
  }
  for (ReportTable details : {tables.Excesses(), tables.Steps()}) {
    if (details.rows.size() > 1) document.tables.push_back(std::move(details));
  }
  if (for_page) document.charts = tables.Charts();
  if (std::ranges::any_of(report.rows, &QueueReportRow::estimated)) {
    document.notes.emplace_back("~ marks a row that holds estimates.");
  }
  return document;
}

}  // namespace usage_adapter
