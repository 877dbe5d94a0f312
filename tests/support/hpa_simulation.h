#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "snapshots/cluster_view.h"
#include "support/asking.h"

namespace usage_adapter {

// Kubernetes' and Cloud Monitoring's default timings unless changed.
struct SimulationSetup {
  TargetType type = TargetType::kAverageValue;
  int replicas = 5;
  // Shared evenly by the serving pods, each of which stops at 100.
  double load = 250;
  std::string target = "50";
  std::string selector{};
  absl::Duration stabilization = absl::Minutes(5);
  absl::Duration pod_startup = absl::Seconds(90);
  // A terminating pod stays Ready for this long.
  absl::Duration pod_shutdown = absl::Seconds(30);
  // From a measurement to when Cloud Monitoring returns it.
  absl::Duration sample_delay = absl::Seconds(0);
  // A new pod's GPU reads 100 from its creation until this long after it is Ready. Otherwise it
  // reports nothing until then.
  std::optional<absl::Duration> busy_after_ready{};
  // As a StatefulSet does.
  bool one_pod_at_a_time = false;
};

// A workload, its GPUs, a monitoring service and the HPA controller, in a loop with the real
// snapshot and query code. The HPA's arithmetic follows Kubernetes 1.34.
class HpaSimulation {
 public:
  explicit HpaSimulation(SimulationSetup setup);

  void Run(absl::Duration duration);
  // Replaces every pod, with maxSurge 1 and maxUnavailable 0.
  void StartRollout() { ++revision_; }
  void Crash(int pods, absl::Duration until_restarted);
  void RestartAdapter();

  // Each value that spec.replicas has had.
  const std::vector<int>& path() const { return path_; }
  // How the HPA's latest request went.
  const absl::Status& last_status() const { return last_status_; }

  double load;
  // Saturated pods fail their readiness probe for a moment each minute.
  bool saturated_pods_flap = false;
  bool source_down = false;

 private:
  struct SimulatedPod {
    std::string name;
    int revision = 0;
    absl::Time created;
    absl::Time started;
    absl::Time serving_from;
    absl::Time ready_since;
    absl::Time gone_at = absl::InfiniteFuture();
    bool ready = false;

    bool live() const { return gone_at == absl::InfiniteFuture(); }
  };

  bool Every(absl::Duration period, absl::Duration offset = {}) const;
  int CountPods(bool (*which)(const SimulatedPod&)) const;
  double Duty() const;
  void AddPod(absl::Time created);
  void ReconcileWorkload();
  void UpdateReadiness();
  void Measure();
  void Poll();
  World Observe();
  int Recommend(const Answer& answer) const;
  void SyncHpa(const World& world);

  SimulationSetup setup_;
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  int revision_ = 0;
  int pods_made_ = 0;
  std::deque<SimulatedPod> pods_;
  std::map<std::string, std::vector<Point>> measured_;
  std::vector<int> path_;
  std::deque<std::pair<absl::Time, int>> recommendations_;
  absl::Time last_scale_time_ = absl::InfinitePast();
  absl::Status last_status_;

  // All that the adapter knows.
  std::optional<ClusterState> cluster_;
  std::shared_ptr<const SourceSnapshot> source_;
};

}  // namespace usage_adapter
