#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "model/selector.h"

// Kubernetes objects, cut down to the fields that answers need.
namespace usage_adapter {

struct ObjectKey {
  std::string namespace_name{};
  std::string name{};

  auto operator<=>(const ObjectKey&) const = default;
};

struct Pod {
  SharedString name{};
  std::string uid{};
  Labels labels{};
  SharedString node{};
  std::vector<SharedString> containers{};
  // Which of those is the first to request a GPU.
  std::optional<uint16_t> gpu_container{};
  // Older samples belong to an earlier pod of the same name.
  absl::Time created = absl::InfinitePast();
  // When its most recently started container did.
  absl::Time containers_started = absl::InfinitePast();
  int64_t restarts = 0;
  // When it first became Ready since its containers last started, if it has.
  std::optional<absl::Time> first_ready{};
  // Running and Ready, as the HPA counts it. A terminating pod can be.
  bool ready = false;
  bool terminating = false;
  bool finished = false;

  bool IsLive() const { return !terminating && !finished; }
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

// Names a workload within its namespace, whatever the API version.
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

struct HpaMetric {
  std::string name{};
  Selector selector{};
  TargetType type = TargetType::kAverageValue;
  // The quantity as the API server holds it.
  std::string target{};

  bool operator==(const HpaMetric&) const = default;
};

struct Hpa {
  static constexpr double kDefaultTolerance = 0.1;

  std::string name{};
  WorkloadRef target{};
  // Only those of type External.
  std::vector<HpaMetric> metrics{};
  int64_t min_replicas = 1;
  int64_t max_replicas = std::numeric_limits<int32_t>::max();
  // It has scaling policies of its own.
  bool has_behavior = false;
  absl::Time last_scale_time = absl::InfinitePast();
  double scale_up_tolerance = kDefaultTolerance;
  double scale_down_tolerance = kDefaultTolerance;
  // The KEDA ScaledObject that owns it, if one does.
  std::string scaled_object{};

  bool operator==(const Hpa&) const = default;
};

}  // namespace usage_adapter
