#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>

#include "model/queues.h"
#include "sources/yarn/scheduler.h"

namespace usage_adapter {

// Which resources may be the dominant one.
enum class CountedResources { kAll, kMemory };

// Knows which resources the scheduler enforces. No field says, and YARN's default is memory alone.
class Calculator {
 public:
  // What the config has `written` always holds.
  explicit Calculator(std::optional<CountedResources> written) : written_(written) {}

  // `scheduler` has its totals. What it proves is remembered, since a cluster that has shrunk
  // proves nothing.
  void Learn(const Scheduler& scheduler);
  CountedResources counted() const { return written_.value_or(proved_.value_or(guessed_)); }
  // It is set while figures would differ by a choice that could not be made.
  const std::optional<std::string>& doubt() const { return doubt_; }

 private:
  std::optional<CountedResources> written_;
  std::optional<CountedResources> proved_;
  CountedResources guessed_ = CountedResources::kAll;
  std::optional<std::string> doubt_;
};

// The three percentages, from resource vectors within one partition. The ResourceManager's own are
// not used: 2.7.3 measures both sides of them against the whole cluster (YARN-6152).
// `scheduler` is an error, or has its totals.
QueueReadings UsageReadings(const absl::StatusOr<Scheduler>& scheduler,
                            const Calculator& calculator);

// Those of the three that a queue would have in a partition if it used `used`, by metric.
std::map<std::string_view, double> PercentagesFor(const Resources& used, const Scheduler& scheduler,
                                                  const YarnQueue& queue,
                                                  const std::string& partition,
                                                  CountedResources counted);

// Why a queue has no figure for a labelled partition.
absl::Status NotPublishedForLabels();

// One of a bean's numbers that is served.
struct JmxFigure {
  const char* metric;
  const char* attribute;
  // For an amount in a partition: "allocated", "pending", "reserved" or "available".
  std::string_view state{};
  // And "memory", "vcores" or "containers".
  std::string_view what{};
};

std::span<const JmxFigure> JmxFigures();

// Each bean's numbers, by queue and by partition. A queue's plain bean has the partition "".
using QueueBeans = std::map<std::pair<std::string, std::string>, std::map<std::string, double>>;

// /jmx. Per-user beans are skipped: they repeat their queue's figures under the same tag.
JsonFields JmxFields();
absl::StatusOr<QueueBeans> DecodeJmx(Json reply);

// Our name for one of a bean's numbers, such as PendingMB; "" if it is not served.
std::string_view MetricOfAttribute(std::string_view attribute);

// YARN's QueueMetrics. One reply stands in for the other, when that has failed, only where it gives
// the whole figure: a part of it would look like a fall.
QueueReadings QueueMetricsReadings(const absl::StatusOr<Scheduler>& scheduler,
                                   const absl::StatusOr<QueueBeans>& beans, bool has_labels);

}  // namespace usage_adapter
