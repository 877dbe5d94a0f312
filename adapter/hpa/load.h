#pragma once

#include <cstdint>
#include <string_view>

// The arithmetic of a bound answer, whose aim is that late or missing data never causes scaling.
// docs/hpa.md gives the failure that each clause prevents.
namespace usage_adapter {

struct LoadFacts {
  double target = 0;
  int64_t spec_replicas = 0;
  // At least one.
  int64_t sampled_pods = 0;
  double sample_sum = 0;
  // Ready and not terminating.
  int64_t ready_pods = 0;
  // The most there were at once, for as far back as a sample may date.
  int64_t most_ready_pods = 0;
  // Ready as the HPA counts them, terminating ones too.
  int64_t hpa_ready_pods = 0;
  // The workload may have shrunk before the adapter began to count its pods.
  bool history_lost = false;
  double scale_up_tolerance = 0;
  double scale_down_tolerance = 0;
  // Otherwise a count.
  bool percentage = true;
};

struct Load {
  // In the metric's unit: 250 keeps five pods at 50.
  double total = 0;
  // It is not the samples' sum.
  bool estimated = false;
  std::string_view rule{};
  // Pods without a sample counted as the target.
  bool fills_in = false;
};

Load EstimateLoad(const LoadFacts& facts);

// The value of each of the spec_replicas items.
double AverageValueItem(const LoadFacts& facts, double load);

// Whether an AverageValue HPA that is given such items would wrongly take `status_replicas` as its
// new count, as it does whenever it finds them within its tolerance.
bool WouldAdopt(const LoadFacts& facts, double item, int64_t status_replicas);

// The value of the one item.
double ValueItem(const LoadFacts& facts, double load);

}  // namespace usage_adapter
