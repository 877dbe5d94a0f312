#include <map>
#include <set>

#include "report/queue_writer.h"
#include "report/reports.h"
#include "report/series_filter.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::vector<const Metric*>> MetricsOf(const ReportRequest& request) {
  for (const Metric* metric : request.metrics) {
    if (metric->unit == Unit::kTotal)
      return BadRequest("{} is in `report preemptions`", metric->name);
    if (metric->HasSeries())
      return BadRequest(
          "{} is not of queues; see `report gpus`, `report hpas` and `history export`",
          metric->name);
  }
  if (!request.metrics.empty()) return request.metrics;
  return std::vector{*FindMetric("queue_usage_of_guarantee"), *FindMetric("queue_usage"),
                     *FindMetric("queue_usage_of_partition")};
}

// The containers or Workloads preempted in each queue, which several rows may ask for.
class QueuePreemptions {
 public:
  static absl::StatusOr<QueuePreemptions> Find(const HistoryReader& history, const Period& period) {
    QueuePreemptions found(history, period);
    if (period.is_instant) return found;
    absl::StatusOr<std::vector<Figure>> figures =
        SelectFigures(history,
                      std::array{*FindMetric("queue_preempted_containers"),
                                 *FindMetric("queue_preempted_workloads")},
                      {}, /*leaves=*/false);
    if (absl::IsNotFound(figures.status())) return found;
    RETURN_IF_ERROR(figures.status());
    for (Figure& figure : *figures) {
      const Key key(figure.Owner());
      figure.labels.clear();
      found.queues_[key].figure = std::move(figure);
    }
    return found;
  }

  bool empty() const { return queues_.empty(); }

  // With `parts`, the row gets those of each part too.
  absl::Status AddTo(QueueReportRow& row, const std::vector<Millis>* parts) {
    Key key(row.figure->Owner());
    // An import may have named no source.
    if (!queues_.contains(key)) std::get<2>(key).clear();
    const auto found = queues_.find(key);
    if (found == queues_.end()) return absl::OkStatus();
    Queue& queue = found->second;
    if (!std::exchange(queue.is_read, true) || parts != nullptr) {
      ASSIGN_OR_RETURN(const FigureData data,
                       ReadFigure(*history_, queue.figure, period_->from, period_->to));
      queue.total = RisesOver(data.timeline, period_->Parts(1)).front();
      if (parts != nullptr) row.preemptions = RisesOver(data.timeline, *parts);
    }
    (queue.figure.metric->name.ends_with("_workloads") ? row.preempted_workloads
                                                       : row.preempted_containers) = queue.total;
    return absl::OkStatus();
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;
  struct Queue {
    Figure figure{};
    bool is_read = false;
    std::optional<double> total{};
  };

  QueuePreemptions(const HistoryReader& history, const Period& period)
      : history_(&history), period_(&period) {}

  const HistoryReader* history_;
  const Period* period_;
  std::map<Key, Queue> queues_;
};

double RankOf(const QueueReportRow& row) {
  return row.figure->RankOf(row.value ? row.value : row.summary.mean);
}

class QueueRows {
 public:
  QueueRows(const ReportRequest& request, QueuePreemptions& preempted, QueueWriter& writer)
      : request_(request), preempted_(preempted), writer_(writer) {}

  absl::Status Add(const Figure& figure, const FigureData& data) {
    const Metric& metric = *figure.metric;
    const Timeline& timeline = data.timeline;
    QueueReportRow row{.figure = &figure,
                       .estimated = data.estimated,
                       .is_first = charted_.insert(&figure.labels).second};
    if (request_.period.is_instant) {
      if (!timeline.empty()) row.value = metric.Round(timeline.front().value);
    } else {
      row.summary = Summarise(timeline, week_, metric);
      const bool may_chart = row.is_first && writer_.MayChart(RankOf(row));
      if (!writer_.steps().empty()) row.series = MeansOver(timeline, writer_.steps(), metric);
      if (may_chart || request_.format == ReportFormat::kTable)
        row.means = MeansOver(timeline, writer_.parts(), metric);
      if (may_chart) row.peaks = PeaksOver(timeline, writer_.parts(), metric);
      RETURN_IF_ERROR(preempted_.AddTo(row, may_chart ? &writer_.parts() : nullptr));
    }
    const double rank = RankOf(row);
    writer_.Add(std::move(row), rank);
    return absl::OkStatus();
  }

 private:
  struct ByLabels {
    bool operator()(const ItemLabels* a, const ItemLabels* b) const { return *a < *b; }
  };

  const ReportRequest& request_;
  QueuePreemptions& preempted_;
  QueueWriter& writer_;
  const WeekGrid week_{request_.period};
  std::set<const ItemLabels*, ByLabels> charted_;
};

}  // namespace

absl::Status WriteQueuesReport(const HistoryReader& history, const ReportRequest& request,
                               std::ostream& out) {
  RETURN_IF_ERROR(CheckReportKeys(request.selector, {"source", "queue", "cohort", "partition",
                                                     "resource", "user", "project", "by"}));
  ASSIGN_OR_RETURN(const std::vector<const Metric*> metrics, MetricsOf(request));
  ASSIGN_OR_RETURN(const std::vector<Figure> figures,
                   SelectFigures(history, metrics, request.selector, request.top.has_value()));
  const Period& period = request.period;
  ASSIGN_OR_RETURN(std::vector<Millis> steps, period.StepsAsked());
  const Millis from = period.is_instant ? period.to : period.from;
  const Millis to = period.is_instant ? period.to + 1 : period.to;
  ASSIGN_OR_RETURN(const bool is_gap, IsGap(history, figures, from, to, period));
  ASSIGN_OR_RETURN(QueuePreemptions preempted, QueuePreemptions::Find(history, period));

  QueueWriter writer(request, figures, std::move(steps), !preempted.empty(), out);
  QueueRows rows(request, preempted, writer);
  const Metric* metric = nullptr;
  bool has_estimates = false;
  for (const Figure& figure : figures) {
    if (std::exchange(metric, figure.metric) != figure.metric) writer.EndRun();
    ASSIGN_OR_RETURN(const FigureData data, ReadFigure(history, figure, from, to));
    has_estimates = has_estimates || data.estimated;
    if (!data.timeline.empty() || is_gap || period.is_instant)
      RETURN_IF_ERROR(rows.Add(figure, data));
  }
  if (is_gap) {
    writer.output().Note(kGapNote);
  } else if (!period.is_instant) {
    writer.output().Note(
        "Means are weighted by time. Time with no data is unknown, and counts for nothing.");
  }
  if (has_estimates) {
    writer.output().Note(
        "Estimates come from applications' totals or from Ambari's means. They flatten peaks, and "
        "are used only where nothing was measured.");
  }
  return writer.Finish();
}

}  // namespace usage_adapter
