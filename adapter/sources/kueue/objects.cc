#include "sources/kueue/objects.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

constexpr const char* kGpu = "nvidia.com/gpu";
// A Workload that asks for more can never run, and would drown the others' demand.
constexpr double kMostDemand = 1e9;
constexpr double kMostPreemptions = 1e6;

// It is NaN if it is unreadable or negative.
double QuantityOf(Json quantity, double if_absent = 0) {
  if (!quantity.Exists()) return if_absent;
  const std::optional<double> number = quantity.Number();
  const double value = number ? *number : ParseQuantity(quantity.String()).value_or(-1);
  return value >= 0 ? value : NAN;
}

template <typename Visitor>
void ForEachResource(Json flavors, Visitor visit) {
  for (const Json flavor : flavors.Items()) {
    for (const Json resource : flavor["resources"].Items()) {
      const std::string name = resource["name"].String();
      visit(FlavorResource(flavor["name"].String(), name == kGpu ? "gpu" : name), resource);
    }
  }
}

absl::StatusOr<QuotaOwner> DecodeOwner(Json object) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  QuotaOwner owner;
  // Each version has its own word for it.
  for (const char* key : {"cohortName", "cohort", "parentName", "parent"})
    owner.parent += spec[key].String();
  absl::Status problem;
  const auto read = [&](Json parent, const char* key, double if_absent = 0) {
    const double value = QuantityOf(parent[key], if_absent);
    if (std::isnan(value))
      problem.Update(Unavailable("its {} is not a quantity of 0 or more", key));
    return value;
  };
  for (const Json group : spec["resourceGroups"].Items()) {
    ForEachResource(group["flavors"], [&](const FlavorResource& key, Json quota) {
      owner.quotas[key] = {read(quota, "nominalQuota"),
                           read(quota, "borrowingLimit", Quota::kNoLimit),
                           read(quota, "lendingLimit", Quota::kNoLimit)};
    });
  }
  ForEachResource(status["flavorsUsage"], [&](const FlavorResource& key, Json held) {
    owner.held[key].admitted = read(held, "total");
  });
  // Before Kueue 0.5, all that was held was admitted.
  ForEachResource(status[status.Has("flavorsReservation") ? "flavorsReservation" : "flavorsUsage"],
                  [&](const FlavorResource& key, Json held) {
                    owner.held[key].reserved = read(held, "total");
                    owner.held[key].borrowed = read(held, "borrowed");
                  });
  const double admitted = read(status, "admittedWorkloads");
  owner.counts = {read(status, "pendingWorkloads"), read(status, "reservingWorkloads", admitted),
                  admitted};
  RETURN_IF_ERROR(problem);
  return owner;
}

void SetOwner(KueueObjects::Owners& owners, std::string_view kind, const std::string& name,
              Json object) {
  if (!object.Exists()) {
    owners.erase(name);
    return;
  }
  owners.insert_or_assign(
      name, WithContext(fmt::format("{} {}", kind, Excerpt(name)), DecodeOwner(object)));
}

// The larger of two amounts, unless either is NaN.
double LargerAmount(double a, double b) { return a < b || std::isnan(b) ? b : a; }

// As the scheduler of Kubernetes counts it. A limit stands for a request that is not written.
double RequestOfPod(Json spec, const char* resource) {
  const auto request = [&](Json holder) {
    const Json resources = holder["resources"];
    return QuantityOf(resources["requests"][resource], QuantityOf(resources["limits"][resource]));
  };
  double running = 0;
  double starting = 0;
  for (const Json container : spec["initContainers"].Items()) {
    starting = LargerAmount(starting, running + request(container));
    if (container["restartPolicy"].String() == "Always") running += request(container);
  }
  for (const Json container : spec["containers"].Items()) running += request(container);
  return QuantityOf(spec["resources"]["requests"][resource], LargerAmount(running, starting)) +
         QuantityOf(spec["overhead"][resource]);
}

double DemandFor(Json workload, const char* resource) {
  double total = 0;
  const Json status = workload["status"];
  // Kueue's own figure takes in LimitRanges and transformations, but is absent until it has tried
  // the Workload.
  const std::vector<Json> tried = status["resourceRequests"].Items();
  for (const Json pod_set : tried) total += QuantityOf(pod_set["resources"][resource]);
  if (!tried.empty()) return total;
  for (const Json pod_set : workload["spec"]["podSets"].Items()) {
    double count = QuantityOf(pod_set["count"], 1);
    for (const Json done : status["reclaimablePods"].Items()) {
      if (done["name"].String() == pod_set["name"].String()) count -= QuantityOf(done["count"]);
    }
    total += LargerAmount(count, 0) * RequestOfPod(pod_set["template"]["spec"], resource);
  }
  return total;
}

std::optional<WorkloadDemand> DemandOf(Json workload) {
  const WorkloadDemand demand = {DemandFor(workload, kGpu), DemandFor(workload, "cpu"),
                                 DemandFor(workload, "memory") / (1 << 20)};
  return std::ranges::all_of(demand, [](double amount) { return amount <= kMostDemand; })
             ? std::optional(demand)
             : std::nullopt;
}

