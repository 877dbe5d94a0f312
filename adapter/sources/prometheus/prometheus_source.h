// The prometheus source, for any server with Prometheus's query API. It asks for DCGM's raw samples
// and for users' queries, and reply.h decodes the results.

#pragma once

#include <map>

#include "sources/common/credentials.h"
#include "sources/common/dcgm_rows.h"
#include "sources/common/http_options.h"
#include "sources/common/source.h"
#include "sources/prometheus/reply.h"

namespace usage_adapter {

const SourceType& PrometheusType();

struct PrometheusOptions {
  std::string url{};
  std::map<std::string, std::string> match_labels{};
  bool dcgm = true;
  // They go in the URL of each query.
  std::map<std::string, std::string> params{};
  HttpOptions http{};
  SourceTiming timing{};
  SourceLimits limits{};
};

// Reads DCGM's series and the user's queries from Prometheus, or a service with its query API.
class PrometheusSource final : public Source {
 public:
  // `credentials` may be null.
  PrometheusSource(PrometheusOptions options, std::unique_ptr<CloudCredentials> credentials)
      : options_(std::move(options)), credentials_(std::move(credentials)) {}

  absl::Status AddMetric(const UserMetric& metric) override {
    metrics_.push_back(metric);
    return absl::OkStatus();
  }
  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

 private:
  absl::StatusOr<PerMeasure<SeriesReading>> ReadGpus(const PollContext& context);
  absl::StatusOr<SeriesReading> ReadMetric(const UserMetric& metric, const std::stop_token& stop);
  // `time` is absent for the server's present.
  absl::Status Query(const std::string& query, std::optional<absl::Time> time,
                     const SeriesHandler& on_series, const std::stop_token& stop);
  absl::StatusOr<HttpReply> Send(const std::string& url, const std::stop_token& stop);

  const PrometheusOptions options_;
  const std::unique_ptr<CloudCredentials> credentials_;
  std::vector<UserMetric> metrics_;
  HttpClient http_;
  PercentExporters percent_exporters_;
  // Whether the last poll that could read them did read duty cycles, and memory.
  bool has_duty_ = false;
  bool has_memory_ = false;
  // Set once this poll's other queries would only fail the same way.
  absl::Status unreachable_;
};

}  // namespace usage_adapter
