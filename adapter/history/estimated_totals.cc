#include "history/estimated_totals.h"

#include <algorithm>
#include <map>

namespace usage_adapter {
namespace {

// What `serve` recorded of one total.
struct Polled {
  Millis first = kEndOfTime;
  double rises = 0;
  // It is absent for one that was only imported.
  std::optional<double> last{};
};

double SumOfRises(const Timeline& rises) {
  double sum = 0;
  for (const Span& span : rises) sum += span.value;
  return sum;
}

// By metric and queue.
using PolledTotals = std::map<std::pair<const Metric*, std::string>, Polled>;

absl::StatusOr<PolledTotals> ReadPolled(const std::string& source, const HistoryReader& history) {
  PolledTotals totals;
  const OnSeries add = [&](const StoredSeries& series) -> absl::Status {
    if (series.key.estimated || LabelIn(series.key.labels, "source") != source)
      return absl::OkStatus();
    Polled& polled = totals[{series.key.metric, std::string(LabelIn(series.key.labels, "queue"))}];
    ASSIGN_OR_RETURN(polled.last, history.LastTotal(series));
    return history.ReadParts(series, 0, kEndOfTime, [&](const Timeline& part) {
      polled.first = std::min(polled.first, part.front().from);
      polled.rises += SumOfRises(part);
      return absl::OkStatus();
    });
  };
  for (const Metric& metric : AllMetrics()) {
    if (metric.unit == Unit::kTotal) RETURN_IF_ERROR(history.ForEachSeries(&metric, add));
  }
  return totals;
}

// It is always the same moment, so that another backfill replaces it.
void BookJustBefore(Millis first_poll, double rise, Timeline& rises) {
  const Millis from = first_poll - 1;
  if (!rises.empty() && rises.back().to > from) {
    const Span last = rises.back();
    rises.pop_back();
    if (last.from < from) rises.push_back(Span::Sample(last.from, from, last.value));
    if (last.from == from) rise += last.value;
  }
  rises.push_back(Span::Sample(from, first_poll, rise));
}

}  // namespace

absl::Status FitTotalsToPolls(Estimates& estimates, const std::string& source,
                              const HistoryReader& history) {
  ASSIGN_OR_RETURN(PolledTotals totals, ReadPolled(source, history));
  const Millis first_poll = totals[{*FindMetric("queue_preempted_containers"), kRootQueue}].first;
  for (size_t i = 0; i < estimates.series.size(); ++i) {
    auto& [key, rises] = estimates.series[i];
    if (key.metric->unit != Unit::kTotal) continue;
    const double in_all = SumOfRises(rises) + estimates.unfinished[i];
    Clip(rises, 0, first_poll, Unit::kTotal);
    const Polled& polled = totals[{key.metric, std::string(LabelIn(key.labels, "queue"))}];
    // Each may be too high: the first by what no poll has found yet, and the second by applications
    // that are listed no more.
    const double unbooked =
        std::min(in_all, polled.last.value_or(0)) - polled.rises - SumOfRises(rises);
    if (unbooked > 0 && first_poll != kEndOfTime) BookJustBefore(first_poll, unbooked, rises);
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
