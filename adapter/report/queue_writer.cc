#include "report/queue_writer.h"

#include <array>
#include <set>

#include <nlohmann/json.hpp>

namespace usage_adapter {
namespace {

constexpr size_t kMostExcesses = 10;

std::string WeekdayName(std::optional<size_t> day) {
  constexpr std::array kNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                 "Friday", "Saturday", "Sunday"};
  return day ? kNames.at(*day) : "";
}

std::string HourName(std::optional<size_t> hour) {
  return hour ? fmt::format("{:02}:00", *hour) : "";
}

std::optional<double> AsNumber(std::optional<size_t> hour) {
  return hour ? std::optional(static_cast<double>(*hour)) : std::nullopt;
}

std::optional<double> HoursOver100(const Summary& summary) {
  return summary.mean ? std::optional(summary.hours_over_100) : std::nullopt;
}

std::string Marked(const QueueReportRow& row, std::optional<double> value) {
  return (row.estimated && value ? "~" : "") + NumberCell(value);
}

nlohmann::json WeekdayJson(std::optional<size_t> day) {
  return day ? nlohmann::json(WeekdayName(day)) : nlohmann::json();
}

nlohmann::json ValuesJson(const Values& values) {
  nlohmann::json list = nlohmann::json::array();
  for (const std::optional<double>& value : values) list.push_back(NumberJson(value));
  return list;
}

// A queue that hovers about its guarantee has thousands of these, and as a tree of values they
// would take most of the report's time. Nothing in them needs escaping.
std::string ExcessesJson(const Summary& summary, const Period& period) {
  std::string text = R"(,"over_100":[)";
  for (const auto& [from, to, peak] : summary.over_100) {
    period.AppendExact(from, text += text.back() == '[' ? R"({"from":")" : R"(,{"from":")");
    period.AppendExact(to, text += R"(","to":")");
    text.append(R"(","peak":)").append(std::to_string(static_cast<int64_t>(peak))) += '}';
  }
  return text += ']';
}

TextRow CellsOf(const Figure& figure, const TextRow& labels) {
  TextRow cells;
  for (const std::string& label : labels) cells.push_back(figure.Label(label));
  return cells;
}

}  // namespace

QueueWriter::QueueWriter(const ReportRequest& request, const std::vector<Figure>& figures,
                         std::vector<Millis> steps, bool has_preemptions, std::ostream& out)
    : ReportWriter(request, "Queue usage",
                   request.period.is_instant ? "value" : "mean, leaves before parents", out),
      steps_(std::move(steps)),
      parts_(period().Parts(for_page() ? kChartParts : kTrendParts)),
      has_preemptions_(has_preemptions) {
  for (const char* name :
       {"queue", "cohort", "partition", "resource", "user", "project", "source"}) {
    std::set<std::string_view> values;
    for (const Figure& figure : figures) values.insert(LabelIn(figure.labels, name));
    if (values.size() == 1 && values.contains("")) continue;
    labels_.emplace_back(name);
    if (values.size() == 1 && labels_.back() == "source") {
      output().document().subtitle += fmt::format(", source {}", *values.begin());
    } else if (!for_page() || labels_.back() != "partition" ||
               values != std::set<std::string_view>{kDefaultPartition}) {
      shown_.emplace_back(name);
    }
  }
  const bool is_series = period().is_instant || period().step;
  output().SetCsvHeader(Joined(
      labels_, is_series ? TextRow{"metric", "time", "value", "estimated"}
                         : TextRow{"metric", "mean", "peak", "peak_at", "peak_hour", "quiet_hour",
                                   "peak_weekday", "quiet_weekday", "hours_over_100", "coverage",
                                   "estimated", "preempted_containers", "preempted_workloads"}));
  excesses_ = &details_.emplace_back(ReportTable::Layout{
      fmt::format("Above 100%: the longest stretches of each, up to {} (JSON has them all)",
                  kMostExcesses),
      InCapitals(shown_),
      {"FROM", "TO", "PEAK"},
      {"PEAK"}});
  step_means_ = &details_.emplace_back(ReportTable::Layout{
      "The mean in each step", InCapitals(shown_), {"METRIC", "FROM", "MEAN"}, {"FROM", "MEAN"}});
}

void QueueWriter::WriteCsv(const QueueReportRow& row) {
  const TextRow names =
      Joined(CellsOf(*row.figure, labels_), {std::string(row.figure->metric->name)});
  const std::string estimated = row.estimated ? "true" : "false";
  for (size_t i = 0; i < row.series.size(); ++i)
    output().CsvRow(
        Joined(names, {period().Exact(steps_[i]), NumberCell(row.series[i]), estimated}));
  if (period().is_instant)
    output().CsvRow(Joined(names, {period().Exact(period().to), NumberCell(row.value), estimated}));
  if (period().is_instant || period().step) return;
  const Summary& summary = row.summary;
  output().CsvRow(Joined(
      names,
      {NumberCell(summary.mean), NumberCell(summary.peak),
       summary.peak ? period().Exact(summary.peak_at) : "",
       NumberCell(AsNumber(summary.by_hour.busiest)),
       NumberCell(AsNumber(summary.by_hour.quietest)), WeekdayName(summary.by_weekday.busiest),
       WeekdayName(summary.by_weekday.quietest), NumberCell(HoursOver100(summary)),
       NumberCell(CoverageOf(summary.covered, period())), estimated,
       NumberCell(row.preempted_containers), NumberCell(row.preempted_workloads)}));
}

void QueueWriter::WriteJson(const QueueReportRow& row) {
  nlohmann::json object = {{"queue", nullptr},
                           {"partition", nullptr},
                           {"metric", row.figure->metric->name},
                           {"estimated", row.estimated}};
  object.update(row.figure->labels);
  if (period().is_instant) {
    object["value"] = NumberJson(row.value);
    return output().JsonRow(object);
  }
  const Summary& summary = row.summary;
  object.update({{"mean", NumberJson(summary.mean)},
                 {"peak", NumberJson(summary.peak)},
                 {"peak_at", summary.peak ? nlohmann::json(period().Exact(summary.peak_at))
                                          : nlohmann::json()},
                 {"peak_hour", NumberJson(AsNumber(summary.by_hour.busiest))},
                 {"quiet_hour", NumberJson(AsNumber(summary.by_hour.quietest))},
                 {"peak_weekday", WeekdayJson(summary.by_weekday.busiest)},
                 {"quiet_weekday", WeekdayJson(summary.by_weekday.quietest)},
                 {"by_hour", ValuesJson(summary.by_hour.means)},
                 {"by_weekday", ValuesJson(summary.by_weekday.means)},
                 {"hours_over_100", NumberJson(HoursOver100(summary))},
                 {"preempted_containers", NumberJson(row.preempted_containers)},
                 {"preempted_workloads", NumberJson(row.preempted_workloads)},
                 {"coverage", NumberJson(CoverageOf(summary.covered, period()))}});
  if (period().step) object["series"] = SeriesJson(row.series, steps_, period());
  output().JsonRow(object, ExcessesJson(summary, period()));
}

ReportTable::Layout QueueWriter::LayoutOf(const Metric& metric) const {
  ReportTable::Layout layout{fmt::format("{}: {}", metric.name, metric.description),
                             InCapitals(shown_),
                             {"VALUE"},
                             {"MEAN", "PEAK", "HOURS >100", "PREEMPTED"}};
  if (period().is_instant) return layout;
  layout.figures = {"MEAN", "PEAK", "PEAK AT", "BUSY HOUR", "QUIET HOUR", "BUSY DAY", "QUIET DAY"};
  if (metric.unit == Unit::kPercentOfShare) layout.figures.emplace_back("HOURS >100");
  if (has_preemptions_) layout.figures.emplace_back("PREEMPTED");
  layout.figures = Joined(layout.figures, {"DATA"}, Trend("TREND"));
  return layout;
}

TextRow QueueWriter::Names(const QueueReportRow& row) const {
  TextRow names = CellsOf(*row.figure, shown_);
  // A page has the names in one column, and a cohort may be named as a queue is.
  if (for_page() && row.figure->labels.contains("cohort"))
    std::ranges::find(names, row.figure->Label("cohort"))->insert(0, "cohort ");
  return names;
}

void QueueWriter::AddSummary(const QueueReportRow& row) {
  const Metric& metric = *row.figure->metric;
  if (std::exchange(metric_, &metric) != &metric) summary_ = &output().AddTable(LayoutOf(metric));
  has_estimates_ = has_estimates_ || row.estimated;
  if (period().is_instant) return summary_->Add(Joined(Names(row), {Marked(row, row.value)}));
  const Summary& summary = row.summary;
  TextRow cells =
      Joined(Names(row), {Marked(row, summary.mean), Marked(row, summary.peak),
                          summary.peak ? period().Brief(summary.peak_at) : "",
                          HourName(summary.by_hour.busiest), HourName(summary.by_hour.quietest),
                          WeekdayName(summary.by_weekday.busiest).substr(0, 3),
                          WeekdayName(summary.by_weekday.quietest).substr(0, 3)});
  if (metric.unit == Unit::kPercentOfShare)
    cells.push_back(summary.mean ? HoursCell(summary.hours_over_100) : "");
  if (has_preemptions_)
    cells.push_back(
        NumberCell(row.preempted_containers ? row.preempted_containers : row.preempted_workloads));
  summary_->Add(
      Joined(cells, {CoverageCell(CoverageOf(summary.covered, period()), summary.mean.has_value())},
             Trend(Sparkline(row.means, metric.IsPercentage() ? 100 : 0))));
}

void QueueWriter::AddDetails(const QueueReportRow& row) {
  std::vector<Summary::Excess> longest(std::min(row.summary.over_100.size(), kMostExcesses));
  const auto order = [](const Summary::Excess& excess) {
    return std::pair(excess.from - excess.to, excess.from);
  };
  std::ranges::partial_sort_copy(row.summary.over_100, longest, {}, order, order);
  std::ranges::sort(longest, {}, &Summary::Excess::from);
  for (const auto& [from, to, peak] : longest)
    excesses_->Add(
        Joined(Names(row), {period().Brief(from), period().Brief(to), Marked(row, peak)}));
  for (size_t i = 0; i < row.series.size(); ++i)
    step_means_->Add(Joined(Names(row), {std::string(row.figure->metric->name),
                                         period().Brief(steps_[i]), Marked(row, row.series[i])}));
}

void QueueWriter::AddCharts(const QueueReportRow& row, std::vector<Chart>& charts) {
  const Metric& metric = *row.figure->metric;
  charts.push_back(
      {.title = NameOfRow(Names(row)) + (row.estimated ? " (estimated)" : ""),
       .caption = std::string(metric.description),
       .scale = std::string(metric.name),
       .edges = parts_,
       .bars = {row.means, "mean"},
       .behind = {row.peaks, "peak"},
       .marks = {row.preemptions, "preemptions"},
       .is_percentage = metric.IsPercentage(),
       .guarantee = metric.unit == Unit::kPercentOfShare ? std::optional(100.0) : std::nullopt,
       .heat_map = row.summary.by_hour_of_week});
}

void QueueWriter::Conclude() {
  std::list<ReportTable>& tables = output().document().tables;
  tables.splice(tables.end(), details_);
  if (has_estimates_) output().Note("~ marks a row that holds estimates.");
}

}  // namespace usage_adapter
