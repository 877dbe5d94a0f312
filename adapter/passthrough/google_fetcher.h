#pragma once

#include <map>

#include "base/mutex.h"
#include "google/monitoring/monitoring_service.h"
#include "passthrough/query_cache.h"

namespace usage_adapter {

// Makes the calls behind a pass-through query. They block, and any thread may make them.
class GoogleFetcher {
 public:
  GoogleFetcher(const Clock& clock, PassThroughOptions options)
      : clock_(clock), options_(std::move(options)) {}

  // A QueryCache::Fetch.
  absl::StatusOr<Fetched> Fetch(const GoogleQuery& query, const std::stop_token& stop);

 private:
  struct KnownDescriptor {
    absl::StatusOr<MetricDescriptor> descriptor;
    Instant expires;
  };

  absl::StatusOr<Fetched> Ask(const GoogleQuery& query, const std::stop_token& stop);
  absl::StatusOr<MetricDescriptor> Describe(const MonitoringClient& client,
                                            const std::string& project, const std::string& type,
                                            const std::stop_token& stop);
  // An item's value may be one that no HPA can use.
  absl::StatusOr<Fetched> FetchItems(const MonitoringClient& client, const TimeSeriesQuery& query,
                                     const std::stop_token& stop) const;
  absl::StatusOr<Fetched> FetchPods(const MonitoringClient& client, const GoogleQuery& query,
                                    const std::string& type, TimeSeriesQuery series,
                                    const std::stop_token& stop) const;
  absl::StatusOr<Fetched> FetchGpus(const MonitoringClient& client, const std::string& type,
                                    const std::stop_token& stop) const;

  const Clock& clock_;
  const PassThroughOptions options_;
  Mutex mutex_;
  // By project and type.
  std::map<std::pair<std::string, std::string>, KnownDescriptor> descriptors_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace usage_adapter
