#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "model/timeline.h"
#include "snapshots/world.h"

namespace usage_adapter {

// The newest value of one series.
struct UsageSample {
  const Metric* metric = nullptr;
  ItemLabels labels{};
  // Not rounded.
  Point point{};
  // For a queue.
  bool leaf = false;
};

// Every built-in series that a plain answer could count now, in all namespaces, but for model
// servers'. A GPU that several containers of a pod, or several sources, report is given once.
std::vector<UsageSample> CurrentUsage(const World& world);

using OnUsage = absl::FunctionRef<void(UsageSample sample)>;

// The same for the history, which keeps every metric of the catalogue, and more labels. Those of a
// pod are the ones that `pod_labels` names.
void ForEachRecordedSample(const World& world, const Catalogue& catalogue,
                           std::span<const std::string> pod_labels, OnUsage visit);

// A sample of kGpusWithoutData for each pod that holds a GPU, has run for longer than maxAge, and
// has no fresh duty cycle.
void ForEachSilentPod(const World& world, std::span<const std::string> pod_labels, OnUsage visit);

// The part of a recorded series' labels that tells it from the others of its source. The rest came
// from the cluster, and may have changed.
ItemLabels RecordedIdentity(ItemLabels recorded);
ItemLabels RecordedIdentity(const Metric& metric, const Series& series);

}  // namespace usage_adapter
