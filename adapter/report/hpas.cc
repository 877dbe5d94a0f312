#include <nlohmann/json.hpp>

#include "model/recorded.h"
#include "report/hpa_record.h"
#include "report/report_writer.h"
#include "report/series_filter.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

struct HpaRow {
  TextRow Names() const { return {record.namespace_name, record.name}; }
  std::optional<double> Known(double figure) const {
    return record.replicas.empty() ? std::nullopt : std::optional(figure);
  }

  std::optional<Millis> InKnownState(Millis time) const {
    return states.empty() ? std::nullopt : std::optional(time);
  }

  Millis TimeInTrouble() const {
    Millis time = 0;
    for (size_t i = 0; i < in_state.size(); ++i)
      time += IsTrouble(static_cast<HpaState>(i)) ? in_state.at(i) : 0;
    return time;
  }

  HpaRecord record{};
  Timeline states{};
  std::array<Millis, kHpaStateNames.size()> in_state{};
  std::vector<HpaSpell> spells{};
  HpaRecord::Scalings scalings{};
  double replica_hours = 0;
  double fewest = 0;
  double most = 0;
  Millis covered = 0;
};

HpaRow RowOf(HpaRecord record) {
  // An import may have only its replicas.
  if (record.metrics.empty()) record.metrics[""];
  HpaRow row{.states = record.WorstStates(),
             .spells = record.Spells(),
             .scalings = record.CountScalings()};
  for (const Span& span : row.states)
    row.in_state.at(static_cast<size_t>(span.value)) += span.length();
  double replica_time = 0;
  for (const Span& span : record.replicas)
    replica_time += span.value * static_cast<double>(span.length());
  row.replica_hours = InHours(replica_time);
  if (!record.replicas.empty()) {
    const auto [fewest, most] = std::ranges::minmax(record.replicas, {}, &Span::value);
    std::tie(row.fewest, row.most) = std::pair(fewest.value, most.value);
  }
  row.covered = std::max(LengthOf(record.replicas), LengthOf(row.states));
  row.record = std::move(record);
  return row;
}

std::optional<double> Hours(std::optional<Millis> time) {
  return time ? std::optional(InHours(static_cast<double>(*time))) : std::nullopt;
}

// Minutes of trouble must not read as none.
std::string LengthCell(std::optional<Millis> known) {
  if (!known) return "";
  const Millis time = *known;
  if (time == 0) return "0";
  if (time < kMinuteMs) return fmt::format("{}s", (time + 999) / 1000);
  return time < 90 * kMinuteMs ? fmt::format("{}m", (time + kMinuteMs / 2) / kMinuteMs)
                               : HoursCell(InHours(static_cast<double>(time))) + "h";
}

std::string FieldOf(std::string_view state) {
  std::string field = fmt::format("hours_{}", state);
  std::ranges::replace(field, '-', '_');
  return field;
}

// A count may have a target for all replicas together, so there only the wanted count says.
Values NeededFor(const std::string& name, const HpaRecord::OfMetric& metric,
                 const std::vector<Millis>& parts) {
  Values needed = MeansOver(metric.wanted, parts, kHpaWanted);
  if (!HpaRecord::UnitOf(name).IsPercentage()) return needed;
  const Values loads = MeansOver(metric.load, parts, kHpaLoad);
  const Values targets = MeansOver(metric.target, parts, kHpaTarget);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (loads[i] && targets[i] > 0) needed[i] = loads[i].value_or(0) / targets[i].value_or(1);
  }
  return needed;
}

class HpaWriter final : public ReportWriter<HpaRow> {
 public:
  HpaWriter(const ReportRequest& request, const std::vector<Millis>& steps, std::ostream& out)
      : ReportWriter(request, "HPAs", "time in trouble, and then replica-hours", out),
        steps_(steps) {
    TextRow fields;
    for (const auto& [name, value] : FiguresOf({})) fields.push_back(name);
    output().SetCsvHeader(period().step ? TextRow{"namespace", "hpa", "metric", "time", "replicas",
                                                  "ready", "wanted", "target", "measured", "load"}
                                        : Joined({"namespace", "hpa", "workload"}, fields));
  }

