#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/short_names.h"
#include "sources/yarn/apps.h"

namespace usage_adapter {

// The queues that an application's `queue` could mean.
std::vector<std::string> PathsOf(const std::string& name, const ShortNames& queues);

// One of the four totals, and its part of what was preempted.
struct PreemptionTotal {
  const char* metric;
  double (*of)(const Preempted&);
};
std::span<const PreemptionTotal> PreemptionTotals();

// Keeps a PreemptionLedger of applications' own figures, which is all that Hadoop 2.7 has. It knows
// how they name their queues, and what a failover does to their counts. No I/O.
class AppLedger {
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

  std::string Checkpoint() const;
  static absl::StatusOr<AppLedger> FromCheckpoint(const std::string& checkpoint);

 private:
  void Place(const QueueTree& tree);

  // Its accounts are paths. A parent's total includes its children's.
  PreemptionLedger ledger_;
  // Already in the root's total, under a name that fits no known queue yet.
  PreemptionLedger::Totals unplaced_;
  // Names that fitted several queues. What they had stays under the root alone.
  std::set<std::string> ambiguous_;
  std::optional<int64_t> active_since_;
  std::optional<int64_t> latest_ms_;
};

}  // namespace usage_adapter
