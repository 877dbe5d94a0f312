#pragma once

#include <array>

#include "sources/common/scraper.h"
#include "sources/inference/servers.h"

namespace usage_adapter {

// The readings of one poll, made one server at a time.
class ServerReadings {
 public:
  ServerReadings();

  // `server` has the labels that its series share.
  void Add(const Series& server, const ServerFigures& figures, absl::Time now);

  void Fail(const Series& server, const absl::Status& why);

  PollResult Finish(const absl::Status& problem = absl::OkStatus()) &&;

 private:
  std::array<SeriesReading, kInferenceMetrics.size()> readings_;
};

// OK if it is a model server's page.
absl::Status CheckPage(const Scrape& scrape);

}  // namespace usage_adapter
