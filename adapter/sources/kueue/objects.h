#pragma once

#include <array>
#include <deque>
#include <limits>
#include <map>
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

// A Workload that waits, or that has been preempted. There may be very many.
struct KueueWorkload {
  SharedString local_queue{};
  // It has one only if it has been preempted.
  SharedString uid{};
  WorkloadDemand demand{};
  float preemptions = 0;
  bool waits = false;
  // A quantity of its own is unreadable or absurd, so it has no demand.
  bool is_odd = false;
};

// A Workload, as it was when a new count of its preemptions was seen.
struct PreemptedWorkload {
  SharedString uid{};
  double count = 0;
  // Where it held quota, if it still did.
  SharedString cluster_queue{};
  SharedString namespace_name{};
  SharedString local_queue{};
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
  using Workloads = std::map<std::string, std::map<SharedString, KueueWorkload>>;
  const Workloads& workloads() const { return workloads_; }

  // Each new count since the last call, in order, whether or not its Workload is still there.
  std::deque<PreemptedWorkload> TakePreemptions() { return std::exchange(rises_, {}); }

 private:
  void SetClusterQueue(const ObjectKey& key, Json object);
  void SetCohort(const ObjectKey& key, Json object);
  void SetLocalQueue(const ObjectKey& key, Json object);
  void SetWorkload(const ObjectKey& key, Json object);

  Owners cluster_queues_;
  Owners cohorts_;
  std::map<ObjectKey, LocalQueue> local_queues_;
  Workloads workloads_;
  std::deque<PreemptedWorkload> rises_;
};

}  // namespace usage_adapter
