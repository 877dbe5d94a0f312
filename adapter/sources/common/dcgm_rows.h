#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/status.h"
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

enum class DcgmField { kGpuUtil, kEngineActive, kUsed, kFree, kReserved, kTotal };

// In the order of DcgmField.
inline constexpr auto kDcgmNames = std::to_array<std::string_view>(
    {"DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_DEV_FB_USED",
     "DCGM_FI_DEV_FB_FREE", "DCGM_FI_DEV_FB_RESERVED", "DCGM_FI_DEV_FB_TOTAL"});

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

  // `node` is the node's name, if that is known better than the labels say.
  absl::Status Add(DcgmField field, const SeriesLabels& labels, std::span<const Point> points,
                   std::string_view node = "");

  bool empty() const { return devices_.empty(); }
  // An error once there have been too many series, after which the rows are incomplete.
  const absl::Status& status() const { return status_; }

  // Each reading only adds to earlier ones.
  PerMeasure<SeriesReading> Finish() &&;

 private:
  // Empty for the device's own row.
  struct Owner {
    std::string namespace_name;
    std::string pod;
    std::string container;

    auto operator<=>(const Owner&) const = default;
  };

  // By field. An impossible value is kept as NaN, since its row still shows how the GPU is shared.
  using Fields = std::array<std::vector<Point>, kDcgmNames.size()>;

  struct Device {
    Series labels;
    std::map<Owner, Fields> rows;
    // The last such values, as they came.
    double impossible_duty = 0;
    double impossible_memory = 0;
  };

  Owner OwnerOf(const SeriesLabels& labels);
  void DisownExporters(Device& device) const;
  void FinishDevice(Device& device);

  const int64_t max_series_;
  absl::Status status_;
  std::array<int64_t, kDcgmNames.size()> series_{};
  // By Series::gpu.
  std::unordered_map<std::string, Device> devices_;
  // Pods that Prometheus has labelled as the target of a scrape.
  std::set<std::pair<std::string, std::string>> exporters_;
  PerMeasure<SeriesReading> readings_;
};

}  // namespace usage_adapter
