// The cloud-monitoring source: GKE's own GPU metrics, managed DCGM's where those are missing or
// older, and users' filters. It is live or replays a saved reply, and both go through decoder.h.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "google/monitoring/monitoring_client.h"
#include "google/monitoring/monitoring_service.h"
#include "model/metric.h"
#include "sources/cloud_monitoring/decoder.h"
#include "sources/common/source.h"

namespace usage_adapter {

const SourceType& CloudMonitoringType();

// A user's metric that is given by a Cloud Monitoring filter.
class FilterMetric {
 public:
  static absl::Status Check(const UserMetric& metric);
  // `metric` has passed that.
  explicit FilterMetric(UserMetric metric) : metric_(std::move(metric)) {}

  const std::string& name() const { return metric_.name; }

  // `query` has its interval. A gauge's points are raw, and a counter's are rates a second.
  absl::StatusOr<SeriesReading> Read(const MonitoringClient& client, TimeSeriesQuery query,
                                     const ClusterIdentity& cluster, int64_t max_series,
                                     const std::stop_token& stop);

 private:
  absl::StatusOr<MetricDescriptor> Describe(const MonitoringClient& client,
                                            const std::string& project,
                                            const std::stop_token& stop) const;

  UserMetric metric_;
  std::optional<MetricDescriptor> descriptor_;
};

struct LiveOptions {
  // Also reads GKE's managed DCGM metrics.
  bool dcgm = true;
  SourceTiming timing{};
  SourceLimits limits{};
};

// Reads one cluster's GPU series from Cloud Monitoring. It asks for raw points: alignment would
// move a dead pod's last point forward, and make it look fresh.
class LiveSource final : public Source {
 public:
  LiveSource(std::shared_ptr<MonitoringService> service, LiveOptions options);

  absl::Status AddMetric(const UserMetric& metric) override;
  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

 private:
  struct Round;

  PollResult ReadGpus(Round& round, const PerMeasure<bool>& wanted);
  absl::Status ReadManagedDcgm(Round& round, const PerMeasure<bool>& wanted,
                               TimeSeriesDecoder& decoder);
  absl::Time AskSince(absl::Time last_success, absl::Time now) const;

  const std::shared_ptr<MonitoringService> service_;
  const LiveOptions options_;
  // InfinitePast for what the last poll did not want, whose samples have been dropped.
  PerMeasure<absl::Time> last_success_;
  PercentExporters percent_exporters_;
  // Each with the time of its last success.
  std::vector<std::pair<FilterMetric, absl::Time>> metrics_;
};

// Serves a saved JSON reply of timeSeries.list as if its newest point had just been measured.
// It reads the file at each poll, and contacts nothing.
class ReplaySource final : public Source {
 public:
  ReplaySource(const Clock& clock, std::string path, ClusterIdentity wanted, SourceLimits limits);

  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

 private:
  absl::StatusOr<PollResult> Decode(std::string_view text) const;

  const Clock& clock_;
  const std::string path_;
  const ClusterIdentity wanted_;
  const SourceLimits limits_;
};

}  // namespace usage_adapter
