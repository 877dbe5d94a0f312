// Turns an HPA of any earlier version into autoscaling/v2, as the API server did.

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "check/rules.h"

namespace usage_adapter {
namespace {

// Moves a field of a v2beta1 metric source, if it is there, to where v2 has it.
void Move(Manifest& source, const char* from, const char* section, const char* to) {
  if (!source.contains(from)) return;
  const Manifest value = source[from];
  source.erase(from);
  if (!At(source, section).is_object()) source[section] = Manifest::object();
  source[section][to] = value;
}

bool ConvertSource(const std::string& kind, Manifest& source) {
  const Manifest before = source;
  if (kind == "object" && source.contains("metricName") && source.contains("target")) {
    const Manifest described = source["target"];
    source.erase("target");
    source["describedObject"] = described;
  }
  Move(source, "metricName", "metric", "name");
  Move(source, "metricSelector", "metric", "selector");
  Move(source, "selector", "metric", "selector");
  constexpr auto kTargets = std::to_array<std::array<const char*, 3>>({
      {"targetValue", "value", "Value"},
      {"averageValue", "averageValue", "AverageValue"},
      {"targetAverageValue", "averageValue", "AverageValue"},
      {"targetAverageUtilization", "averageUtilization", "Utilization"},
  });
  for (const auto& [from, to, type] : kTargets) {
    if (!source.contains(from)) continue;
    if (!At(source, "target").is_object()) source["target"] = Manifest::object();
    source["target"]["type"] = type;
    Move(source, from, "target", to);
  }
  // Before v2 an Object needed a targetValue even beside averageValue, and v2 refuses one of 0.
  if (kind == "object" && before.contains("averageValue") && TextAt(before, "targetValue") == "0")
    source["target"].erase("value");
  return source != before;
}

bool ConvertMetrics(Manifest& hpa) {
  if (!At(hpa, "spec.metrics").is_array()) return false;
  bool changed = false;
  for (Manifest& metric : hpa["spec"]["metrics"]) {
    for (const char* kind : {"external", "pods", "object", "resource", "containerResource"}) {
      if (At(metric, kind).is_object() && ConvertSource(kind, metric[kind])) changed = true;
    }
  }
  return changed;
}

// Takes away an annotation in which an old version keeps what it has no field for, and gives its
// text.
std::string TakeAnnotation(Manifest& hpa, const std::string& name) {
  const std::string key = "autoscaling.alpha.kubernetes.io/" + name;
  if (!At(hpa, "metadata.annotations").is_object()) return "";
  Manifest& annotations = hpa["metadata"]["annotations"];
  std::string text = annotations.contains(key) ? TextAt(annotations[key], "") : "";
  annotations.erase(key);
  return text;
}

// These annotations are Go's own structs, with capital letters and nulls.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
Manifest AsFields(const Manifest& value) {
  if (!value.is_structured()) return value;
  Manifest fields = value.is_array() ? Manifest::array() : Manifest::object();
  for (const auto& [name, member] : value.items()) {
    if (member.is_null()) continue;
    std::string key = name;
    if (!key.empty()) key[0] = absl::ascii_tolower(static_cast<unsigned char>(key[0]));
    // A selector's keys are the user's.
    (value.is_array() ? fields.emplace_back() : fields[key]) =
        key == "matchLabels" ? member : AsFields(member);
  }
  return fields;
}

// Null if there is none, or if it cannot be read.
Manifest TakeJson(Manifest& hpa, const std::string& name, Manifest::value_t type,
                  std::vector<Finding>& findings) {
  constexpr int64_t kDeepestAnnotation = 16;
  const Manifest before = At(hpa, "metadata");
  const std::string text = TakeAnnotation(hpa, name);
  if (text.empty()) return nullptr;
  if (JsonDocument::Parse(text, {}, kDeepestAnnotation).ok()) {
    if (const Manifest value = Manifest::parse(text, nullptr, /*allow_exceptions=*/false);
        value.type() == type)
      return AsFields(value);
  }
  hpa["metadata"] = before;
  findings.push_back(
      {"bad-field",
       fmt::format(
           "the annotation autoscaling.alpha.kubernetes.io/{} is not the JSON that it should be.",
           name),
       "The API server ignores it, and says nothing.",
       fmt::format("write spec.{} under autoscaling/v2 in its place", name)});
  return nullptr;
}

void ConvertBehavior(Manifest& hpa, std::vector<Finding>& findings) {
  Manifest behavior = TakeJson(hpa, "behavior", Manifest::value_t::object, findings);
  for (const auto& [name, direction] :
       {std::pair("scale-up-tolerance", "scaleUp"), {"scale-down-tolerance", "scaleDown"}}) {
    const std::string tolerance = TakeAnnotation(hpa, name);
    if (tolerance.empty()) continue;
    if (!At(behavior, direction).is_object()) behavior[direction] = Manifest::object();
    behavior[direction]["tolerance"] = tolerance;
  }
  if (!behavior.empty() && At(hpa, "spec.behavior").is_null())
    hpa["spec"]["behavior"] = std::move(behavior);
  TakeAnnotation(hpa, "conditions");
  TakeAnnotation(hpa, "current-metrics");
}

// Version 1 has a field for CPU, which comes last among its metrics.
void ConvertVersion1Metrics(Manifest& hpa, std::vector<Finding>& findings) {
  Manifest metrics = TakeJson(hpa, "metrics", Manifest::value_t::array, findings);
  Manifest& spec = hpa["spec"];
  if (const Manifest cpu = At(spec, "targetCPUUtilizationPercentage"); !cpu.is_null()) {
    metrics.push_back(
        {{"type", "Resource"}, {"resource", {{"name", "cpu"}, {"targetAverageUtilization", cpu}}}});
  }
  if (metrics.empty() || !(At(spec, "metrics").is_null() || spec["metrics"].is_array())) return;
  spec.erase("targetCPUUtilizationPercentage");
  for (Manifest& metric : metrics) spec["metrics"].push_back(std::move(metric));
}

}  // namespace

void CheckVersion(Manifest& hpa, std::vector<Finding>& findings) {
  const std::string version = TextAt(hpa, "apiVersion");
  const bool is_first = version == "autoscaling/v1";
  // Version 1 is still served, so it is wrong only with a later one's fields.
  const bool is_served =
      is_first && At(hpa, "spec.metrics").is_null() && At(hpa, "spec.behavior").is_null();
  if (is_first) ConvertVersion1Metrics(hpa, findings);
  if (is_first || version == "autoscaling/v2beta1") ConvertBehavior(hpa, findings);
  const bool had_old_fields = ConvertMetrics(hpa);
  if (is_served) {
    hpa["apiVersion"] = "autoscaling/v2";
  } else if (version != "autoscaling/v2") {
    hpa["apiVersion"] = "autoscaling/v2";
    const bool removed = version == "autoscaling/v2beta1" || version == "autoscaling/v2beta2";
    findings.push_back(
        {"removed-api",
         removed ? version + " has been removed from Kubernetes."
                 : fmt::format("apiVersion is \"{}\", which has no such fields.", version),
         "kubectl apply fails, as with \"no matches for kind HorizontalPodAutoscaler\".",
         "use autoscaling/v2, as in the corrected manifest"});
  } else if (had_old_fields) {
    findings.push_back({"removed-api",
                        "a metric has the fields of autoscaling/v2beta1, such as metricName.",
                        "The API server refuses them under autoscaling/v2.",
                        "use metric.name and target, as in the corrected manifest"});
  }
  // Groups that went before v2beta1 did.
  const std::string target = TextAt(hpa, "spec.scaleTargetRef.apiVersion");
  if (target == "extensions/v1beta1" || target.starts_with("apps/v1beta")) {
    hpa["spec"]["scaleTargetRef"]["apiVersion"] = "apps/v1";
    findings.push_back(
        {"removed-api", fmt::format("scaleTargetRef names {}, which has been removed.", target),
         "The HPA may not find its workload.", "write apiVersion: apps/v1 under scaleTargetRef"});
  }
}

}  // namespace usage_adapter
