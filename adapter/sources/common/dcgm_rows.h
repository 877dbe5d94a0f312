#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/status.h"
#include "sources/common/dcgm_device.h"
#include "sources/common/source.h"

namespace usage_adapter {

// What a GPU series measures, always in percent.
enum class Measure { kNodeDutyCycle, kDutyCycle, kMemoryUsage };
inline constexpr std::array kAllMeasures = {Measure::kNodeDutyCycle, Measure::kDutyCycle,
                                            Measure::kMemoryUsage};

// The metric that each feeds.
inline constexpr auto kMeasureMetrics =
    std::to_array<std::string_view>({"node_gpu_duty_cycle", "gpu_duty_cycle", "gpu_memory_usage"});

inline std::string MetricOf(Measure measure) {
  return std::string(kMeasureMetrics.at(static_cast<size_t>(measure)));
}

template <typename T>
struct PerMeasure {
  T& operator[](Measure measure) { return values.at(static_cast<size_t>(measure)); }
  const T& operator[](Measure measure) const { return values.at(static_cast<size_t>(measure)); }

  std::array<T, kAllMeasures.size()> values;
};

bool WantsGpus(const PollContext& context);
PollResult PollOfGpus(PerMeasure<SeriesReading> readings);

// Each figure has its name up to exporter 4.8, and then that from 4.9. Duty cycles come first.
enum class DcgmField {
  kGpuUtil,
  kUtilRatio,
  kEngineActive,
  kEngineRatio,
  kUsed,
  kUsedBytes,
  kTotal,
  kTotalBytes,
  kFree,
  kFreeBytes,
  kReserved,
  kReservedBytes
};

inline bool IsOfMemory(DcgmField field) { return field >= DcgmField::kUsed; }

// In the order of DcgmField.
inline constexpr auto kDcgmNames = std::to_array<std::string_view>(
    {"DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_GPU_UTIL_RATIO", "DCGM_FI_PROF_GR_ENGINE_ACTIVE",
     "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_USED_BYTES",
     "DCGM_FI_DEV_FB_TOTAL", "DCGM_FI_DEV_FB_CAPACITY_BYTES", "DCGM_FI_DEV_FB_FREE",
     "DCGM_FI_DEV_FB_FREE_BYTES", "DCGM_FI_DEV_FB_RESERVED", "DCGM_FI_DEV_FB_RESERVED_BYTES"});

// The exporters whose GPU_UTIL_RATIO has shown itself to be a whole percentage, as DCGM 4.6's is. A
// source keeps this between polls, since an idle one's 0 and 1 would fit either scale.
using PercentExporters = std::set<std::string, std::less<>>;

// What a source knows of a row better than its labels do. Each may be empty.
struct RowOrigin {
  std::string_view node{};
  std::string_view exporter{};
};

// Ignores case. Nothing for a metric that no measure is made from.
std::optional<DcgmField> FindDcgmField(std::string_view name);

// The same for a Cloud Monitoring type: prometheus.googleapis.com/NAME/gauge.
std::optional<DcgmField> FindManagedDcgmField(std::string_view type);

// Turns dcgm-exporter's rows, in any order and however they were carried, into series that mean the
// same on all hardware. docs/gpus.md gives the rules. No I/O.
class DcgmRows {
 public:
  // `max_series` is for each field.
  explicit DcgmRows(int64_t max_series) : max_series_(max_series) {}

  absl::Status Add(DcgmField field, const SeriesLabels& labels, std::span<const Point> points,
                   RowOrigin origin = {});

  int64_t CountOf(DcgmField field) const { return series_.at(static_cast<size_t>(field)); }
  // An error once there have been too many series, after which the rows are incomplete.
  const absl::Status& status() const { return status_; }

  // Each reading only adds to earlier ones.
  PerMeasure<SeriesReading> Finish(PercentExporters* remembered = nullptr) &&;

 private:
  DcgmOwner OwnerOf(const SeriesLabels& labels);
  void DisownExporters(DcgmDevice& device) const;
  void LearnScales(PercentExporters& percent) const;

  const int64_t max_series_;
  absl::Status status_;
  std::array<int64_t, kDcgmNames.size()> series_{};
  // In the order in which they came, so that a node's are near each other in memory.
  std::deque<DcgmDevice> devices_;
  // Each one's place there, by Series::gpu in lower case.
  std::unordered_map<std::string, size_t> places_;
  // The exporters whose ratios are surely from 0 to 1.
  std::set<std::string, std::less<>> ratio_exporters_;
  // Pods that Prometheus has labelled as the target of a scrape.
  std::set<std::pair<std::string, std::string>> exporters_;
};

}  // namespace usage_adapter