  void AddRow(HpaRow row) {
    const double rank = RankOf(row);
    Add(std::move(row), rank);
  }

 private:
  static double RankOf(const HpaRow& row) {
    return static_cast<double>(row.TimeInTrouble()) + row.replica_hours / (1 + row.replica_hours);
  }

  std::vector<std::pair<std::string, std::optional<double>>> FiguresOf(const HpaRow& row) const {
    std::vector<std::pair<std::string, std::optional<double>>> figures = {
        {"replica_hours", row.Known(row.replica_hours)},
        {"min_replicas", row.Known(row.fewest)},
        {"max_replicas", row.Known(row.most)},
        {"scale_events", row.Known(static_cast<double>(row.scalings.events))},
        {"reversals", row.Known(static_cast<double>(row.scalings.reversals))},
        {"hours_in_trouble", Hours(row.InKnownState(row.TimeInTrouble()))}};
    for (size_t i = 0; i < kHpaStateNames.size(); ++i)
      figures.emplace_back(FieldOf(kHpaStateNames.at(i)),
                           Hours(row.InKnownState(row.in_state.at(i))));
    figures.emplace_back("coverage", CoverageOf(row.covered, period()));
    return figures;
  }

  static constexpr std::array kStepFields = {"replicas", "ready",    "wanted",
                                             "target",   "measured", "load"};

  // Calls `visit(metric, step's start, figures)` for each step of each metric.
  template <typename Visitor>
  void ForEachStep(const HpaRecord& record, Visitor visit) const {
    if (steps_.empty()) return;
    const auto means = [&](const Timeline& timeline, const Metric& unit) {
      return MeansOver(timeline, steps_, unit);
    };
    for (const auto& [name, metric] : record.metrics) {
      const Metric& unit = HpaRecord::UnitOf(name);
      const std::array columns = {
          means(record.replicas, kHpaReplicas), means(record.ready, kHpaReady),
          means(metric.wanted, kHpaWanted),     means(metric.target, kHpaTarget),
          means(metric.measured, unit),         means(metric.load, kHpaLoad)};
      for (size_t i = 0; i + 1 < steps_.size(); ++i) {
        Values figures;
        for (const Values& column : columns) figures.push_back(column[i]);
        visit(name, steps_[i], figures);
      }
    }
  }

  static TextRow CellsOf(const Values& values) {
    TextRow cells(values.size());
    std::ranges::transform(values, cells.begin(), NumberCell);
    return cells;
  }

  void WriteCsv(const HpaRow& row) override {
    ForEachStep(row.record, [&](const std::string& metric, Millis time, const Values& figures) {
      output().CsvRow(Joined(row.Names(), {metric, period().Exact(time)}, CellsOf(figures)));
    });
    if (period().step) return;
    TextRow cells = Joined(row.Names(), {row.record.workload});
    for (const auto& [name, value] : FiguresOf(row)) cells.push_back(NumberCell(value));
    output().CsvRow(cells);
  }

  void WriteJson(const HpaRow& row) override {
    nlohmann::json object = {{"namespace", row.record.namespace_name},
                             {"hpa", row.record.name},
                             {"workload", row.record.workload},
                             {"spells", nlohmann::json::array()}};
    for (const auto& [name, value] : FiguresOf(row)) object[name] = NumberJson(value);
    for (const HpaSpell& spell : row.spells) {
      object["spells"].push_back({{"from", period().Exact(spell.from)},
                                  {"to", period().Exact(spell.to)},
                                  {"metric", spell.metric},
                                  {"state", NameOf(spell.state)},
                                  {"replicas", NumberJson(spell.replicas)},
                                  {"ready", NumberJson(spell.ready)},
                                  {"measured", NumberJson(spell.measured)},
                                  {"why", spell.why}});
    }
    if (period().step) object["series"] = nlohmann::json::array();
    ForEachStep(row.record, [&](const std::string& metric, Millis time, const Values& figures) {
      nlohmann::json step = {{"metric", metric}, {"time", period().Exact(time)}};
      for (size_t i = 0; i < figures.size(); ++i) step[kStepFields.at(i)] = NumberJson(figures[i]);
      object["series"].push_back(std::move(step));
    });
    output().JsonRow(object);
  }

