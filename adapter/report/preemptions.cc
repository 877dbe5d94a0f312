#include <array>

#include <nlohmann/json.hpp>

#include "report/figures.h"
#include "report/report_writer.h"
#include "report/series_filter.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// Each follows "queue_preempted_" in a metric's name.
constexpr std::array<const char*, 5> kAmounts = {"containers", "am_containers", "mb", "vcores",
                                                 "workloads"};
constexpr size_t kWorkloads = 4;

struct PreemptionRow {
  // For one step, or else for the whole period.
  std::optional<double> Amount(size_t k, std::optional<size_t> step) const {
    if (!step) return SumOf(steps.at(k));
    return steps.at(k).empty() ? std::nullopt : steps.at(k)[*step];
  }

  TextRow Cells(std::span<const size_t> amounts, std::optional<size_t> step) const {
    TextRow cells;
    for (const size_t k : amounts) cells.push_back(NumberCell(Amount(k, step)));
    return cells;
  }

  nlohmann::json WithAmounts(std::optional<size_t> step, nlohmann::json object) const {
    for (size_t k = 0; k < kAmounts.size(); ++k)
      object[kAmounts.at(k)] = NumberJson(Amount(k, step));
    return object;
  }

  TextRow Names() const {
    return {(cohort.empty() ? queue : "cohort " + cohort) + (estimated ? " (estimated)" : ""),
            source};
  }
  // Which amount counts what was preempted.
  size_t Counted() const { return steps[kWorkloads].empty() ? 0 : kWorkloads; }
  const Values& counts() const { return steps.at(Counted()); }

  std::string queue{};
  std::string cohort{};
  std::string source{};
  std::array<Values, kAmounts.size()> steps{};
  Millis covered = 0;
  bool estimated = false;
};

class PreemptionWriter final : public ReportWriter<PreemptionRow> {
 public:
  // A table has only the amounts that are `shown`.
  PreemptionWriter(const ReportRequest& request, const std::vector<Millis>& edges,
                   std::vector<size_t> shown, std::ostream& out)
      : ReportWriter(request, "Preemptions", "preemptions, leaves before parents", out),
        edges_(edges),
        shown_(std::move(shown)) {
    output().SetCsvHeader(Joined({"queue", "source", "time"},
                                 {kAmounts.begin(), kAmounts.begin() + kWorkloads},
                                 {"estimated", kAmounts[kWorkloads], "cohort"}));
  }

 private:
  TextRow Header() const {
    TextRow header;
    for (const size_t k : shown_)
      std::ranges::replace(header.emplace_back(kAmounts.at(k)), '_', ' ');
    return InCapitals(header);
  }

  void WriteCsv(const PreemptionRow& row) override {
    for (size_t i = 0; i + 1 < edges_.size(); ++i) {
      output().CsvRow(Joined(
          {row.queue, row.source, period().Exact(edges_[i])},
          row.Cells(std::array<size_t, 4>{0, 1, 2, 3}, i),
          {row.estimated ? "true" : "false", NumberCell(row.Amount(kWorkloads, i)), row.cohort}));
    }
  }

  void WriteJson(const PreemptionRow& row) override {
    nlohmann::json object =
        row.WithAmounts({}, {{"queue", row.queue},
                             {"coverage", NumberJson(CoverageOf(row.covered, period()))},
                             {"estimated", row.estimated}});
    if (!row.cohort.empty()) object.update({{"queue", nullptr}, {"cohort", row.cohort}});
    if (!row.source.empty()) object["source"] = row.source;
    for (size_t i = 0; i + 1 < edges_.size(); ++i)
      object["series"].push_back(row.WithAmounts(i, {{"time", period().Exact(edges_[i])}}));
    output().JsonRow(object);
  }

  void AddSummary(const PreemptionRow& row) override {
    const TextRow figures = Joined(
        row.Cells(shown_, {}), {CoverageCell(CoverageOf(row.covered, period()), row.covered > 0)});
    totals_.Add(Joined(row.Names(), figures,
                       Trend(row.counts().size() <= 60 ? Sparkline(row.counts()) : "")));
  }

