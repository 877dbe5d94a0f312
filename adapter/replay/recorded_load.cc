// A workload's load, from the history.

#include <map>
#include <set>

#include "model/recorded.h"
#include "replay/load.h"

namespace usage_adapter {
namespace {

// The load is read once in this time, which is how often an HPA looks.
constexpr Millis kCellMs = 15'000;
// It is shown as 100.
constexpr double kFull = 99.5;

struct Cell {
  double sum = 0;
  int count = 0;
  // It rests on a mean over a quarter of an hour.
  bool rolled_up = false;
};

using SeriesList = std::vector<StoredSeries>;

// The series that bear on one autoscaler, in one namespace.
struct Found {
  SeriesList loads{};
  SeriesList measurements{};
  std::map<std::string, SeriesList> by_pod{};
};

class Finder {
 public:
  Finder(const HistoryReader& history, const Autoscaler& autoscaler)
      : history_(history), autoscaler_(autoscaler) {}

  absl::StatusOr<Found> Run() && {
    RETURN_IF_ERROR(Search(&kHpaLoad));
    RETURN_IF_ERROR(Search(&kHpaMeasured));
    if (const Metric* feed = RecordedMetric(autoscaler_.plan.metric->feed);
        feed != nullptr && autoscaler_.plan.metric->IsPerPod())
      RETURN_IF_ERROR(Search(feed));
    const std::string workload = autoscaler_.workload.ToString();
    if (by_namespace_.size() == 1) return std::move(by_namespace_.begin()->second);
    if (by_namespace_.empty()) {
      return BadRequest(
          "the history has no {} of {}{}; {}", autoscaler_.metric_name, workload,
          autoscaler_.namespace_name.empty() ? "" : " in namespace " + autoscaler_.namespace_name,
          others_.empty() ? "give --load"
                          : "it has that of " + ListSome({others_.begin(), others_.end()}));
    }
    std::vector<std::string> names;
    for (const auto& [name, found] : by_namespace_) names.push_back(name);
    return BadRequest("the history has {} in the namespaces {}; write metadata.namespace", workload,
                      ListSome(names));
  }

 private:
  absl::Status Search(const Metric* metric) {
    return history_.ForEachSeries(metric, [&](StoredSeries series) {
      Consider(std::move(series));
      return absl::OkStatus();
    });
  }

  bool IsOfItsMetric(const ItemLabels& labels) const {
    const std::string_view recorded = LabelIn(labels, "hpa_metric");
    if (EqualsIgnoringCase(recorded, autoscaler_.metric_name)) return true;
    const Catalogue& catalogue = autoscaler_.scenario.options.catalogue;
    absl::StatusOr<const Metric*> metric = catalogue.Find(recorded);
    if (!metric.ok()) metric = catalogue.Find(recorded, Subject::EachPod({}));
    return metric.ok() && (*metric)->scope != Scope::kGoogle &&
           (*metric)->feed == autoscaler_.plan.metric->feed;
  }

  // Keys of the hardware pick a sample that stands for all the pods, so they narrow nothing here.
  bool IsSelected(const ItemLabels& labels) const {
    return autoscaler_.plan.Admits(Field::kSource, LabelIn(labels, "source")) &&
           autoscaler_.plan.Admits(Field::kModelName, LabelIn(labels, "model_name"));
  }

  void Consider(StoredSeries series) {
    constexpr size_t kMostOthers = 100;
    const ItemLabels& labels = series.key.labels;
    const bool of_hpa = series.key.metric->scope == Scope::kHpa;
    if (!(of_hpa ? IsOfItsMetric(labels) : IsSelected(labels))) return;
    const std::string name(LabelIn(labels, "namespace"));
    const std::string_view workload = LabelIn(labels, "workload");
    const bool is_its = workload.empty() ? of_hpa && LabelIn(labels, "hpa") == autoscaler_.hpa_name
                                         : workload == autoscaler_.workload.ToString();
    if (!is_its || (!autoscaler_.namespace_name.empty() && name != autoscaler_.namespace_name)) {
      if (others_.size() < kMostOthers) others_.insert(fmt::format("{}/{}", name, workload));
      return;
    }
    Found& found = by_namespace_[name];
    SeriesList& of_hpas = series.key.metric == &kHpaLoad ? found.loads : found.measurements;
    (of_hpa ? of_hpas : found.by_pod[std::string(LabelIn(labels, "pod"))])
        .push_back(std::move(series));
  }

  const HistoryReader& history_;
  const Autoscaler& autoscaler_;
  std::map<std::string, Found> by_namespace_;
  std::set<std::string> others_;
};

// Reads series at the middles of a period's cells, so that pods which were sampled at different
// times add up.
class Grid {
 public:
  Grid(const HistoryReader& history, const Period& period)
      : history_(history),
        period_(period),
        first_(period.from / kCellMs),
        cells_(static_cast<size_t>((period.to - 1) / kCellMs - first_ + 1)),
        scratch_(cells_.size()) {}

