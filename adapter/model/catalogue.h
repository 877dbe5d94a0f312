#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/metric.h"

namespace usage_adapter {

// A Kubernetes API group, in one of its versions.
struct ApiGroup {
  std::string GroupVersion() const { return fmt::format("{}/{}", name, version); }
  std::string ApiServiceName() const { return fmt::format("{}.{}", version, name); }

  std::string_view name;
  std::string_view version;
};

inline constexpr ApiGroup kExternalMetrics{"external.metrics.k8s.io", "v1beta1"};

// The built-in metrics.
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
  // Those, and the DCGM metrics that pass-through knows by name.
  std::vector<const Metric*> Known() const;
  // As in "yarn or gridengine".
  std::string TypesServing(const Metric& metric) const;

  // Ignores case, because the HPA lower-cases names. NotFound suggests the nearest name, and
  // Forbidden is for a Google name outside the prefixes.
  absl::StatusOr<const Metric*> Find(std::string_view name) const;

 private:
  struct Entry {
    UserMetric definition;
    Metric metric;
  };

  std::vector<std::shared_ptr<const Entry>> user_metrics_;
  std::vector<std::string> prefixes_;
  // The types of source, by metric.
  std::map<std::string, std::vector<std::string>, std::less<>> types_;
};

// Whether `error` is one that Catalogue::Find() gave.
inline bool IsOfUnknownName(const absl::Status& error) {
  return ReasonOf(error) == Reason::kUnknownMetric || ReasonOf(error) == Reason::kNotPassedThrough;
}

// An HPA writes the slashes of a Cloud Monitoring metric type as bars.
std::string GoogleTypeOf(std::string_view name);

// The prefix to suggest for a Google name: its service.
std::string GooglePrefixOf(std::string_view name);

}  // namespace usage_adapter
