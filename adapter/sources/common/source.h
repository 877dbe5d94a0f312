#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "config/config_section.h"
#include "model/poll_result.h"
#include "model/user_metric.h"
#include "os/clock.h"

namespace usage_adapter {

class KubeApi;
class MonitoringService;

// Fetches and decodes. Only its poller's thread calls it.
class Source {
 public:
  virtual ~Source() = default;
  // A quota error is TooManyRequests, which makes the poller back off.
  virtual PollResult Poll(const std::stop_token& stop) = 0;
  // Before the first poll, where there is a cluster. `api` outlives the polls.
  virtual void UseCluster(KubeApi& /*api*/) {}

  // Before the first poll: has each poll fill in this metric's reading too. An error is what is
  // wrong with its query.
  virtual absl::Status AddMetric(const UserMetric& /*metric*/) { return absl::OkStatus(); }

  // Before the first poll: carries on from a poll's checkpoint. On an error it starts afresh.
  virtual absl::Status Restore(const std::string& /*checkpoint*/) {
    return BadRequest("this type of source keeps no totals");
  }
};

struct SourceTiming {
  // Overrides the source type's defaults with what `section` sets.
  void Read(ConfigSection& section);

  absl::Duration interval{};
  absl::Duration timeout{};
  // A type that has no default gets four intervals.
  absl::Duration max_age{};
};

struct SourceLimits {
  int64_t reply_bytes = int64_t{256} << 20;
  int64_t series = 200'000;
  int64_t nesting = JsonDocument::kDefaultNesting;
  absl::Duration longest_window{};
};

// One entry of `sources`.
struct ConfiguredSource {
  std::string name{};
  SourceKind kind = SourceKind::kGpus;
  SourceTiming timing{};
  std::unique_ptr<Source> source{};
  // The key under which a user's metric gives this source its query; empty if it takes none.
  std::string query_key{};
  // For pass-through, if it is Cloud Monitoring.
  std::shared_ptr<MonitoringService> monitoring{};
};

}  // namespace usage_adapter
