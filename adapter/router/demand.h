#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/metric.h"
#include "os/clock.h"
#include "os/worker_pool.h"

namespace usage_adapter {

// Which metrics the sources that are billed should read: those that have lately been asked for.
// HPAs need no rule of their own, since the status board asks for each. Any thread may call it.
class Demand {
 public:
  enum class Start { kResting, kJustAsked, kAlways };

  // `wake` is called when a metric that was resting is wanted.
  Demand(const Clock& clock, const std::map<std::string, Start>& metrics, absl::Duration idle,
         std::function<void()> wake);

  // Notes a request, and gives the time until which it may wait for the metric's first reading.
  Instant Note(const Metric& metric);
  std::set<std::string_view> Wanted() const;

  // Never blocks. Calls `then` from another thread once `is_read`, or at `until`. False if too many
  // wait already.
  bool Await(std::function<bool()> is_read, Instant until, std::function<void()> then);
  // Drops whatever waits. Nothing may call Await() from then on.
  void EndWaits() { waiter_.reset(); }

 private:
  struct Lease {
    std::atomic<Instant> asked = Instant::InfinitePast();
    std::atomic<Instant> woken = Instant::InfinitePast();
    bool always = false;
  };

  Instant Renew(std::string_view feed, Instant now);

  const Clock& clock_;
  const absl::Duration idle_;
  const std::function<void()> wake_;
  std::map<std::string, Lease, std::less<>> leases_;
  std::optional<WorkerPool> waiter_;
};

}  // namespace usage_adapter
