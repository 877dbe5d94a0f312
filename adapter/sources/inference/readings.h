#pragma once

#include <array>

#include "sources/common/scraper.h"
#include "sources/inference/servers.h"

namespace usage_adapter {

// The readings of one poll, made one server at a time.
class ServerReadings {
 public:
  // `began` is no later than any of its points.
  explicit ServerReadings(absl::Time began);

  // `server` has the labels that its series share.
  void Add(const Series& server, const ServerFigures& figures, absl::Time now);

  void Fail(const Series& server, const absl::Status& why);

  // The series so far. Until the poll ends, the pods that fail are taken to be those of `last`.
  PollResult SoFar(const ServerReadings& last) const;
  // The same with its series left out, to be the next poll's `last`.
  ServerReadings FailuresAlone() const;

  PollResult Finish(const absl::Status& problem = absl::OkStatus()) &&;

 private:
  std::array<SeriesReading, kInferenceMetrics.size()> readings_;
};

// OK if it is a model server's page.
absl::Status CheckPage(const Scrape& scrape);

}  // namespace usage_adapter
