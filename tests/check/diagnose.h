#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "check/doctor.h"
#include "check/manifest.h"
#include "support/matchers.h"

// Manifests to check, and what must hold for every diagnosis. The namespace keeps these short names
// apart from those of the other tests in a unity build.
namespace usage_adapter::check_test {

inline constexpr auto kError = Finding::Severity::kError;
inline constexpr auto kWarning = Finding::Severity::kWarning;

inline constexpr const char* kDuty = "gpu_duty_cycle";
inline constexpr const char* kNodeDuty = "node_gpu_duty_cycle";
inline constexpr const char* kGoogleDuty = "kubernetes.io|container|accelerator|duty_cycle";
inline constexpr const char* kPubSub =
    "pubsub.googleapis.com|subscription|num_undelivered_messages";

inline constexpr const char* kOldHpa = R"(apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata:
  name: inference
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: inference
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metricName: kubernetes.io|container|accelerator|duty_cycle
        targetAverageValue: 50
)";

inline std::string AverageValue(const std::string& amount) {
  return "type: AverageValue, averageValue: \"" + amount + "\"";
}

inline std::string Value(const std::string& amount) {
  return "type: Value, value: \"" + amount + "\"";
}

// The labels and the target are the members of YAML maps.
struct HpaParts {
  std::string metric = kGoogleDuty;
  std::string labels{};
  std::string target = AverageValue("50");
  std::string name = "inference";
};

// An item of spec.metrics.
inline std::string MetricYaml(const HpaParts& parts = {}) {
  return fmt::format(
      R"(  - type: External
    external:
      metric: {{name: "{}"{}}}
      target: {{{}}}
)",
      parts.metric, parts.labels.empty() ? "" : ", selector: {matchLabels: {" + parts.labels + "}}",
      parts.target);
}

// It ends in spec.metrics, so a test can append a metric or a field.
inline std::string HpaYaml(const HpaParts& parts = {}) {
  return fmt::format(R"(apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{name: {0}, labels: {{keep: "true"}}}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {0}}}
  minReplicas: 1
  maxReplicas: 20
  metrics:
{1})",
                     parts.name, MetricYaml(parts));
}

// It throws if `from` is missing, since the case would then test nothing.
inline std::string Edited(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

inline void ExpectWellFormed(const Diagnosis& diagnosis) {
  const Manifest printed = Manifest::parse(diagnosis.ToJson());
  EXPECT_EQ(printed.at("notes").size(), diagnosis.notes.size());
  ASSERT_EQ(printed.at("findings").size(), diagnosis.findings.size());
  bool has_error = false;
  for (size_t i = 0; i < diagnosis.findings.size(); ++i) {
    const Finding& finding = diagnosis.findings[i];
    const Manifest& json = printed.at("findings").at(i);
    for (const char* part : {"subject", "problem", "effect", "fix"}) {
      EXPECT_NE(TextAt(json, part), "") << finding.id << " has no " << part;
    }
    EXPECT_EQ(TextAt(json, "id"), finding.id);
    EXPECT_EQ(TextAt(json, "severity"), finding.severity == kError ? "error" : "warning");
    EXPECT_EQ(TextAt(json, "manifest"), finding.manifest);
    has_error |= finding.severity == kError;
  }
  EXPECT_EQ(diagnosis.HasErrors(), has_error);
}

inline Diagnosis Diagnose(const std::string& text) {
  Diagnosis diagnosis;
  EXPECT_TRUE(IsOk(DiagnoseFile(text, "hpa.yaml", {}, diagnosis)));
  ExpectWellFormed(diagnosis);
  return diagnosis;
}

// The config has these pass-through prefixes and the metric custom_backlog.
inline Diagnosis DiagnoseWithConfig(const std::string& text,
                                    const std::vector<std::string>& prefixes) {
  AnswerOptions options;
  options.catalogue.PassThrough(prefixes);
  options.catalogue.Add({.name = "custom_backlog", .unit = UserMetric::Unit::kCount});
  Diagnosis diagnosis;
  EXPECT_TRUE(IsOk(DiagnoseFile(text, "hpa.yaml", options, diagnosis)));
  ExpectWellFormed(diagnosis);
  return diagnosis;
}

// The findings' ids, sorted, with spaces between them.
inline std::string Ids(const Diagnosis& diagnosis) {
  std::vector<std::string> ids(diagnosis.findings.size());
  std::ranges::transform(diagnosis.findings, ids.begin(), &Finding::id);
  std::ranges::sort(ids);
  std::string joined;
  for (const std::string& id : ids) joined += (joined.empty() ? "" : " ") + id;
  return joined;
}

inline std::string Wording(const Finding& finding) {
  return finding.subject + " " + finding.problem + " " + finding.effect + " " + finding.fix;
}

// The one finding, which must be of this kind.
inline Finding Only(const Diagnosis& diagnosis, const std::string& id) {
  EXPECT_EQ(Ids(diagnosis), id) << diagnosis.ToText();
  return diagnosis.findings.empty() ? Finding() : diagnosis.findings[0];
}

// The one HPA in `text`.
inline Manifest ReadHpa(const std::string& text) {
  const auto file = ReadManifests(text, "hpa.yaml");
  if (file.ok() && file->hpas.size() == 1) return file->hpas[0];
  ADD_FAILURE() << "expected one HPA in:\n" << text << file.status();
  return {};
}

// Compact JSON with sorted keys, which tells "1" from 1 and reads well in a failure.
inline std::string JsonAt(const Manifest& manifest, std::string_view path) {
  return nlohmann::json::parse(At(manifest, path).dump()).dump();
}

// The one finding, after seeing that its correction passes, alone and as the command prints it.
inline Finding Corrected(const std::string& text, const std::string& id) {
  const Diagnosis diagnosis = Diagnose(text);
  Finding finding = Only(diagnosis, id);
  for (const std::string& correction : {finding.manifest, diagnosis.ToText()}) {
    const Diagnosis again = Diagnose(correction);
    EXPECT_EQ(again.hpas_checked, 1);
    EXPECT_EQ(Ids(again), "") << again.ToText();
    EXPECT_EQ(JsonAt(ReadHpa(correction), "metadata"), JsonAt(ReadHpa(text), "metadata"));
  }
  return finding;
}

// The name, selector and target of the corrected HPA's only metric.
inline Manifest ExternalOf(const Finding& finding) {
  const Manifest metrics = At(ReadHpa(finding.manifest), "spec.metrics");
  EXPECT_EQ(metrics.size(), 1);
  return At(metrics.at(0), "external");
}

// Such as "AverageValue 50".
inline std::string TargetOf(const Finding& finding) {
  const Manifest target = At(ExternalOf(finding), "target");
  const std::string type = TextAt(target, "type");
  return type + " " + TextAt(target, type == "Value" ? "value" : "averageValue");
}

}  // namespace usage_adapter::check_test
