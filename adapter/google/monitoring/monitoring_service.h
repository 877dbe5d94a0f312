// Cloud Monitoring, over gRPC. The cloud-monitoring source and pass-through share one
// MonitoringService, which knows the endpoint, the credentials and the cluster, and take a
// MonitoringClient from it for each round of calls. Protobuf goes no further than this folder and
// the reader of saved replies.

#pragma once

#include <functional>

#include "base/mutex.h"
#include "google/monitoring/monitoring_client.h"

namespace usage_adapter {

struct MonitoringOptions {
  // Empty parts come from the metadata server.
  ClusterIdentity identity{};
  std::string metadata_host{};
  std::string endpoint = "monitoring.googleapis.com:443";
  // No TLS and no credentials.
  bool plaintext = false;
  std::function<absl::StatusOr<ClientTls>()> load_tls = [] { return ClientTls(); };
  // With neither, tokens come from the metadata server.
  std::string bearer_token_file{};
  std::string credentials_file{};
  absl::Duration timeout{};
  int64_t max_reply_bytes = 0;
};

// Where Cloud Monitoring is, and who asks. A source shares it with pass-through, so any thread may
// call it.
class MonitoringService {
 public:
  MonitoringService(const Clock& clock, MonitoringOptions options);

  absl::StatusOr<ClusterIdentity> Identity(const std::stop_token& stop);
  // Needs no cluster to be known.
  absl::StatusOr<std::string> Project(const std::stop_token& stop);

  // The end of the interval to ask about. It is an error while the wall clock is behind samples
  // that were already read, since the old ones that it would then fetch would look fresh.
  absl::StatusOr<absl::Time> Now();

  // A connection for each poll costs little, and follows renewed TLS files and changed addresses.
  // It must not outlive the service.
  absl::StatusOr<MonitoringClient> Connect(const std::stop_token& stop);

 private:
  absl::StatusOr<AccessToken> Token(const std::stop_token& stop);

  void NoteTimePassed(absl::Time time);

  const Clock& clock_;
  const MonitoringOptions options_;
  MetadataServer metadata_;
  Mutex mutex_;
  ClusterIdentity identity_ ABSL_GUARDED_BY(mutex_);
  TokenSource tokens_ ABSL_GUARDED_BY(mutex_);
  // The true time was no earlier than this.
  Moment earliest_ ABSL_GUARDED_BY(mutex_){.wall = absl::InfinitePast()};
};

// The filter for one metric type of one cluster. Managed Prometheus has its own resource, on which
// the cluster's label is another.
std::string ClusterFilter(std::string_view type, std::string_view resource_type,
                          const ClusterIdentity& identity);

inline constexpr std::string_view kPrometheusTarget = "prometheus_target";

}  // namespace usage_adapter
