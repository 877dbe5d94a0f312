#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "model/hpa_state.h"
#include "model/metric.h"
#include "model/queues.h"
#include "model/series.h"
#include "model/workloads.h"

namespace usage_adapter {

// All that an HPA says when it asks.
struct MetricRequest {
  // Empty for every namespace, as with `kubectl get -A`.
  std::string namespace_name{};
  std::string metric{};
  std::string selector{};
  Subject subject{};
};

struct Item {
  ItemLabels labels{};
  // When the oldest of its samples was measured.
  absl::Time time{};
  // Already rounded, as its metric is.
  double value = 0;
  double unrounded = value;
  // Set for Google's INT64 values, not all of which a double can hold.
  std::optional<int64_t> exact{};
};

struct Answer {
  // No data is an error, so this is empty only where KEDA is to wait.
  std::vector<Item> items{};
  // When it was made, by the same clock as its items' times.
  absl::Time now{};
  // The HPA that it is shaped for, or "" if it is plain.
  std::string hpa{};
  // What a shaped answer rests on, rounded, if anything could be measured.
  std::optional<double> measured{};
  // Zero unless the selector has `window`.
  absl::Duration window{};
  // For people; an HPA never sees them.
  std::vector<std::string> warnings{};
};

// Where an answer, or an error, came from. It names only what the request may read.
struct Trace {
  struct Row {
    std::string source{};
    // Without its points.
    Series series{};
    // The sample used, or else the newest point.
    Point sample{};
    // Why it does not count; empty if it does.
    std::string_view left_out{};
  };

  struct Queue {
    std::string source{};
    QueueKey key{};
    Point sample{};
    // Why it does not count; empty if it does.
    std::string left_out{};
    bool has_value = true;
  };
  struct Source {
    std::string name{};
    absl::Status last_poll{};
  };
  struct Forecast {
    int64_t computed = 0;
    // Within the HPA's limits.
    int64_t desired = 0;
  };
  struct Hpa {
    std::string name{};
    std::string workload{};
    TargetType type = TargetType::kAverageValue;
    double target = 0;
    int64_t replicas = 0;
    // Ready pods with no sample, which count as the target.
    std::vector<std::string> filled_in{};
    // Both are absent if nothing could be measured.
    std::optional<double> measured{};
    std::optional<int64_t> wanted{};
    // The measurement times the Ready pods that it stands for. Absent if none of them is warm.
    std::optional<double> load{};
    // Absent if the HPA gets an error.
    std::optional<Forecast> forecast{};
    std::optional<double> sent{};
    // Why it is to hold, where KEDA is told so without an error.
    absl::Status wait{};
    // The Ready pods with no sample, and how many of them are too new to have one.
    std::vector<std::string> silent{};
    int64_t warming = 0;
    // The pods whose last scrape took too long.
    std::vector<std::string> not_answering{};
    // The pods of which one GPU has done nothing while another is busy.
    std::vector<std::string> with_unused_gpu{};
    bool settled = false;
    // It wants more, and once its counts stand still no answer can take it there.
    bool cannot_grow = false;
  };
  // What lies behind one item of hpa_status.
  struct Behind {
    std::vector<StateChange> changes{};
    std::shared_ptr<const Trace> trace{};
  };

  // Only `hpa` is wanted, which costs little more than the answer.
  bool brief = false;
  // Null if the request could not be planned.
  const Metric* metric = nullptr;
  absl::Time now{};
  std::vector<Source> sources{};

  std::vector<Row> rows{};
  std::vector<Queue> queues{};
  // The HPA that the request is bound to, if any.
  std::optional<Hpa> hpa{};
  // The arithmetic, in order.
  std::vector<std::string> steps{};
  // For hpa_status, one for each item.
  std::vector<Behind> behind{};
};

}  // namespace usage_adapter
