#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/metric.h"
#include "model/workloads.h"

namespace usage_adapter {

// A Kubernetes API group, in one of its versions.
struct ApiGroup {
  std::string GroupVersion() const { return fmt::format("{}/{}", name, version); }
  std::string ApiServiceName() const { return fmt::format("{}.{}", version, name); }

  bool operator==(const ApiGroup&) const = default;

  std::string_view name;
  std::string_view version;
};

// Each in its preferred version.
inline constexpr ApiGroup kExternalMetrics{"external.metrics.k8s.io", "v1beta1"};
inline constexpr ApiGroup kCustomMetrics{"custom.metrics.k8s.io", "v1beta2"};

// Every version of it that is served, the preferred one first.
std::vector<ApiGroup> VersionsOf(const ApiGroup& group);

inline const ApiGroup& GroupFor(MetricType type) {
  return type == MetricType::kExternal ? kExternalMetrics : kCustomMetrics;
}

// A kind of object that a request of the custom group may describe.
struct DescribedKind {
  // Null if it is no such kind.
  static const DescribedKind* Of(const WorkloadRef& object);
  // The apiVersion without which the HPA controller cannot find the object, or "" if it can.
  static std::string_view VersionLackedBy(const WorkloadRef& object);

  std::string_view group;
  std::string_view kind;
  // As a path has it.
  std::string_view resource;
};

std::span<const DescribedKind> DescribedKinds();

// It is served like a metric, but no source has it.
inline constexpr Metric kHpaStatus{
    .name = "hpa_status",
    .description =
        "The state of each metric of each HPA that the adapter serves. Its value is the count that "
        "the load needs.",
    .unit = Unit::kCount,
    .scope = Scope::kHpa,
    .keys = {Field::kNamespace, Field::kHpa, Field::kMetric, Field::kState}};

// The built-in metrics that sources serve.
std::span<const Metric> AllMetrics();
absl::StatusOr<const Metric*> FindMetric(std::string_view name);

// The metrics that one config serves: the built-in ones, the user's, and Google's by pass-through.
// A Metric that it gives lives as long as any copy of it.
class Catalogue {
 public:
  void Add(UserMetric definition);
  // Notes that sources of this type serve these built-in metrics.
  void Declare(std::string_view source_type, std::span<const std::string_view> metrics);
  // Prefixes of Cloud Monitoring metric types.
  void PassThrough(std::vector<std::string> prefixes) { prefixes_ = std::move(prefixes); }

  // All but pass-through's, which cannot be listed.
  std::vector<const Metric*> Listed() const;
  // Those, and the other names of the duty cycle.
  std::vector<const Metric*> Known() const;
  // As in "yarn or gridengine".
  std::string TypesServing(const Metric& metric) const;

  // Ignores case, because the HPA lower-cases names. NotFound suggests the nearest name, and
  // Forbidden is for a Google name outside the prefixes.
  absl::StatusOr<const Metric*> Find(std::string_view name) const;
  // The same for a request about `subject`. The custom group has only the metrics of pods and
  // nodes, and also knows them by the names that other adapters give them.
  absl::StatusOr<const Metric*> Find(std::string_view name, const Subject& subject) const;
  // The listed metric that takes the fewest edits to reach.
  const Metric& Nearest(std::string_view name) const;
  // What the custom group lists.
  std::vector<const Metric*> ListedForObjects() const;

 private:
  struct Entry {
    UserMetric definition;
    Metric metric;
  };

  // Null if there is none.
  const Metric* Lookup(std::string_view name) const;

  std::vector<std::shared_ptr<const Entry>> user_metrics_;
  std::vector<std::string> prefixes_;
  // The types of source, by metric.
  std::map<std::string, std::vector<std::string>, std::less<>> types_;
};

bool IsUserMetricName(std::string_view name);
// Whether some config could have a metric of this name.
bool IsConfigurable(std::string_view name);
bool IsMisspellingOf(std::string_view name, const Metric& metric);

// Whether `error` is one that Catalogue::Find() gave.
inline bool IsOfUnknownName(const absl::Status& error) {
  return ReasonOf(error) == Reason::kUnknownMetric || ReasonOf(error) == Reason::kNotPassedThrough;
}

// GKE's control plane answers for these itself, and no adapter is asked.
inline bool IsGkesOwn(std::string_view name) { return name.starts_with("autoscaling.gke.io|"); }

// An HPA writes the slashes of a Cloud Monitoring metric type as bars.
std::string GoogleTypeOf(std::string_view name);

// Google's adapter takes a pod metric's name that has no bar for one of the user's own.
std::string GoogleNameOfPodMetric(std::string_view name);

// The prefix to suggest for a Google name: its service.
std::string GooglePrefixOf(std::string_view name);

}  // namespace usage_adapter
