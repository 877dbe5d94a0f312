#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "google/monitoring/monitoring_client.h"
#include "snapshots/source_snapshot.h"
#include "sources/common/dcgm_rows.h"

namespace usage_adapter {

// A Cloud Monitoring metric type that a measure is made from.
struct GoogleMetric {
  std::string_view type;
  std::string_view resource;
  Measure measure;
};

// The one that HPAs need most comes first, in case the quota runs out during a poll.
inline constexpr auto kGoogleMetrics = std::to_array<GoogleMetric>({
    {"kubernetes.io/container/accelerator/duty_cycle", "k8s_container", Measure::kDutyCycle},
    {"kubernetes.io/node/accelerator/duty_cycle", "k8s_node", Measure::kNodeDutyCycle},
    {"kubernetes.io/container/accelerator/memory_used", "k8s_container", Measure::kMemoryUsage},
    {"kubernetes.io/container/accelerator/memory_total", "k8s_container", Measure::kMemoryUsage},
});

// Turns time series, of any types and in any order, into one cluster's GPU series. A pod or a GPU
// that managed DCGM also reports gets the fresher series. No I/O.
class TimeSeriesDecoder {
 public:
  // Series of other clusters are skipped. A part of `wanted` that is empty is taken from the
  // series, which must then agree on it. `max_series` is for each metric type.
  TimeSeriesDecoder(ClusterIdentity wanted, int64_t max_series);

  absl::Status Add(const MonitoredSeries& series);

  const DcgmRows& dcgm() const { return dcgm_; }

  ClusterIdentity identity() const { return found_.value_or(wanted_); }

  PerMeasure<SeriesReading> Finish(PercentExporters* remembered = nullptr) &&;

 private:
  using Key = std::array<SharedString, 5>;

  static Key KeyOf(const Series& series);

  // False if it is another cluster's.
  absl::StatusOr<bool> IsOurs(const MonitoredSeries& series);

  const ClusterIdentity wanted_;
  const int64_t max_series_;
  std::optional<ClusterIdentity> found_;
  // Memory is in bytes until each GPU's size is known.
  PerMeasure<SeriesReading> gkes_;
  std::map<Key, double> memory_sizes_;
  DcgmRows dcgm_;
};

}  // namespace usage_adapter
