#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "kube/watch/decode.h"
#include "model/catalogue.h"

namespace usage_adapter {
namespace {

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

void CheckPolicies(Manifest& hpa, std::vector<Finding>& findings) {
  for (const char* direction : {"scaleUp", "scaleDown"}) {
    if (!At(At(At(hpa, "spec.behavior"), direction), "policies").is_array()) continue;
    for (Manifest& policy : hpa["spec"]["behavior"][direction]["policies"])
      CheckShape(policy, {"", "type value periodSeconds", "", "a policy"}, findings);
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

// `key` names an object by its apiVersion, kind and name.
void CheckReference(Manifest& parent, const char* key, std::vector<Finding>& findings) {
  const std::string written = TextAt(At(parent, key), "apiVersion");
  const std::string kind = TextAt(At(parent, key), "kind");
  const std::string group =
      written.find('/') == std::string::npos ? "" : written.substr(0, written.find('/'));
  const std::string_view version = DescribedKind::VersionLackedBy({group, kind});
  if (version.empty()) return;
  parent[key]["apiVersion"] = version;
  findings.push_back({"bad-field",
                      fmt::format("{} does not have the apiVersion of a {}.", key, kind),
                      "The HPA controller cannot find it, so the HPA does nothing.",
                      fmt::format("write apiVersion: {} under {}", version, key)});
}

void CheckResource(const Manifest& entry, std::vector<Finding>& findings) {
  const std::string name = TextAt(entry, "resource.name") + TextAt(entry, "containerResource.name");
  if (name.empty() || name == "cpu" || name == "memory") return;
  findings.push_back({"bad-field", fmt::format("a Resource metric is cpu or memory, not {}.", name),
                      "The HPA shows <unknown> and does not scale down.",
                      "for the GPUs' load write type: Pods, with the metric gpu_duty_cycle"});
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
  if (At(entry, "object").is_object()) CheckReference(entry["object"], "describedObject", findings);
  CheckResource(entry, findings);
  CheckSourceType(entry, findings);
}

}  // namespace

void CheckKind(Manifest& object, std::vector<Finding>& findings) {
  const std::string kind = TextAt(object, "kind");
  const std::string_view meant = MeantKind(TextAt(object, "apiVersion"), kind);
  if (kind == meant) return;
  object["kind"] = meant;
  findings.push_back({"misspelt-kind", fmt::format("its kind is \"{}\".", kind),
                      "kubectl apply fails, with \"no matches for kind\".",
                      fmt::format("write kind: {}", meant)});
}

void CheckSchema(Manifest& hpa, std::vector<Finding>& findings) {
  CheckShape(hpa, {"", "metadata", "apiVersion kind spec status", "the HPA"}, findings);
  CheckKind(hpa, findings);
  if (At(hpa, "metadata").is_object() && TextAt(hpa, "metadata.name").empty() &&
      TextAt(hpa, "metadata.generateName").empty()) {
    findings.push_back(
        {"missing-field", "metadata lacks name.", kApiServerRefuses, "add name under metadata"});
  }
  if (!At(hpa, "spec").is_object()) hpa["spec"] = Manifest::object();
  CheckVersion(hpa, findings);
  CheckShape(hpa, {"spec", "scaleTargetRef maxReplicas", "minReplicas metrics behavior"}, findings);
  CheckShape(hpa, {"spec.scaleTargetRef", "kind name", "apiVersion"}, findings);
  CheckReference(hpa["spec"], "scaleTargetRef", findings);
  if (const std::string kind = TextAt(hpa, "spec.scaleTargetRef.kind");
      kind == "DaemonSet" || kind == "Pod" || kind == "Job") {
    findings.push_back({"bad-field",
                        fmt::format("its target is a {}, which has no replicas to scale.", kind),
                        "The HPA does nothing.", "target a Deployment or a StatefulSet"});
  }
  CheckShape(hpa, {"spec.behavior", "", "scaleUp scaleDown"}, findings);
  for (const char* direction : {"spec.behavior.scaleUp", "spec.behavior.scaleDown"}) {
    CheckShape(hpa, {direction, "", "stabilizationWindowSeconds selectPolicy policies tolerance"},
               findings);
  }
  CheckPolicies(hpa, findings);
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
