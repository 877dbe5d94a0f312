#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/timeline.h"
#include "sources/yarn/apps.h"
#include "sources/yarn/usage.h"

// Estimates of what queues used before the history began. All divide by today's capacities.
namespace usage_adapter {

struct YarnToday {
  // False on Hadoop 2.7 with node labels, whose applications and QueueMetrics name no partition.
  bool TellsPartitionsApart() const;

  // With its totals.
  Scheduler scheduler{};
  CountedResources counted = CountedResources::kAll;
  bool has_standby = false;
  // These two are there only if asked for.
  std::vector<YarnApp> apps{};
  // Their idle nodes also run what asked for no label.
  std::set<std::string> shared_labels{};
  // Absent for saved replies, which tell of no time after their last application.
  std::optional<Millis> now{};
};

// From a QueueMetrics reply of Ambari Metrics.
absl::StatusOr<Estimates> EstimateFromAmbari(std::string_view reply, const YarnToday& today,
                                             std::optional<Millis> max_gap);

// Spreads each application's use evenly over its run, and books its preemptions at its finish. The
// ResourceManager forgets the oldest, so nothing is said of the time before the first finish.
absl::StatusOr<Estimates> EstimateFromApps(const YarnToday& today);

HistorySeries EstimatedSeries(std::string_view metric, const QueueKey& key, Timeline timeline);

struct UsedSpan {
  Millis from = 0;
  Millis to = 0;
  Resources used{};
  // The most at any moment, if that is known.
  std::optional<Resources> peak{};
};

// Appends the percentages of `queue` for each span of `used`, which are in order.
void AddPercentages(const std::vector<UsedSpan>& used, const YarnQueue& queue,
                    const std::string& partition, const YarnToday& today,
                    std::vector<HistorySeries>& series);

}  // namespace usage_adapter