  void AddSummary(const HpaRow& row) override {
    const Timeline& replicas = row.record.replicas;
    const std::string range =
        NumberCell(row.fewest) + (row.most == row.fewest ? "" : "-" + NumberCell(row.most));
    TextRow cells = Joined(row.Names(),
                           replicas.empty() ? TextRow(4)
                                            : TextRow{HoursCell(row.replica_hours), range,
                                                      std::to_string(row.scalings.events),
                                                      std::to_string(row.scalings.reversals)},
                           {LengthCell(row.InKnownState(row.TimeInTrouble()))});
    for (const Millis time : row.in_state) cells.push_back(LengthCell(row.InKnownState(time)));
    summary_.Add(
        Joined(cells, {CoverageCell(CoverageOf(row.covered, period()), row.covered > 0)},
               Trend(Sparkline(MeansOver(replicas, period().Parts(kTrendParts), kHpaReplicas)))),
        for_page() ? RankOf(row) : 0);
    for (const HpaSpell& spell : row.spells) {
      const std::string from = period().Brief(spell.from);
      const std::string to = period().Brief(spell.to);
      const size_t date = from.find(' ') + 1;
      const std::string of_metric = row.record.metrics.size() > 1 ? " (" + spell.metric + ")" : "";
      spells_.Add(Joined(
          row.Names(),
          {fmt::format("{}{} {}{}", from,
                       to.starts_with(from.substr(0, date)) ? "-" + to.substr(date) : " to " + to,
                       spell.Describe(), of_metric)}));
    }
  }

  void AddDetails(const HpaRow& row) override {
    ForEachStep(row.record, [&](const std::string& metric, Millis time, const Values& figures) {
      step_means_.Add(Joined(row.Names(), {metric, period().Brief(time)}, CellsOf(figures)));
    });
  }

  void AddCharts(const HpaRow& row, std::vector<Chart>& charts) override {
    const std::vector<Millis> parts = period().Parts(kChartParts);
    const auto means = [&](const Timeline& timeline) {
      return MeansOver(timeline, parts, kHpaMeasured);
    };
    Chart replicas{.title = NameOfRow(row.Names()),
                   .caption = "Its replicas, and how many it needed: its load over its target.",
                   .edges = parts,
                   .bars = {means(row.record.ready), "Ready"},
                   .behind = {means(row.record.replicas), "replicas"},
                   .line = {Values(kChartParts), "needed"},
                   .marks = {PeaksOver(row.states, parts, kHpaState), "trouble"}};
    for (std::optional<double>& worst : replicas.marks.values)
      worst = IsTrouble(static_cast<HpaState>(worst.value_or(0))) ? 1 : 0;
    for (const auto& [name, metric] : row.record.metrics)
      std::ranges::transform(replicas.line.values, NeededFor(name, metric, parts),
                             replicas.line.values.begin(), std::ranges::max);
    charts.push_back(std::move(replicas));
    for (const auto& [name, metric] : row.record.metrics) {
      if (metric.measured.empty()) continue;
      charts.push_back({.caption = name,
                        .edges = parts,
                        .bars = {means(metric.measured), "measured"},
                        .line = {means(metric.target), "target"},
                        .is_percentage = HpaRecord::UnitOf(name).IsPercentage()});
    }
  }