  // Adds the mean of these series, or their sum, to each cell in which any has a value.
  absl::Status Add(std::span<const StoredSeries> group, bool sums) {
    size_t begin = cells_.size();
    size_t end = 0;
    const auto add_part = [&](const Timeline& part) {
      for (const Span& span : part) {
        const size_t last = CellAfter(span.to);
        const bool rolled_up = span.IsRolledUp();
        begin = std::min(begin, CellAfter(span.from));
        end = std::max(end, last);
        for (size_t i = CellAfter(span.from); i < last; ++i)
          AddTo(scratch_[i], span.value, rolled_up);
      }
      return absl::OkStatus();
    };
    for (const StoredSeries& series : group)
      RETURN_IF_ERROR(history_.ReadParts(series, period_.from, period_.to, add_part));
    for (size_t i = begin; i < end; ++i) {
      const Cell part = std::exchange(scratch_[i], {});
      if (part.count > 0) AddTo(cells_[i], sums ? part.sum : part.sum / part.count, part.rolled_up);
    }
    return absl::OkStatus();
  }

  // Starts again.
  std::vector<Cell> Take() { return std::exchange(cells_, std::vector<Cell>(cells_.size())); }
  Millis StartOf(size_t cell) const {
    return std::clamp((first_ + static_cast<Millis>(cell)) * kCellMs, period_.from, period_.to);
  }

 private:
  static void AddTo(Cell& cell, double value, bool rolled_up) {
    cell = {cell.sum + value, cell.count + 1, cell.rolled_up || rolled_up};
  }

  // The first whose middle is not before `time`.
  size_t CellAfter(Millis time) const {
    return static_cast<size_t>(
        std::clamp<Millis>((time + kCellMs / 2 - 1) / kCellMs - first_, 0, std::ssize(cells_)));
  }

  const HistoryReader& history_;
  const Period& period_;
  Millis first_;
  std::vector<Cell> cells_;
  std::vector<Cell> scratch_;
};

// Two sources may read the same pod, whose counts must not be added twice.
void KeepOneSource(SeriesList& of_pod) {
  const std::string source(LabelIn(of_pod.front().key.labels, "source"));
  std::erase_if(of_pod, [&](const StoredSeries& series) {
    return LabelIn(series.key.labels, "source") != source;
  });
}

}  // namespace

absl::StatusOr<Load> Load::ReadHistory(const HistoryReader& history, const Autoscaler& autoscaler,
                                       const Period& period) {
  RETURN_IF_ERROR(CheckReplayLength(period.to - period.from));
  const Metric& metric = *autoscaler.plan.metric;
  ASSIGN_OR_RETURN(Found found, Finder(history, autoscaler).Run());
  Grid grid(history, period);
  RETURN_IF_ERROR(grid.Add(found.loads, /*sums=*/false));
  const std::vector<Cell> recorded = grid.Take();
  RETURN_IF_ERROR(grid.Add(found.measurements, /*sums=*/false));
  const std::vector<Cell> measured = grid.Take();
  for (auto& [pod, series] : found.by_pod) {
    if (metric.adds_series) KeepOneSource(series);
    RETURN_IF_ERROR(grid.Add(series, metric.adds_series));
  }
  const std::vector<Cell> of_pods = grid.Take();

  Load load;
  Millis rolled_up = 0;
  for (size_t i = 0; i < recorded.size(); ++i) {
    const bool is_recorded = recorded[i].count > 0;
    const Cell& cell = is_recorded ? recorded[i] : of_pods[i];
    const Cell& reading = is_recorded ? measured[i] : of_pods[i];
    const Millis length = grid.StartOf(i + 1) - grid.StartOf(i);
    load.Add(grid.StartOf(i), cell.count > 0 ? cell.sum : kUnknown);
    if (cell.rolled_up) rolled_up += length;
    if (metric.unit == Unit::kPercent && reading.count > 0 && reading.sum >= kFull * reading.count)
      load.saturated += length;
  }
  load.Add(period.to, kUnknown);
  if (load.steps.empty()) {
    return BadRequest("the history has no load of {} from {}, so the period is empty",
                      autoscaler.workload.ToString(), period.Describe());
  }
  if (rolled_up > 0) {
    load.notes.push_back(
        fmt::format("For {} the history keeps only quarter-hour means, which hide short peaks.",
                    DescribeDuration(absl::Milliseconds(rolled_up))));
  }
  return load;
}

}  // namespace usage_adapter