// Whether Kueue would count it as pending, if its LocalQueue runs.
bool Waits(Json workload) {
  const Json active = workload["spec"]["active"];
  if ((active.Exists() && !active.IsTrue()) ||
      !workload["metadata"]["annotations"]["kueue.x-k8s.io/admission-gated-by"].String().empty())
    return false;
  return std::ranges::none_of(workload["status"]["conditions"].Items(), [](Json condition) {
    const std::string type = condition["type"].String();
    if (condition["status"].String() != "True")
      return type == "QuotaReserved" && condition["reason"].String() == "OnHold";
    return type == "QuotaReserved" || type == "Finished" || type == "WaitingForReplacementPods";
  });
}

double PreemptionsOf(Json workload) {
  double count = 0;
  for (const Json evictions : workload["status"]["schedulingStats"]["evictions"].Items()) {
    if (evictions["reason"].String() == "Preempted") count += QuantityOf(evictions["count"]);
  }
  // A total never falls, so one absurd figure would spoil it for good.
  return count <= kMostPreemptions ? count : 0;
}

}  // namespace

const std::array<KueueObjects::Kind, 4>& KueueObjects::Kinds() {
  static const std::array<Kind, 4> kinds = {{
      {"clusterqueues",
       {"spec.cohort", "spec.cohortName", "spec.resourceGroups", "status.flavorsUsage",
        "status.flavorsReservation", "status.pendingWorkloads", "status.reservingWorkloads",
        "status.admittedWorkloads"},
       &KueueObjects::SetClusterQueue},
      {"cohorts",
       {"spec.parent", "spec.parentName", "spec.resourceGroups"},
       &KueueObjects::SetCohort},
      {"localqueues", {"spec.clusterQueue", "spec.stopPolicy"}, &KueueObjects::SetLocalQueue},
      {"workloads",
       {"metadata.uid", "metadata.annotations:kueue.x-k8s.io/admission-gated-by", "spec.active",
        "spec.queueName", "spec.podSets.name", "spec.podSets.count",
        "spec.podSets.template.spec.containers.resources",
        "spec.podSets.template.spec.initContainers.resources",
        "spec.podSets.template.spec.initContainers.restartPolicy",
        "spec.podSets.template.spec.resources", "spec.podSets.template.spec.overhead",
        "status.admission.clusterQueue", "status.conditions.type", "status.conditions.status",
        "status.conditions.reason", "status.reclaimablePods", "status.resourceRequests",
        "status.schedulingStats"},
       &KueueObjects::SetWorkload},
  }};
  return kinds;
}

void KueueObjects::Clear(const Kind& kind) {
  if (kind.set == &KueueObjects::SetClusterQueue) cluster_queues_.clear();
  if (kind.set == &KueueObjects::SetCohort) cohorts_.clear();
  if (kind.set == &KueueObjects::SetLocalQueue) local_queues_.clear();
  if (kind.set == &KueueObjects::SetWorkload) workloads_.clear();
}

void KueueObjects::SetClusterQueue(const ObjectKey& key, Json object) {
  SetOwner(cluster_queues_, "ClusterQueue", key.name, object);
}

void KueueObjects::SetCohort(const ObjectKey& key, Json object) {
  SetOwner(cohorts_, "Cohort", key.name, object);
}

void KueueObjects::SetLocalQueue(const ObjectKey& key, Json object) {
  local_queues_.erase(key);
  if (object.Exists())
    local_queues_[key] = {object["spec"]["clusterQueue"].String(),
                          object["spec"]["stopPolicy"].String().starts_with("Hold")};
}

void KueueObjects::SetWorkload(const ObjectKey& key, Json object) {
  auto& of_namespace = workloads_[key.namespace_name];
  const auto before = of_namespace.extract(key.name);
  KueueWorkload now{.local_queue = object["spec"]["queueName"].String(),
                    .preemptions = static_cast<float>(PreemptionsOf(object)),
                    .waits = object.Exists() && Waits(object)};
  if (now.waits) {
    const std::optional<WorkloadDemand> demand = DemandOf(object);
    now.demand = demand.value_or(WorkloadDemand());
    now.is_odd = !demand;
  }
  if (now.preemptions > 0) {
    const std::string uid = object["metadata"]["uid"].String();
    // A file that was written by hand may have none.
    now.uid = uid.empty() ? key.namespace_name + "/" + key.name : uid;
    if (!before || before.mapped().uid != now.uid || before.mapped().preemptions != now.preemptions)
      rises_.push_back({now.uid, now.preemptions,
                        object["status"]["admission"]["clusterQueue"].String(), key.namespace_name,
                        now.local_queue});
  }
  if (now.waits || now.preemptions > 0) of_namespace.emplace(key.name, std::move(now));
  if (of_namespace.empty()) workloads_.erase(key.namespace_name);
}

const LocalQueue* KueueObjects::FindLocalQueue(const ObjectKey& key) const {
  const auto found = local_queues_.find(key);
  return found == local_queues_.end() ? nullptr : &found->second;
}

}  // namespace usage_adapter
