#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "kube/watch/decode.h"
#include "model/catalogue.h"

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

void CheckVersion(Manifest& hpa, std::vector<Finding>& findings) {
  const std::string version = TextAt(hpa, "apiVersion");
  const bool had_old_fields = ConvertMetrics(hpa);
  if (version != "autoscaling/v2") {
    hpa["apiVersion"] = "autoscaling/v2";
    const bool removed = version == "autoscaling/v2beta1" || version == "autoscaling/v2beta2";
    findings.push_back(
        {"removed-api",
         removed ? version + " has been removed from Kubernetes."
                 : fmt::format("apiVersion is \"{}\", which has no external metrics.", version),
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

struct Shape {
  std::string_view path;
  std::string_view required;
  std::string_view optional;
  // For one with no path.
  std::string_view name{};
};

void CheckShape(Manifest& parent, const Shape& shape, std::vector<Finding>& findings) {
  const std::vector<std::string> steps = Split(shape.path, '.');
  if (const Manifest& found = At(parent, shape.path); !found.is_object()) {
    if (!found.is_null() && !steps.empty()) {
      findings.push_back({"bad-field", steps.back() + " should hold lines of `key: value`.",
                          kApiServerRefuses, "check its indentation"});
    }
    return;
  }
  Manifest* object = &parent;
  for (const std::string& step : steps) object = &(*object)[step];
  const std::string where = steps.empty() ? std::string(shape.name) : steps.back();
  const std::vector<std::string> known =
      Split(fmt::format("{} {}", shape.required, shape.optional), ' ');

  const Manifest written = std::exchange(*object, Manifest::object());
  for (const auto& [key, value] : written.items()) {
    std::string name = key;
    if (std::ranges::count(known, key) == 0) {
      const std::string nearest = Nearest(key, known);
      const bool close =
          EditDistance(Lowercase(key), Lowercase(nearest)) <= 2 && !written.contains(nearest);
      if (close) name = nearest;
      findings.push_back(
          {"unknown-field", fmt::format("{} has no field \"{}\".", where, key),
           "kubectl refuses the manifest, and other tools drop the field silently.",
           close ? "write " + nearest
                 : "remove it, or check its indentation. The fields are " + Join(known)});
    }
    (*object)[name] = value;
  }
  for (const std::string& key : Split(shape.required, ' ')) {
    if (!At(*object, key).is_null() && At(*object, key) != "") continue;
    findings.push_back({"missing-field", fmt::format("{} lacks {}.", where, key), kApiServerRefuses,
                        fmt::format("add {} under {}", key, where)});
  }
}

void CheckReplicas(Manifest& spec, std::vector<Finding>& findings) {
  for (const char* key : {"minReplicas", "maxReplicas"}) {
    if (At(spec, key).is_null() || At(spec, key).is_number_integer()) continue;
    findings.push_back({"bad-field", fmt::format("{} is not a whole number.", key),
                        kApiServerRefuses, "write it in digits, with no quotes"});
    if (const double count = ParseNumber(TextAt(spec, key)).value_or(-1);
        count >= 0 && count < 1e9) {
      spec[key] = static_cast<int>(count);
    }
  }
  const Manifest& most = At(spec, "maxReplicas");
  if (most.is_number() && (most < 1 || most < At(spec, "minReplicas"))) {
    findings.push_back({"bad-field", "maxReplicas is less than minReplicas, or than 1.",
                        kApiServerRefuses, "raise maxReplicas"});
  }
}

// An entry's type must name the one source that it has.
void CheckSourceType(Manifest& entry, std::vector<Finding>& findings) {
  for (const char* key : {"pods", "object"}) {
    const absl::StatusOr<const Metric*> metric = FindMetric(TextAt(At(entry, key), "metric.name"));
    if (!metric.ok() || (*metric)->IsPerPod() ||
        TextAt(At(entry, key), "describedObject.kind") == "Node")
      continue;
    entry[key].erase("describedObject");
    entry = {{"type", "External"}, {"external", entry[key]}};
    findings.push_back({"bad-field", fmt::format("{} is not a metric of pods.", (*metric)->name),
                        "The adapter answers with a 404, so the HPA shows <unknown> and holds.",
                        fmt::format("write type: External, and external: for {}:", key)});
  }
  const std::string type = TextAt(entry, "type");
  for (const std::string known : {"External", "Object", "Pods", "Resource", "ContainerResource"}) {
    if (!entry.contains(Lowercase(known.substr(0, 1)) + known.substr(1))) continue;
    if (type != known && !type.empty()) {
      findings.push_back({"bad-field",
                          fmt::format("an entry of metrics has the type \"{}\".", type),
                          kApiServerRefuses, "write type: " + known});
    }
    entry["type"] = known;
    return;
  }
  findings.push_back({"missing-field", "an entry of metrics has nothing but its type.",
                      kApiServerRefuses, "add external:, with metric and target under it"});
}

void CheckEntry(Manifest& entry, std::vector<Finding>& findings) {
  CheckShape(entry,
             {"", "type", "external object pods resource containerResource", "an entry of metrics"},
             findings);
  for (const auto& [source, type] : kMetricSources) {
    const std::string key = source;
    CheckShape(
        entry,
        {key, type == MetricType::kObject ? "describedObject metric target" : "metric target", ""},
        findings);
    CheckShape(entry, {key + ".describedObject", "kind name", "apiVersion"}, findings);
    CheckShape(entry, {key + ".metric", "name", "selector"}, findings);
    CheckShape(entry, {key + ".metric.selector", "", "matchLabels matchExpressions"}, findings);
    CheckShape(entry, {key + ".target", "type", "value averageValue averageUtilization"}, findings);
  }
  CheckSourceType(entry, findings);
}

}  // namespace

void CheckSchema(Manifest& hpa, std::vector<Finding>& findings) {
  CheckShape(hpa, {"", "metadata", "apiVersion kind spec status", "the HPA"}, findings);
  CheckVersion(hpa, findings);
  if (!At(hpa, "spec").is_object()) hpa["spec"] = Manifest::object();
  CheckShape(hpa, {"spec", "scaleTargetRef maxReplicas", "minReplicas metrics behavior"}, findings);
  CheckShape(hpa, {"spec.scaleTargetRef", "kind name", "apiVersion"}, findings);
  CheckShape(hpa, {"spec.behavior", "", "scaleUp scaleDown"}, findings);
  for (const char* direction : {"spec.behavior.scaleUp", "spec.behavior.scaleDown"}) {
    CheckShape(hpa, {direction, "", "stabilizationWindowSeconds selectPolicy policies tolerance"},
               findings);
  }
  CheckReplicas(hpa["spec"], findings);
  if (!At(hpa, "spec.metrics").is_array()) {
    if (At(hpa, "spec.metrics").is_null()) return;
    findings.push_back({"unknown-field", "metrics is not a list.", kApiServerRefuses,
                        "start each entry with \"- \""});
    return;
  }
  for (Manifest& metric : hpa["spec"]["metrics"]) CheckEntry(metric, findings);
}

}  // namespace usage_adapter
