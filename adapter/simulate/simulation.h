// Runs a workload, its GPUs, a monitoring service and an HPA in a loop, in simulated time. The
// answers come from the real snapshots/, query/ and hpa/, and the HPA is hpa/'s model of the
// controller. It does no I/O, and the same scenario always runs the same way.

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hpa/hpa.h"
#include "simulate/workload.h"

namespace usage_adapter {

// The defaults are Kubernetes' and Cloud Monitoring's. Times count in whole ticks.
struct Scenario {
  // It has one External metric, a GPU percentage. A node's is read as one figure for the pool.
  Hpa hpa{};
  int64_t replicas = 1;
  // The serving pods share it evenly, and each stops at 100.
  double load = 0;
  PodHabits pods{};
  // A new pod's GPU reads 100 from its start until this long after it is Ready. Otherwise it
  // reports nothing until it is Ready.
  std::optional<absl::Duration> busy_after_ready{};
  absl::Duration interval = absl::Minutes(1);
  // From a measurement to when the source can read it.
  absl::Duration sample_delay{};
  absl::Duration max_age = absl::Minutes(5);
  absl::Duration down_window = absl::Minutes(5);
};

class Simulation {
 public:
  static constexpr absl::Duration kTick = absl::Seconds(5);

  // One of the HPA's syncs.
  struct Sync {
    // Since the start.
    absl::Duration time;
    Seen seen;
    absl::StatusOr<Answer> answer;
    // The count that it left.
    int64_t replicas = 0;
  };

  // An error is whatever is wrong with the HPA's metric.
  static absl::StatusOr<Simulation> Make(Scenario scenario);

  // Calls `watch`, if it is given, after each sync.
  void Run(absl::Duration duration, const std::function<void(const Sync&)>& watch = {});

  void SetLoad(double load) { scenario_.load = load; }
  void StartRollout(bool stuck = false) { workload_.StartRollout(stuck); }
  void Crash(int64_t pods, absl::Duration down_for) {
    workload_.Crash(pods, down_for, now_.instant);
  }
  // Saturated pods fail their readiness probes for a moment each minute.
  void SetSaturatedPodsFlap(bool flap) { flaps_ = flap; }
  void SetSourceDown(bool down) { source_down_ = down; }
  void RestartAdapter();

  // Each count that the workload has had.
  const std::vector<int64_t>& path() const { return path_; }
  int64_t StatusReplicas() const { return workload_.See().status_replicas; }
  // What a serving pod's GPU reads now.
  double Duty() const;

 private:
  Simulation(Scenario scenario, Plan plan);

  bool Every(absl::Duration period, absl::Duration offset = {}) const;
  void Measure();
  void Poll();
  Sync SyncHpa(const Seen& seen);

  Scenario scenario_;
  AnswerOptions options_;
  Plan plan_;
  Moment now_;
  SimulatedWorkload workload_;
  Controller controller_;
  bool flaps_ = false;
  bool source_down_ = false;
  std::vector<int64_t> path_;
  // What the monitoring service holds, oldest first. Each has one point.
  std::deque<Series> measured_;

  // This is all that the adapter knows.
  std::unique_ptr<ClusterState> cluster_;
  std::shared_ptr<const ClusterView> view_;
  std::shared_ptr<const SourceSnapshot> source_;
  absl::Time read_until_;
};

}  // namespace usage_adapter
