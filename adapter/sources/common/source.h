// What a source is. Each type has a folder beside this one, and shows the rest of the adapter only
// its SourceType: its name, the metrics that it serves, and how to configure it. A Source then
// fetches and decodes when it is polled, and returns a reading for each metric. Intervals, ageing,
// impossible values, logs and the history are not its concern.
//
// The other headers here hold what several types share: HTTP options and credentials, finding and
// scraping servers, Prometheus's text format, DCGM's rows, the placing of users' series, and the
// ledger of preemptions.

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "base/json.h"
#include "config/config_section.h"
#include "model/metric.h"
#include "model/share_usage.h"
#include "model/timeline.h"
#include "os/clock.h"
#include "snapshots/cluster_view.h"
#include "snapshots/source_snapshot.h"

namespace usage_adapter {

class KubeApi;
class MonitoringService;

// What a poll is told.
struct PollContext {
  bool Wants(std::string_view metric) const { return !wanted || wanted->contains(metric); }

  // Both are null where there is no cluster.
  std::shared_ptr<const ClusterView> cluster{};
  KubeApi* api = nullptr;
  // A namespace's pods that a selector matches, even where `cluster` does not have that namespace.
  // It is empty where there is no cluster.
  std::function<absl::StatusOr<std::vector<Pod>>(const std::string&, const Selector&)> find_pods{};
  // The metrics to read, or nothing for all. A poll may read others too, if they come with them.
  std::optional<std::set<std::string_view>> wanted{};
  std::stop_token stop{};
  // Makes a part of the poll's result known while a slow rest is awaited. It may be empty.
  std::function<void(PollResult)> publish_early{};
};

// A saved reply of a monitoring system, from which a source can estimate its past.
struct SavedPast {
  std::string_view text{};
  // Its file, for messages.
  std::string origin{};
  std::optional<Millis> max_gap{};
};

// Fetches and decodes. Only one thread calls it, which is its poller's if it has one.
class Source {
 public:
  virtual ~Source() = default;
  // An error is that of every metric. A quota error is TooManyRequests, which makes the poller back
  // off.
  virtual absl::StatusOr<PollResult> Poll(const PollContext& context) = 0;

  // Before the first poll: has each poll fill in this metric's reading too. An error is what is
  // wrong with its query.
  virtual absl::Status AddMetric(const UserMetric& /*metric*/) { return absl::OkStatus(); }

  // Before the first poll: carries on from a poll's checkpoint. On an error it starts afresh.
  virtual absl::Status Restore(const std::string& /*checkpoint*/) {
    return BadRequest("this type of source keeps no totals");
  }

  // For a type that `knows_past`. With nothing `saved`, it goes by what its server remembers.
  virtual absl::StatusOr<Estimates> EstimatePast(const std::optional<SavedPast>& /*saved*/) {
    return BadRequest("this type of source knows nothing of the past");
  }

  // For a type that `keeps_shares`.
  virtual absl::StatusOr<ShareSettings> ReadShareSettings(const SettingsOverrides& /*given*/) {
    return BadRequest("this type of source keeps no shares");
  }
};

struct SourceTiming {
  // Overrides the source type's defaults with what `section` sets.
  void Read(ConfigSection& section);

  absl::Duration interval{};
  absl::Duration timeout{};
  // A type that has no default gets four intervals.
  absl::Duration max_age{};
  // As in SourceSnapshot.
  bool follows_pace = false;
};

struct SourceLimits {
  int64_t reply_bytes = int64_t{256} << 20;
  int64_t series = 200'000;
  int64_t nesting = JsonDocument::kDefaultNesting;
  absl::Duration longest_window{};
};

// Gives each reading its time, and makes an error of one that has more than `most_series`.
void FinishReadings(QueueReadings& readings, absl::Time time, int64_t most_series);

struct SourceType;

// One entry of `sources`.
struct ConfiguredSource {
  std::string name{};
  // Null only if the entry's type is not known.
  const SourceType* type = nullptr;
  // All that it serves: those of its type's that it does not turn off, then the user's.
  std::vector<std::string> metrics{};
  SourceTiming timing{};
  std::unique_ptr<Source> source{};
  // Each series that it reads is billed, so `serve` polls only for the metrics that are wanted.
  bool billed = false;
  // As in SourceSnapshot.
  bool is_outside = false;
  // The key under which a user's metric gives this source its query; empty if it takes none.
  std::string query_key{};
  // The files that `report shares` reads, if its type keeps shares.
  std::vector<std::string> accounting{};
  // For pass-through, if it is Cloud Monitoring.
  std::shared_ptr<MonitoringService> monitoring{};
};

// All that the rest of the adapter knows of a type of source.
struct SourceType {
  // Reads a source of this type, recording any problems in `section`. It contacts nothing.
  ConfiguredSource Configure(ConfigSection& section, const SourceLimits& limits,
                             const Clock& clock) const;

  // The value of `type` in the config.
  std::string_view name;
  // The built-in metrics that it serves.
  std::vector<std::string_view> metrics;
  void (*configure)(ConfigSection&, const SourceLimits&, const Clock&, ConfiguredSource&);
  // What to say when its polls succeed, and its queues' figures are still too old.
  std::string_view if_stale = "its polls take longer than maxAge; raise that";
  bool knows_past = false;
  bool keeps_shares = false;
};

}  // namespace usage_adapter
