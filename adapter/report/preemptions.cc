#include <array>

#include <nlohmann/json.hpp>

#include "report/figures.h"
#include "report/report_writer.h"
#include "report/series_filter.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

// Each follows "queue_preempted_" in a metric's name.
constexpr std::array<const char*, 4> kAmounts = {"containers", "am_containers", "mb", "vcores"};

struct PreemptionRow {
  // For one step, or else for the whole period.
  std::optional<double> Amount(size_t k, std::optional<size_t> step) const {
    if (!step) return SumOf(steps.at(k));
    return steps.at(k).empty() ? std::nullopt : steps.at(k)[*step];
  }

  TextRow Cells(std::optional<size_t> step) const {
    TextRow cells;
    for (size_t k = 0; k < kAmounts.size(); ++k) cells.push_back(NumberCell(Amount(k, step)));
    return cells;
  }

  nlohmann::json WithAmounts(std::optional<size_t> step, nlohmann::json object) const {
    for (size_t k = 0; k < kAmounts.size(); ++k)
      object[kAmounts.at(k)] = NumberJson(Amount(k, step));
    return object;
  }

  TextRow Names() const { return {queue + (estimated ? " (estimated)" : ""), source}; }
  const Values& containers() const { return steps[0]; }

  std::string queue{};
  std::string source{};
  std::array<Values, kAmounts.size()> steps{};
  Millis covered = 0;
  bool estimated = false;
};

class PreemptionWriter final : public ReportWriter<PreemptionRow> {
 public:
  PreemptionWriter(const ReportRequest& request, const std::vector<Millis>& edges,
                   std::ostream& out)
      : ReportWriter(request, "Preemptions", "containers preempted, leaves before parents", out),
        edges_(edges) {
    output().SetCsvHeader(
        Joined({"queue", "source", "time"}, {kAmounts.begin(), kAmounts.end()}, {"estimated"}));
  }

 private:
  void WriteCsv(const PreemptionRow& row) override {
    for (size_t i = 0; i + 1 < edges_.size(); ++i)
      output().CsvRow(Joined({row.queue, row.source, period().Exact(edges_[i])}, row.Cells(i),
                             {row.estimated ? "true" : "false"}));
  }

  void WriteJson(const PreemptionRow& row) override {
    nlohmann::json object =
        row.WithAmounts({}, {{"queue", row.queue},
                             {"coverage", NumberJson(CoverageOf(row.covered, period()))},
                             {"estimated", row.estimated}});
    if (!row.source.empty()) object["source"] = row.source;
    for (size_t i = 0; i + 1 < edges_.size(); ++i)
      object["series"].push_back(row.WithAmounts(i, {{"time", period().Exact(edges_[i])}}));
    output().JsonRow(object);
  }

  void AddSummary(const PreemptionRow& row) override {
    const TextRow figures =
        Joined(row.Cells({}), {CoverageCell(CoverageOf(row.covered, period()), row.covered > 0)});
    totals_.Add(Joined(row.Names(), figures,
                       Trend(row.containers().size() <= 60 ? Sparkline(row.containers()) : "")));
  }

  void AddDetails(const PreemptionRow& row) override {
    const auto has_some = [](const std::string& cell) { return !cell.empty() && cell != "0"; };
    for (size_t i = 0; i + 1 < edges_.size(); ++i) {
      if (const TextRow cells = row.Cells(i); std::ranges::any_of(cells, has_some))
        steps_.Add(Joined(row.Names(), {period().Brief(edges_[i])}, cells));
    }
  }

  bool HasChart(const PreemptionRow& row) const override { return LargestOf(row.containers()) > 0; }

  void AddCharts(const PreemptionRow& row, std::vector<Chart>& charts) override {
    charts.push_back({.title = row.Names().front(),
                      .caption = "Containers preempted in each step.",
                      .scale = "containers",
                      .edges = edges_,
                      .bars = {row.containers(), "containers"}});
  }

  const std::vector<Millis>& edges_;
  const TextRow header_ = {"CONTAINERS", "AM CONTAINERS", "MB", "VCORES"};
  ReportTable& totals_ =
      output().AddTable({"In all", {"QUEUE", "SOURCE"}, Joined(header_, {"DATA"}, Trend("TREND"))});
  ReportTable& steps_ =
      output().AddTable({"Steps with preemptions", {"QUEUE", "SOURCE"}, Joined({"FROM"}, header_)});
};

}  // namespace

absl::Status WritePreemptionsReport(const HistoryReader& history, const ReportRequest& request,
                                    std::ostream& out) {
  const Period& period = request.period;
  ASSIGN_OR_RETURN(const std::vector<Millis> edges,
                   period.Steps(period.step.value_or(absl::Hours(24))));
  RETURN_IF_ERROR(CheckReportKeys(request.selector, {"source", "queue", "by"}));
  std::array<const Metric*, kAmounts.size()> metrics{};
  std::ranges::transform(kAmounts, metrics.begin(), [](const std::string& amount) {
    return *FindMetric("queue_preempted_" + amount);
  });
  ASSIGN_OR_RETURN(std::vector<Figure> figures,
                   SelectFigures(history, metrics, request.selector, request.top.has_value()));
  ASSIGN_OR_RETURN(const bool is_gap, IsGap(history, figures, period.from, period.to, period));
  const auto queue_of = [](const Figure& figure) {
    return std::pair(LabelIn(figure.labels, "queue"), LabelIn(figure.labels, "source"));
  };
  std::ranges::sort(figures, {}, queue_of);

  PreemptionWriter writer(request, edges, out);
  bool has_estimates = false;
  for (auto figure = figures.begin(); figure != figures.end();) {
    const Figure& first = *figure;
    PreemptionRow row{first.Label("queue"), first.Label("source")};
    for (; figure != figures.end() && queue_of(*figure) == queue_of(first); ++figure) {
      ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, *figure, period.from, period.to));
      if (data.timeline.empty()) continue;
      row.steps.at(static_cast<size_t>(std::ranges::find(metrics, figure->metric) -
                                       metrics.begin())) = RisesOver(data.timeline, edges);
      row.covered = std::max(row.covered, LengthOf(data.timeline));
      row.estimated = row.estimated || data.estimated;
    }
    has_estimates = has_estimates || row.estimated;
    const double rank = first.RankOf(row.Amount(0, {}));
    if (row.covered > 0 || is_gap) writer.Add(std::move(row), rank);
  }
  writer.output().Note(
      "A parent queue's figures include its children's, and containers include AMs. Preemptions "
      "during a gap are booked at the poll after it.");
  if (has_estimates)
    writer.output().Note("Estimates book each application's preemptions at its finish.");
  return writer.Finish();
}

}  // namespace usage_adapter
