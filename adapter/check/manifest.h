#pragma once

#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/status.h"
#include "model/workloads.h"

namespace usage_adapter {

// A Kubernetes object, with its keys in their author's order.
using Manifest = nlohmann::ordered_json;

// A key that a map has twice, of which kubectl keeps the last.
struct RepeatedKey {
  std::string key{};
  int line = 0;
  // It begins another object, which is read as if a --- stood before it.
  bool begins_object = false;
};

struct ManifestFile {
  // An object whose kind is misspelt is with those that it was meant to be.
  std::vector<Manifest> hpas;
  // KEDA's ScaledObjects and ScaledJobs.
  std::vector<Manifest> scaled;
  // The Deployments and StatefulSets of model servers, by namespace. That is empty if it is not
  // written.
  std::set<std::pair<std::string, WorkloadRef>> model_servers;
  // Those kinds too.
  size_t objects = 0;
  std::vector<RepeatedKey> repeated_keys;
};

// The kind, of those that are checked, that this object is or was meant to be; or "".
std::string_view MeantKind(std::string_view api_version, std::string_view kind);

inline constexpr std::string_view kHpaKind = "HorizontalPodAutoscaler";

// Reads any YAML or JSON documents and Lists. An error names `path` and the line.
absl::StatusOr<ManifestFile> ReadManifests(const std::string& text, const std::string& path);

// These read an HPA, and what stands under `external`, `pods` or `object` in one of its metrics, as
// the watches do.
Hpa ModelOf(const Manifest& hpa);
HpaMetric ModelOfSource(const Manifest& source, MetricType type);

// Without what the API server adds, so that it can be applied.
std::string ToApplicableYaml(Manifest manifest);

// What a dotted path leads to; null if nothing.
const Manifest& At(const Manifest& manifest, std::string_view path);
// A string as it is, a number or a flag as it is written, and anything else as "".
std::string TextAt(const Manifest& manifest, std::string_view path);

}  // namespace usage_adapter
