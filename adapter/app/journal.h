#pragma once

#include <map>
#include <string>
#include <vector>

#include "history/recorder.h"
#include "query/current_usage.h"
#include "router/status_board.h"
#include "snapshots/world.h"

namespace usage_adapter {

// Tells the history what no poll does: how each HPA stands, and which pods hold GPUs that nothing
// measures. For one thread.
class Journal {
 public:
  // A figure that stands still is written again this often. A change is written at once.
  static constexpr absl::Duration kInterval = absl::Seconds(15);

  explicit Journal(std::vector<std::string> pod_labels) : pod_labels_(std::move(pod_labels)) {}

  // What there is to write after one pass over the HPAs, which may be no sample.
  PollRecord Review(const StatusBoard::Rows& rows, const World& world);

 private:
  using Figures = std::map<std::pair<const Metric*, std::string>, double>;

  const std::vector<std::string> pod_labels_;
  // By metric and encoded labels.
  Figures written_;
  // Finding these takes a look at every pod, so it is done only once an interval.
  std::vector<UsageSample> silent_;
  Instant next_in_full_ = Instant::InfinitePast();
};

}  // namespace usage_adapter
