#pragma once

#include <string>
#include <string_view>

#include "model/poll_result.h"
#include "model/user_metric.h"

namespace usage_adapter {

// What a metric is about.
enum class Subject { kGpus, kQueues, kShares, kUserDefined, kPassThrough };

enum class Unit {
  kPercent,
  // May pass 100, to show borrowing.
  kPercentOfShare,
  kCount,
  // A count that never falls. Its `window` is the increase.
  kTotal,
};

// A metric that the adapter serves.
struct Metric {
  std::string_view name;
  Unit unit = Unit::kPercent;
  std::string_view description{};
  Subject subject = Subject::kQueues;
  // For GPUs.
  Measure measure = Measure::kNodeDutyCycle;
  // Gives one item a pod unless asked otherwise, as Google's adapter does.
  bool lists_pods = false;
  // It is fetched from Cloud Monitoring when it is asked for, not polled.
  bool on_demand = false;
  // For Subject::kUserDefined.
  const UserMetric* user = nullptr;

  // The first is for built-in metrics alone.
  bool IsServedBy(SourceKind source) const;
  bool IsServedBy(SourceKind source, std::string_view source_name) const;
  // Its samples are in a SeriesTable.
  bool HasSeries() const { return subject == Subject::kGpus || user != nullptr; }
  bool IsPerPod() const;
  bool IsPercentage() const { return unit == Unit::kPercent || unit == Unit::kPercentOfShare; }
  // Its series are counts, even if their sum is served as a percentage.
  bool AddsSeries() const { return user != nullptr && user->unit == UserMetric::Unit::kCount; }
  // What its samples are called in messages.
  std::string_view SampleNoun() const { return user == nullptr ? "GPU" : name; }

  // Its kind in discovery, where kubectl confuses resources that share one. Google's names have
  // none and are not listed, because kubectl reads a dot as the start of an API group.
  std::string Kind() const;

  // As it is reported: a whole percentage, or a count rounded down to thousandths.
  double Round(double value) const;
};

// What KEDA is told that a metric is called, and so what its HPA lists after "s0-".
std::string ScalerName(std::string_view metric);
bool IsScalerNameOf(std::string_view listed, std::string_view metric);

}  // namespace usage_adapter
