#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/queues.h"
#include "sources/yarn/apps.h"

namespace usage_adapter {

// The queues that an application's `queue` could mean.
std::vector<std::string> PathsOf(const std::string& name, const QueueTree& tree);

// One of the four totals, and its part of what was preempted.
struct PreemptionTotal {
  const char* metric;
  double (*of)(const Preempted&);
};
std::span<const PreemptionTotal> PreemptionTotals();

// Turns applications' own preemption figures, which is all that Hadoop 2.7 has, into totals per
// queue. Each rise is charged once, to the queue that the application is then in, so totals are
// untouched when it moves or is evicted from the list. No I/O.
class PreemptionLedger {
 public:
  // The finishedTimeBegin to ask with, or nothing before the first listing, which asks for all.
  std::optional<int64_t> FinishedSince() const;

  // `active_since` is the ResourceManager's startedOn, if known. An application may be listed
  // twice.
  void Record(const std::vector<YarnApp>& apps, std::optional<int64_t> active_since,
              const QueueTree& tree, absl::Time now);

  // The four totals, for the queues of `tree` and for deleted ones that had preemptions.
  QueueReadings Readings(const QueueTree& tree) const;
  static QueueReadings Failed(const absl::Status& error);

  // All that it remembers, as JSON. Histories keep this, so later versions must go on reading it.
  std::string Checkpoint() const;
  static absl::StatusOr<PreemptionLedger> FromCheckpoint(const std::string& checkpoint);

 private:
  struct Counted {
    Preempted highest{};
    bool finished = false;
    std::optional<int64_t> active_since{};
    absl::Time last_listed{};
  };

  static bool WasReset(const Counted& counted, const YarnApp& app,
                       std::optional<int64_t> active_since);
  void Place(const QueueTree& tree);

  // Only the applications that have had a preemption.
  std::map<std::string, Counted> counted_;
  // By path. A parent's includes its children's.
  std::map<std::string, Preempted> totals_;
  // Already in the root's total, under a name that fits no known queue yet.
  std::map<std::string, Preempted> unplaced_;
  // Names that fitted several queues. What they had stays under the root alone.
  std::set<std::string> ambiguous_;
  std::optional<int64_t> active_since_;
  std::optional<int64_t> latest_ms_;
};

}  // namespace usage_adapter
