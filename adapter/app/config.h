#pragma once

#include <span>
#include <string>
#include <vector>

#include "history/recorder.h"
#include "hpa/hpa.h"
#include "http/server/http_server.h"
#include "kube/access/reviewer.h"
#include "kube/watch/cluster_watcher.h"
#include "model/catalogue.h"
#include "passthrough/query_cache.h"
#include "sources/common/source.h"

namespace usage_adapter {

// The built-in metrics, with the types of source that serve each.
Catalogue BuiltInCatalogue();

// The whole config file. docs/configuration.md describes it.
struct Config {
  // An error has a line for each problem. `clock` must outlive the sources.
  static absl::StatusOr<Config> Load(const std::string& path, const Clock& clock);
  static absl::StatusOr<Config> Parse(const std::string& text, const std::string& path,
                                      const Clock& clock);

  // Of the sources whose type has `ability`, the one that has `name`, or with no name the only one.
  absl::StatusOr<ConfiguredSource*> OneSource(bool SourceType::* ability, const std::string& name);

  std::vector<ConfiguredSource> sources{};
  std::optional<HistoryOptions> history{};
  std::optional<PassThroughOptions> pass_through{};
  bool export_usage = false;
  AnswerOptions query{{.catalogue = BuiltInCatalogue()}};
  HttpLimits http{};
  ReviewCacheOptions review_cache{};
  WatchOptions watch{};
  // How long a source that is billed goes on reading a metric after the last request for it.
  absl::Duration idle_metric = absl::Minutes(30);
  // How long readiness waits for the first polls.
  absl::Duration first_poll_wait = absl::Seconds(30);
  // How long to go on serving while the cluster stops sending requests here.
  absl::Duration shutdown_delay = absl::Seconds(5);
  // From the signal to the exit.
  absl::Duration shutdown_timeout = absl::Seconds(30);
};

// Reads one entry of `metrics`, and gives it to its source and to the catalogue.
void ReadUserMetric(ConfigSection& section, std::span<ConfiguredSource> sources,
                    Catalogue& catalogue);

}  // namespace usage_adapter
