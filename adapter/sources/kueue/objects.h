#pragma once

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/shared_string.h"
#include "model/workloads.h"

namespace usage_adapter {

// Quota is kept for each of these: a flavor, and a resource by our name for it.
using FlavorResource = std::pair<std::string, std::string>;

// Amounts are in the resource's own unit, such as cores or bytes.
struct Quota {
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  double nominal = 0;
  double borrowing_limit = kNoLimit;
  double lending_limit = kNoLimit;
};

// What a ClusterQueue's Workloads hold.
struct QuotaHeld {
  // It includes `admitted` and `borrowed`.
  double reserved = 0;
  double admitted = 0;
  double borrowed = 0;
};

struct WorkloadCounts {
  double pending = 0;
  double reserving = 0;
  double admitted = 0;
};

// A ClusterQueue or a Cohort. A Cohort has only the first two.
struct QuotaOwner {
  std::string parent{};
  std::map<FlavorResource, Quota> quotas{};
  std::map<FlavorResource, QuotaHeld> held{};
  WorkloadCounts counts{};
};

struct LocalQueue {
  std::string cluster_queue{};
  bool stopped = false;
};

// In GPUs, cores and MiB.
using WorkloadDemand = std::array<double, 3>;

struct PendingWorkload {
  SharedString local_queue{};
  // It has none if a quantity of its own is unreadable or absurd.
  std::optional<WorkloadDemand> demand{};
};

// A Workload, as it was when its count of preemptions was seen.
struct PreemptedWorkload {
  std::string uid{};
  double count = 0;
  // Where it held quota, if it still did.
  std::string cluster_queue{};
  ObjectKey local_queue{};
};

// What is known of Kueue's objects, of any API version. No I/O.
class KueueObjects {
 public:
  // One of the four resources.
  struct Kind {
    const char* plural;
    std::vector<std::string_view> fields;
    // An object that does not exist has been deleted.
    void (KueueObjects::*set)(const ObjectKey& key, Json object);
  };
  static const std::array<Kind, 4>& Kinds();

  // Forgets its objects, but not the preemptions that they have had.
  void Clear(const Kind& kind);

  using Owners = std::map<std::string, absl::StatusOr<QuotaOwner>>;

  const Owners& cluster_queues() const { return cluster_queues_; }
  const Owners& cohorts() const { return cohorts_; }
  // Null if there is none.
  const LocalQueue* FindLocalQueue(const ObjectKey& key) const;
  // By namespace, then by name.
  const std::map<std::string, std::map<SharedString, PendingWorkload>>& pending() const {
    return pending_;
  }

  // Each rise since the last call, in order, whether or not its Workload is still there; then every
  // Workload that has a count.
  std::vector<PreemptedWorkload> TakePreemptions();

 private:
  void SetClusterQueue(const ObjectKey& key, Json object);
  void SetCohort(const ObjectKey& key, Json object);
  void SetLocalQueue(const ObjectKey& key, Json object);
  void SetWorkload(const ObjectKey& key, Json object);

  Owners cluster_queues_;
  Owners cohorts_;
  std::map<ObjectKey, LocalQueue> local_queues_;
  // Only the Workloads that wait, or that have been preempted, are kept.
  std::map<std::string, std::map<SharedString, PendingWorkload>> pending_;
  std::map<ObjectKey, PreemptedWorkload> preempted_;
  std::vector<PreemptedWorkload> rises_;
};

}  // namespace usage_adapter
