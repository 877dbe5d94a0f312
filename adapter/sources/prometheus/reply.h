#pragma once

#include <functional>
#include <string_view>

#include "model/series.h"
#include "sources/common/source.h"

namespace usage_adapter {

absl::Time PrometheusTime(double seconds);

// Takes one series, which has only `labels`, sorted and without the name, and `points`. A histogram
// has none.
using SeriesHandler = std::function<absl::Status(Series)>;

// Reads the body of a reply from /api/v1/query, whatever its HTTP status. A value that is not a
// finite number becomes NaN. After an error, the series seen are incomplete. The server's own words
// are only for the log. No I/O.
absl::Status ReadQueryReply(std::string_view body, int64_t max_nesting,
                            const SeriesHandler& on_series);

// Keeps series of other clusters out of one query's results.
class ClusterGuard {
 public:
  // `match` must outlive it.
  explicit ClusterGuard(const std::map<std::string, std::string>& match) : match_(match) {}

  // False if a label of `match` has another value. An error if the rest are of several clusters.
  absl::StatusOr<bool> Admits(const SeriesLabels& labels);

 private:
  const std::map<std::string, std::string>& match_;
  std::map<std::string_view, std::string> seen_;
};

}  // namespace usage_adapter
