#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/status.h"
#include "model/workloads.h"

namespace usage_adapter {

// A Kubernetes object, with its keys in their author's order.
using Manifest = nlohmann::ordered_json;

struct ManifestFile {
  std::vector<Manifest> hpas;
  std::vector<Manifest> scaled_objects;
  // Those two kinds too.
  size_t objects = 0;
};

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