  const std::vector<Millis>& steps_;
  const TextRow names_ = {"NAMESPACE", "HPA"};
  ReportTable& summary_ = output().AddTable(
      {"What each HPA did, and how long it was in each state",
       names_,
       Joined(Joined({"REPLICA-HOURS", "REPLICAS", "SCALE EVENTS", "REVERSALS", "TROUBLE"},
                     InCapitals({kHpaStateNames.begin(), kHpaStateNames.end()}), {"DATA"}),
              Trend("TREND")),
       {"TROUBLE", "REPLICA-HOURS"}});
  ReportTable& spells_ = output().AddTable({"Spells of trouble", names_, {"SPELL"}});
  ReportTable& step_means_ = output().AddTable(
      {"The mean in each step",
       names_,
       Joined({"METRIC", "FROM"}, InCapitals({kStepFields.begin(), kStepFields.end()})),
       {"FROM", "REPLICAS"}});
};

// The selected series' ids, under their HPAs' names.
absl::StatusOr<Spool> SortByHpa(const HistoryReader& history, const Selector& selector) {
  ASSIGN_OR_RETURN(SeriesFilter filter, SeriesFilter::Make(selector));
  ASSIGN_OR_RETURN(Spool spool, Spool::Open());
  bool has_any = false;
  const OnSeries add = [&](const StoredSeries& series) {
    has_any = true;
    const ItemLabels& labels = series.key.labels;
    if (!filter.Accepts(labels)) return absl::OkStatus();
    return spool.Add(fmt::format("{}\n{}", LabelIn(labels, "namespace"), LabelIn(labels, "hpa")),
                     BytesOf(std::span(&series.id, 1)));
  };
  for (const Metric* metric : kHpaRecords) RETURN_IF_ERROR(history.ForEachSeries(metric, add));
  if (!has_any)
    return NotFound("the history holds no HPA; `serve` records those that it answers in a cluster");
  RETURN_IF_ERROR(filter.CheckAcceptedAny());
  return spool;
}

absl::Status ForEachSeriesIn(
    Spool& spool, const HistoryReader& history,
    const std::function<absl::Status(std::string_view hpa, const StoredSeries&)>& visit) {
  return spool.ForEach([&](std::string_view hpa, std::string_view bytes) -> absl::Status {
    ASSIGN_OR_RETURN(const StoredSeries series, history.Series(TakeValue<int64_t>(bytes)));
    return visit(hpa, series);
  });
}

}  // namespace

absl::Status WriteHpasReport(const HistoryReader& history, const ReportRequest& request,
                             std::ostream& out) {
  RETURN_IF_ERROR(CheckReportKeys(request.selector,
                                  {"namespace", "hpa", "deployment", "statefulset", "workload"}));
  const Period& period = request.period;
  ASSIGN_OR_RETURN(const std::vector<Millis> steps, period.StepsAsked());
  ASSIGN_OR_RETURN(Spool spool, SortByHpa(history, request.selector));

  HpaWriter writer(request, steps, out);
  HpaRecord record;
  std::string current;
  const auto end_row = [&] {
    if (record.known_until > 0) writer.AddRow(RowOf(std::exchange(record, {})));
  };
  RETURN_IF_ERROR(
      ForEachSeriesIn(spool, history, [&](std::string_view hpa, const StoredSeries& series) {
        if (std::exchange(current, hpa) != hpa) end_row();
        const absl::StatusOr<Timeline> timeline = history.Read(series, period.from, period.to);
        if (timeline.ok()) record.Add(series.key, *timeline);
        return timeline.status();
      }));
  end_row();
  if (writer.added() == 0) {
    HeldTime held;
    RETURN_IF_ERROR(
        ForEachSeriesIn(spool, history, [&](std::string_view /*hpa*/, const StoredSeries& series) {
          return held.Add(history, series);
        }));
    RETURN_IF_ERROR(held.CheckIsGap(period.from, period.to, period));
    writer.output().Note(kGapNote);
  }
  writer.output().Note(
      "An HPA is in the worst state of its metrics, and the last four states are trouble. A "
      "reversal is a scale event that goes the other way from the one before it. Time with no data "
      "counts for nothing.");
  return writer.Finish();
}

}  // namespace usage_adapter
