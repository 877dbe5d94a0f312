#pragma once

#include <deque>
#include <vector>

#include "hpa/controller.h"
#include "snapshots/cluster_view.h"

namespace usage_adapter {

struct PodHabits {
  // From a pod's creation, or its restart, to Ready.
  absl::Duration startup = absl::Seconds(90);
  // A terminating pod stays Ready for this long.
  absl::Duration shutdown = absl::Seconds(30);
  // A StatefulSet starts a pod only when the others are Ready.
  bool one_at_a_time = false;
  // A rollout's maxSurge. Its maxUnavailable is 0.
  int64_t surge_percent = 25;
};

struct SimulatedPod {
  bool Serves(Instant now) const { return pod.IsLive() && now >= serves_from; }

  // As the API server describes it.
  Pod pod;
  // Which GPU it has, counting over all the nodes.
  int64_t slot = 0;
  int revision = 0;
  // When its container started, or will start again after a crash.
  Instant started{};
  Instant serves_from{};
  Instant gone = Instant::InfiniteFuture();
  // The adapter has yet to hear of its latest change.
  bool changed = true;
};

// A Deployment, with the controller and the kubelets that run its pods. A pod takes the first
// free GPU of node-0, node-1, ...
class SimulatedWorkload {
 public:
  static Selector SelectorOf(const std::string& name) {
    return Selector({{"app", Operator::kIn, {name}}});
  }

  // Its first pods have long been Ready.
  SimulatedWorkload(ObjectKey key, PodHabits habits, int64_t replicas, Instant now);

  // These three take effect at the next Advance().
  void Resize(int64_t replicas) { replicas_ = replicas; }
  // Replaces every pod. The new pods of a stuck rollout never become Ready.
  void StartRollout(bool stuck);
  // The oldest pods fail, and start again after `down_for`.
  void Crash(int64_t pods, absl::Duration down_for, Instant now);
  // Adds and removes pods, and probes them. While `probes_fail`, pods serve but are not Ready.
  void Advance(Instant now, bool probes_fail);
  // Tells the adapter what has changed, or everything if it has just started.
  void Publish(ClusterState& cluster, bool everything);

  // When a pod next becomes Ready or goes, if nothing is done to the workload.
  Instant NextChange() const;

  int64_t replicas() const { return replicas_; }
  const std::deque<SimulatedPod>& pods() const { return pods_; }
  int64_t Serving(Instant now) const;
  // What an HPA would read.
  Seen See() const;

 private:
  void AddPod(Instant created);
  void Reconcile(Instant now);
  // Takes one of `pods` out of that list.
  const Pod& Terminate(std::vector<SimulatedPod*>& pods, Instant now) const;

  ObjectKey key_;
  PodHabits habits_;
  int64_t replicas_;
  int revision_ = 0;
  bool stuck_ = false;
  int64_t pods_made_ = 0;
  std::deque<SimulatedPod> pods_;
  // The adapter has yet to hear that these are gone.
  std::vector<SharedString> deleted_;
};

}  // namespace usage_adapter
