#pragma once

#include <map>
#include <optional>
#include <string>

#include <absl/time/time.h>
#include <nlohmann/json_fwd.hpp>

#include "base/json.h"
#include "base/shared_string.h"

namespace usage_adapter {

struct Preempted {
  void Add(const Preempted& more);
  bool operator==(const Preempted&) const = default;

  // YARN's containers other than AMs, or Kueue's Workloads.
  double tasks = 0;
  double am_containers = 0;
  double mb = 0;
  double vcores = 0;
};

// Turns jobs' own preemption counts, which is all that schedulers keep, into totals that never
// fall. Each rise of a job's count is taken once, and charged where the job is then, so totals are
// untouched when it moves or is deleted. No I/O.
class PreemptionLedger {
 public:
  // A job that has had a preemption.
  struct Job {
    // Raises `highest` to `counts`, and returns by how much.
    Preempted TakeRise(const Preempted& counts, absl::Time now);
    // Keeps it from being forgotten.
    void NoteListed(absl::Time now);

    Preempted highest{};
    // These two are for a scheduler whose counts start again when it does.
    std::optional<int64_t> active_since{};
    bool finished = false;
    absl::Time last_listed{};
  };
  // By whatever name the scheduler gives an account.
  using Totals = std::map<std::string, Preempted>;

  bool Knows(const SharedString& id) const { return jobs_.contains(id); }
  Job& JobOf(const SharedString& id) { return jobs_[id]; }
  // Drops the jobs that cannot be listed again.
  void ForgetOld(absl::Time now);

  void Charge(const std::string& account, const Preempted& rise) { totals_[account].Add(rise); }
  Preempted TotalOf(const std::string& account) const;
  const Totals& totals() const { return totals_; }

  // All that it remembers, as JSON, with the members of `more`, which has some. Histories keep
  // this, so later versions must go on reading it.
  std::string Checkpoint(nlohmann::json more) const;
  static PreemptionLedger FromCheckpoint(Json checkpoint);
  // For totals that a scheduler keeps in `more`.
  static nlohmann::json JsonOf(const Totals& totals);
  static Totals ReadTotals(Json totals);

 private:
  std::map<SharedString, Job> jobs_;
  Totals totals_;
};

}  // namespace usage_adapter
