#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snapshots/cluster_view.h"
#include "support/asking.h"
#include "support/fake_clock.h"

namespace usage_adapter {

// A cluster and its sources, for asking the real query code. Things are in the namespace "ml"
// unless said otherwise. Pods have long been Ready, and the adapter has long been running.
class Fleet {
 public:
  static constexpr absl::Time kStart = kTestStart.wall;

  // A Deployment with pods NAME-0, NAME-1, ... Each has one GPU, and a sample unless it has no
  // duty.
  void AddDeployment(const std::string& name, const std::vector<std::optional<double>>& duties,
                     const std::string& namespace_name = "ml");
  // Its pods keep the label app=NAME.
  void SetScale(const std::string& name, int64_t spec_replicas, int64_t status_replicas);
  Pod& PodNamed(const std::string& name, const std::string& namespace_name = "ml");
  void DeletePod(const std::string& name);
  // The HPA NAME, for the Deployment NAME.
  Hpa& AddHpa(const std::string& name, TargetType type, const std::string& target = "50",
              const std::string& selector = "", const std::string& metric = "gpu_duty_cycle");

  // Another series for `pod`, with one point taken now.
  Series& Report(const std::string& pod, const std::string& gpu, double percent,
                 Measure measure = Measure::kDutyCycle, const std::string& source = "gke");
  Series& SeriesOf(const std::string& pod);

  // Lets the adapter see the cluster as it is now; asking does so too.
  void Observe();
  World Snapshot();
  absl::StatusOr<Answer> Ask(const std::string& selector = "",
                             const std::string& metric = "gpu_duty_cycle", Trace* trace = nullptr);
  // As the custom group is asked.
  absl::StatusOr<Answer> AskAbout(Subject subject, const std::string& selector = "",
                                  const std::string& metric = "gpu_duty_cycle");
  // As KEDA asks for a trigger of the ScaledObject "web".
  absl::StatusOr<Answer> AskForKeda(const std::string& selector = "", double target = 50);
  // Empty on an error, which also fails the test.
  std::vector<int> Percents(const std::string& selector = "",
                            const std::string& metric = "gpu_duty_cycle");

  absl::Time now = kStart;
  absl::Time adapter_started = kStart - absl::Hours(1);
  std::string asking_namespace = "ml";
  AnswerOptions options;
  absl::Duration interval = absl::Minutes(1);
  bool has_cluster = true;
  WatchHealth health;
  std::map<std::string, PerMeasure<std::vector<Series>>> series = {{"gke", {}}};
  // Of each of the options' user-defined metrics.
  std::vector<Series> user_series;
  // By source: how its latest poll failed.
  std::map<std::string, absl::Status> failures;
  ClusterState state{kTestStart.instant, absl::Minutes(20)};

 private:
  std::map<ObjectKey, Pod> pods_;
  std::map<std::string, Hpa> hpas_;
};

}  // namespace usage_adapter
