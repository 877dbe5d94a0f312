// The figures that the history keeps beside the metrics that are served, and the labels that only
// it has.

#pragma once

#include <array>
#include <string_view>

#include "model/metric.h"

namespace usage_adapter {

// A pod's label and a label of a user's query are kept under these, before their own keys.
inline constexpr std::string_view kPodLabelPrefix = "label.";
inline constexpr std::string_view kResultLabelPrefix = "result.";

// The values of the label gpu_share: the figure is the pod's own part of a GPU, or the whole GPU's.
inline constexpr const char* kOwnShare = "own";
inline constexpr const char* kWholeDevice = "device";

// How many GPUs a running pod holds while no source has a sample of them.
inline constexpr Metric kGpusWithoutData{
    .name = "gpus_without_data", .unit = Unit::kCount, .scope = Scope::kPod};

constexpr Metric OfHpas(std::string_view name, bool keeps_changes) {
  return {.name = name, .unit = Unit::kCount, .scope = Scope::kHpa, .keeps_changes = keeps_changes};
}

// These two have a series for each HPA.
inline constexpr Metric kHpaReplicas = OfHpas("hpa_replicas", true);
inline constexpr Metric kHpaReady = OfHpas("hpa_ready_replicas", true);
// These have one for each of its metrics.
inline constexpr Metric kHpaWanted = OfHpas("hpa_wanted_replicas", false);
inline constexpr Metric kHpaTarget = OfHpas("hpa_target", true);
inline constexpr Metric kHpaMeasured = OfHpas("hpa_measured", false);
inline constexpr Metric kHpaLoad = OfHpas("hpa_load", false);
// It is 1 for as long as the metric is in the state that the labels hpa_state and hpa_why give.
inline constexpr Metric kHpaState = OfHpas("hpa_state", true);

inline constexpr std::array kHpaRecords = {&kHpaReplicas, &kHpaReady, &kHpaWanted, &kHpaTarget,
                                           &kHpaMeasured, &kHpaLoad,  &kHpaState};

}  // namespace usage_adapter