  void AddDetails(const PreemptionRow& row) override {
    const auto has_some = [](const std::string& cell) { return !cell.empty() && cell != "0"; };
    for (size_t i = 0; i + 1 < edges_.size(); ++i) {
      if (const TextRow cells = row.Cells(shown_, i); std::ranges::any_of(cells, has_some))
        steps_.Add(Joined(row.Names(), {period().Brief(edges_[i])}, cells));
    }
  }

  bool HasChart(const PreemptionRow& row) const override { return LargestOf(row.counts()) > 0; }

  void AddCharts(const PreemptionRow& row, std::vector<Chart>& charts) override {
    const std::string counted = kAmounts.at(row.Counted());
    charts.push_back({.title = row.Names().front(),
                      .caption = fmt::format("The {} preempted in each step.", counted),
                      .scale = counted,
                      .edges = edges_,
                      .bars = {row.counts(), counted}});
  }

  const std::vector<Millis>& edges_;
  const std::vector<size_t> shown_;
  ReportTable& totals_ = output().AddTable(
      {"In all", {"QUEUE", "SOURCE"}, Joined(Header(), {"DATA"}, Trend("TREND"))});
  ReportTable& steps_ = output().AddTable(
      {"Steps with preemptions", {"QUEUE", "SOURCE"}, Joined({"FROM"}, Header())});
};

}  // namespace

absl::Status WritePreemptionsReport(const HistoryReader& history, const ReportRequest& request,
                                    std::ostream& out) {
  const Period& period = request.period;
  ASSIGN_OR_RETURN(const std::vector<Millis> edges,
                   period.Steps(period.step.value_or(absl::Hours(24))));
  RETURN_IF_ERROR(CheckReportKeys(request.selector, {"source", "queue", "cohort", "by"}));
  std::array<const Metric*, kAmounts.size()> metrics{};
  std::ranges::transform(kAmounts, metrics.begin(), [](const std::string& amount) {
    return *FindMetric("queue_preempted_" + amount);
  });
  ASSIGN_OR_RETURN(std::vector<Figure> figures,
                   SelectFigures(history, metrics, request.selector, request.top.has_value()));
  ASSIGN_OR_RETURN(const bool is_gap, IsGap(history, figures, period.from, period.to, period));
  // They are still in the order of the metrics.
  const bool has_containers = figures.front().metric != metrics[kWorkloads];
  std::vector<size_t> shown;
  if (has_containers) shown = {0, 1, 2, 3};
  if (figures.back().metric == metrics[kWorkloads]) shown.push_back(kWorkloads);
  std::ranges::sort(figures, {}, &Figure::Owner);

  PreemptionWriter writer(request, edges, std::move(shown), out);
  bool has_estimates = false;
  for (auto figure = figures.begin(); figure != figures.end();) {
    const Figure& first = *figure;
    PreemptionRow row{first.Label("queue"), first.Label("cohort"), first.Label("source")};
    for (; figure != figures.end() && figure->Owner() == first.Owner(); ++figure) {
      ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, *figure, period.from, period.to));
      if (data.timeline.empty()) continue;
      row.steps.at(static_cast<size_t>(std::ranges::find(metrics, figure->metric) -
                                       metrics.begin())) = RisesOver(data.timeline, edges);
      row.covered = std::max(row.covered, LengthOf(data.timeline));
      row.estimated = row.estimated || data.estimated;
    }
    has_estimates = has_estimates || row.estimated;
    const double rank = first.RankOf(SumOf(row.counts()));
    if (row.covered > 0 || is_gap) writer.Add(std::move(row), rank);
  }
  writer.output().Note(
      fmt::format("A parent's figures include its children's{}. Preemptions during a gap are "
                  "booked at the poll after it.",
                  has_containers ? ", and containers include AMs" : ""));
  if (has_estimates)
    writer.output().Note(
        "Estimates book each application's preemptions at its finish, or before the first poll if "
        "it ran then.");
  return writer.Finish();
}

}  // namespace usage_adapter
