// The prometheus source, for any server with Prometheus's query API. It asks for DCGM's raw samples
// and for users' queries, and reply.h decodes the results.

#pragma once

#include <map>

#include "google/auth/token_source.h"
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
  TlsFiles tls{};
  HttpAuth auth{};
  bool google_auth = false;
  // With none, Google's tokens come from the metadata server.
  std::string credentials_file{};
  SourceTiming timing{};
  SourceLimits limits{};
};

// Reads DCGM's series and the user's queries from Prometheus, or a service with its query API.
class PrometheusSource final : public Source {
 public:
  PrometheusSource(const Clock& clock, PrometheusOptions options);

  absl::Status AddMetric(const UserMetric& metric) override {
    metrics_.push_back(metric);
    return absl::OkStatus();
  }
  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

 private:
  absl::StatusOr<PerMeasure<SeriesReading>> ReadGpus(const std::stop_token& stop);
  absl::StatusOr<SeriesReading> ReadMetric(const UserMetric& metric, const std::stop_token& stop);
  // `time` is absent for the server's present.
  absl::Status Query(const std::string& query, std::optional<absl::Time> time,
                     const SeriesHandler& on_series, const std::stop_token& stop);
  absl::StatusOr<HttpReply> Send(const std::string& url, const std::stop_token& stop);

  const PrometheusOptions options_;
  std::vector<UserMetric> metrics_;
  HttpClient http_;
  MetadataServer metadata_;
  TokenSource tokens_;
  bool window_filled_ = false;
  // Set once this poll's other queries would only fail the same way.
  absl::Status unreachable_;
};

}  // namespace usage_adapter
