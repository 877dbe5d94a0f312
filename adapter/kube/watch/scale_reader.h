#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "kube/client/kube_api.h"
#include "model/workloads.h"
#include "os/clock.h"
#include "os/worker_pool.h"

namespace usage_adapter {

// Reads /scale of any kind, finding its URL through discovery. For one thread.
class ScaleReader {
 public:
  explicit ScaleReader(KubeApi& api) : api_(api) {}

  // NotFound if the kind or the object does not exist.
  absl::StatusOr<Scale> Read(const std::string& namespace_name, const WorkloadRef& ref,
                             const std::stop_token& stop);

 private:
  struct Resource {
    // Such as "/apis/apps/v1".
    std::string version_path;
    std::string plural;
  };

  absl::StatusOr<Resource> Discover(const WorkloadRef& ref, const std::stop_token& stop);

  KubeApi& api_;
  // By group and kind.
  std::map<std::pair<std::string, std::string>, Resource> resources_;
};

// Keeps reading the /scale of targets that cannot be watched. Namespaces take turns, one target at
// a time, so that many targets or hanging ones delay only their own namespace. For one thread.
class ScalePoller {
 public:
  // By namespace.
  using Targets = std::map<std::string, std::set<WorkloadRef>>;
  // It is called from any thread. An absent scale is that of a target that is no longer wanted.
  using OnScale = std::function<void(const std::string& namespace_name, const WorkloadRef&,
                                     std::optional<absl::StatusOr<Scale>>)>;

  ScalePoller(const Clock& clock, KubeApi& api, OnScale on_scale)
      : clock_(clock), api_(api), on_scale_(std::move(on_scale)) {}

  // Begins or resumes the round of each namespace that is not being read. It never blocks.
  void Tick(const Targets& wanted);

 private:
  // Only whoever set `busy` may touch the rest.
  struct Round {
    explicit Round(KubeApi& api) : reader(api) {}

    ScaleReader reader;
    std::set<WorkloadRef> targets;
    std::vector<WorkloadRef> left;
    // When its last read ended, if that was slow.
    std::optional<Instant> slow_at;
    std::atomic<bool> busy = false;
  };

  void Begin(const std::string& namespace_name, const std::set<WorkloadRef>& targets, Round& round);
  void ReadNext(const std::string& namespace_name, Round& round, WorkerPool& workers);

  const Clock& clock_;
  KubeApi& api_;
  const OnScale on_scale_;
  std::map<std::string, Round> rounds_;
  // How many of the reads under way are for namespaces whose last one was slow.
  std::atomic<int> slow_reads_ = 0;
  // It is made when it is first needed, and comes last because its threads use the rest.
  std::unique_ptr<WorkerPool> workers_;
};

}  // namespace usage_adapter
