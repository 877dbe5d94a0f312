#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "base/time.h"
#include "model/selector.h"

// Kubernetes objects, cut down to the fields that answers need.
namespace usage_adapter {

struct ObjectKey {
  std::string namespace_name{};
  std::string name{};

  auto operator<=>(const ObjectKey&) const = default;
};

struct Pod {
  enum class Phase : uint8_t { kUnknown, kPending, kRunning, kFinished };

  // The PodScheduled condition, while it is not True.
  struct Unscheduled {
    Instant since{};
    // Such as Unschedulable or SchedulingGated.
    SharedString reason{};
    SharedString message{};

    bool operator==(const Unscheduled&) const = default;
  };

  SharedString name{};
  // This tells it from an earlier pod of its name, in a tenth of the UID's memory.
  size_t uid_hash = 0;
  Labels labels{};
  SharedString node{};
  // The owner that controls it, such as a ReplicaSet or a Job. Both are empty if none does.
  SharedString controller_kind{};
  SharedString controller_name{};
  // Their names, with commas between, so that replicas share one copy.
  SharedString containers{};
  // The first of them to request a GPU, if any does.
  SharedString gpu_container{};
  // Empty until it has one.
  std::string ip{};
  // The TCP ports that its containers declare, each as its number and its name.
  Labels ports{};
  // Those of Prometheus's and KServe's annotations that say where its metrics are.
  Labels scrape_annotations{};
  std::optional<Unscheduled> unscheduled{};
  // Why a container cannot start, such as CrashLoopBackOff; empty if each can.
  SharedString failure{};
  // Older samples belong to an earlier pod of the same name.
  Instant created = Instant::InfinitePast();
  // When its most recently started container did, by its node's clock.
  absl::Time containers_started = absl::InfinitePast();
  int64_t restarts = 0;
  // When it first became Ready since its containers last started, if it has.
  std::optional<Instant> first_ready{};

  // How many GPUs its containers request in all.
  uint16_t gpus = 0;
  Phase phase = Phase::kUnknown;
  // It is Running and Ready, as the HPA counts it. A terminating pod can be.
  bool ready = false;
  bool terminating = false;
  bool host_network = false;
  // Its image or its labels are those of a model server.
  bool serves_models = false;

  bool IsLive() const { return !terminating && phase != Phase::kFinished; }
  bool IsServing() const { return ready && IsLive(); }
  bool operator==(const Pod&) const = default;
};

struct Node {
  std::string instance_id{};
  Labels labels{};

  // By time-slicing or MPS, as GKE and NVIDIA's operator each say it.
  bool SharesGpus() const {
    return labels.Find("cloud.google.com/gke-gpu-sharing-strategy").value_or("none") != "none" ||
           labels.Find("nvidia.com/gpu.sharing-strategy").value_or("none") != "none";
  }
  bool operator==(const Node&) const = default;
};

struct Service {
  std::string name{};
  // Here alone, an empty one matches nothing.
  Selector selector{};

  bool operator==(const Service&) const = default;
};

// Names a workload, or another object, within its namespace, whatever the API version.
struct WorkloadRef {
  std::string group{};
  std::string kind{};
  std::string name{};

  static WorkloadRef Deployment(std::string name) {
    return {"apps", "Deployment", std::move(name)};
  }
  static WorkloadRef StatefulSet(std::string name) {
    return {"apps", "StatefulSet", std::move(name)};
  }
  bool IsDeployment() const { return group == "apps" && kind == "Deployment"; }
  bool IsStatefulSet() const { return group == "apps" && kind == "StatefulSet"; }
  // Any other kind's /scale has to be polled.
  bool IsWatched() const { return IsDeployment() || IsStatefulSet(); }
  std::string ToString() const { return kind + "/" + name; }

  auto operator<=>(const WorkloadRef&) const = default;
};

// What a workload's /scale says.
struct Scale {
  Selector selector{};
  int64_t spec_replicas = 0;
  int64_t status_replicas = 0;

  bool operator==(const Scale&) const = default;
};

enum class TargetType { kValue, kAverageValue };

// An HPA's Resource and ContainerResource metrics are metrics-server's, and are not kept.
enum class MetricType { kExternal, kPods, kObject };

// What a request of custom.metrics.k8s.io is about. An external request has the empty one.
struct Subject {
  static Subject EachPod(Selector selector) { return {{"", "Pod", ""}, std::move(selector)}; }
  // A request names no namespace but its own.
  static Subject Object(WorkloadRef object) {
    if (object.kind == "Namespace") object.name.clear();
    return {std::move(object)};
  }

  bool Exists() const { return !object.kind.empty(); }
  bool Is(std::string_view core_kind) const {
    return object.group.empty() && object.kind == core_kind;
  }
  // Whether it is each pod or node that `selector` matches, which a path writes as `*`.
  bool IsEach() const { return object.name.empty() && (Is("Pod") || Is("Node")); }

  WorkloadRef object{};
  Selector selector{};

  auto operator<=>(const Subject&) const = default;
};

struct HpaMetric {
  // A Pods request also has the selector of the HPA's workload, which this lacks.
  Subject subject() const {
    return source == MetricType::kPods ? Subject::EachPod({}) : Subject::Object(object);
  }
  std::string name{};
  Selector selector{};
  TargetType type = TargetType::kAverageValue;
  // The quantity as the API server holds it.
  std::string target{};
  MetricType source = MetricType::kExternal;
  // What an Object metric describes.
  WorkloadRef object{};

  bool operator==(const HpaMetric&) const = default;
};

// One direction of an HPA's `behavior`. What is absent or empty takes the controller's default.
struct ScalingRules {
  static constexpr double kDefaultTolerance = 0.1;

  enum class Select { kMostChange, kLeastChange, kDisabled };

  struct Policy {
    // Otherwise `value` is a number of pods.
    bool is_percent = false;
    int64_t value = 0;
    absl::Duration period{};

    bool operator==(const Policy&) const = default;
  };

  std::optional<absl::Duration> stabilization{};
  Select select = Select::kMostChange;
  std::vector<Policy> policies{};
  double tolerance = kDefaultTolerance;

  bool operator==(const ScalingRules&) const = default;
};

struct Hpa {
  std::string name{};
  WorkloadRef target{};
  std::vector<HpaMetric> metrics{};
  int64_t min_replicas = 1;
  int64_t max_replicas = std::numeric_limits<int32_t>::max();
  // The controller takes another path for an HPA that has a `behavior`, even an empty one.
  bool has_behavior = false;
  ScalingRules scale_up{};
  ScalingRules scale_down{};
  Instant last_scale_time = Instant::InfinitePast();
  // The KEDA ScaledObject that owns it, if one does.
  std::string scaled_object{};
  std::string uid{};
  // As the controller last saw its workload.
  int64_t current_replicas = 0;
  // It also scales on CPU or memory.
  bool has_resource_metric = false;
  // Why its controller says that it cannot scale it, or "", and since when.
  std::string controller_failure{};
  Instant failing_since = Instant::InfinitePast();

  bool operator==(const Hpa&) const = default;
};

// KEDA's HPA lists a trigger without its selector, which only this has.
struct ScaledObject {
  using Metadata = std::map<std::string, std::string>;

  std::string name{};
  // Those of its triggers that call an external scaler, by their place among all.
  std::map<size_t, Metadata> triggers{};

  bool operator==(const ScaledObject&) const = default;
};

}  // namespace usage_adapter
