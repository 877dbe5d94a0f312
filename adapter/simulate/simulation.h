// Runs a workload, its load, a source and an HPA in a loop, in simulated time. The answers come
// from the real snapshots/, query/ and hpa/, and the HPA is hpa/'s model of the controller. Time
// jumps from one event to the next. It does no I/O, and the same scenario always runs the same way.

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hpa/hpa.h"
#include "simulate/workload.h"

namespace usage_adapter {

// What KEDA itself does for a ScaledObject, beside its HPA. The defaults are KEDA's.
struct KedaHabits {
  TriggerMetadata trigger{};
  absl::Duration polling = absl::Seconds(30);
  absl::Duration cooldown = absl::Minutes(5);
  // It takes the workload to 0 once the trigger has been inactive for the cooldown.
  bool sleeps = true;
};

// The defaults are Kubernetes' and Cloud Monitoring's.
struct Scenario {
  // It has one metric, by the adapter's name even under KEDA. A metric that is not of pods is read
  // as one figure.
  Hpa hpa{};
  std::string namespace_name = "default";
  std::optional<KedaHabits> keda{};
  AnswerOptions options{};
  // Without it, the workload starts with the count that the load needs.
  std::optional<int64_t> replicas{};
  // The serving pods share it evenly.
  double load = 0;
  // The load at which one pod reads 100%. A count is read as it is.
  double capacity = 100;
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
  // One of the HPA's syncs.
  struct Sync {
    // Since the start.
    absl::Duration time;
    Seen seen;
    absl::StatusOr<Answer> answer;
    // The count that it chose.
    int64_t replicas = 0;
  };

  // The workload's size, from `time` after the start until the next.
  struct Size {
    absl::Duration time;
    int64_t replicas = 0;
    int64_t serving = 0;
  };

  // It starts as if its first load had long been steady. An error is whatever is wrong with the
  // HPA's metric.
  static absl::StatusOr<Simulation> Make(Scenario scenario);

  // Calls `watch`, if it is given, at each sync.
  void Run(absl::Duration duration, const std::function<void(const Sync&)>& watch = {});

  void SetLoad(double load) { scenario_.load = load; }
  void StartRollout(bool stuck = false);
  void Crash(int64_t pods, absl::Duration down_for);
  // Saturated pods fail their readiness probes for a moment each minute.
  void SetSaturatedPodsFlap(bool flap) { flaps_ = flap; }
  void SetSourceDown(bool down) { source_down_ = down; }
  // It forgets the cluster's past, and reads the source's again.
  void RestartAdapter();

  const std::vector<Size>& sizes() const { return sizes_; }
  // Each count that the workload has had.
  std::vector<int64_t> Path() const;
  int64_t StatusReplicas() const { return seen_.status_replicas; }
  // What a serving pod reads now, or the one figure of a metric that is not of pods.
  double Reading() const;

 private:
  Simulation(Scenario scenario, std::shared_ptr<const Metric> metric, Plan plan);

  void Step(const std::function<void(const Sync&)>& watch);
  bool ProbesFail() const;
  void AdvanceWorkload();
  void Resize(int64_t replicas);
  void Measure(absl::Time time);
  void Poll();
  absl::StatusOr<Answer> Ask() const;
  void PollKeda(const KedaHabits& keda);
  void SyncHpa(const Seen& seen, const std::function<void(const Sync&)>& watch);

  Scenario scenario_;
  // The plan points to it.
  std::shared_ptr<const Metric> metric_;
  Plan plan_;
  Goal goal_;
  std::optional<ScalerTrigger> trigger_;
  Moment now_;
  SimulatedWorkload workload_;
  Seen seen_;
  Controller controller_;
  bool flaps_ = false;
  bool source_down_ = false;
  std::vector<Size> sizes_;

  Instant next_change_;
  Instant next_sample_;
  Instant next_sync_;
  Instant next_keda_poll_;
  Instant last_active_;
  // The measurements that the adapter has yet to read, oldest first. Each series has one point.
  std::deque<std::pair<absl::Time, std::vector<Series>>> unread_;

  // This is all that the adapter knows.
  std::unique_ptr<ClusterState> cluster_;
  std::shared_ptr<const ClusterView> view_;
  std::shared_ptr<const SourceSnapshot> source_;
};

}  // namespace usage_adapter
