#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

TEST(SchemaRulesTest, WhatTheApiServerRefusesIsAnError) {
  const std::string sound = HpaYaml();
  const std::pair<std::string, const char*> cases[] = {
      {Edited(sound, "  metrics:\n", "  metrics: null\nmetrics:\n"), "metrics"},
      {sound + "  behavior: {scaleDown: {stabilizationWindow: 60}}\n",
       "stabilizationWindowSeconds"},
      {Edited(sound, "type: External", "type: external"), "External"},
      {Edited(sound, "{name: inference, labels", "{labels"), "metadata lacks name"},
      {sound + "  behavior: {scaleUp: {policies: [{type: Pods, value: 1, period: 60}]}}\n",
       "periodSeconds"},
      {Edited(sound, MetricYaml(), "  - type: External\n"), "external"},
      {Edited(sound, "minReplicas: 1", "minReplicas: \"1\""), "minReplicas"},
      {Edited(sound, "minReplicas: 1", "minReplicas: 30"), "minReplicas"},
      {Edited(sound, "maxReplicas: 20", "maxReplicas: null"), "maxReplicas"},
  };
  for (const auto& [text, hint] : cases) {
    SCOPED_TRACE(text);
    std::string errors;
    for (const Finding& finding : Diagnose(text).findings) {
      if (finding.severity == kError) errors += Wording(finding) + "\n";
    }
    EXPECT_THAT(errors, HasSubstr(hint));
  }
}

TEST(SchemaRulesTest, AMisspeltFieldIsRespelt) {
  const std::string text = Edited(HpaYaml(), "minReplicas", "minReplica");
  EXPECT_THAT(Only(Diagnose(text), "unknown-field").fix, HasSubstr("minReplicas"));

  const std::string capital = HpaYaml({.metric = kDuty, .target = "type: Value, Value: 50"});
  EXPECT_THAT(Corrected(capital, "unknown-field").manifest, HasSubstr("value: 50"));
}

TEST(SchemaRulesTest, V2beta1IsConverted) {
  const Finding finding = Corrected(kOldHpa, "removed-api");
  EXPECT_EQ(JsonAt(ExternalOf(finding), "metric"), fmt::format(R"({{"name":"{}"}})", kGoogleDuty));
  EXPECT_EQ(TargetOf(finding), "AverageValue 50");

  Manifest converted = ReadHpa(finding.manifest);
  Manifest old = ReadHpa(kOldHpa);
  EXPECT_EQ(TextAt(converted, "apiVersion"), "autoscaling/v2");
  converted["spec"].erase("metrics");
  old["spec"].erase("metrics");
  EXPECT_EQ(JsonAt(converted, "spec"), JsonAt(old, "spec"));
}

TEST(SchemaRulesTest, V2beta2ChangesOnlyItsVersion) {
  const std::string current =
      HpaYaml() + "  behavior: {scaleDown: {stabilizationWindowSeconds: 600}}\n";
  const Finding finding = Corrected(Edited(current, "/v2", "/v2beta2"), "removed-api");
  EXPECT_EQ(ReadHpa(finding.manifest).dump(), ReadHpa(current).dump());
}

TEST(SchemaRulesTest, OldFieldsUnderTheNewVersionAreConverted) {
  const Finding finding = Diagnose(Edited(kOldHpa, "v2beta1", "v2")).findings.at(0);
  EXPECT_THAT(Wording(finding), HasSubstr("metricName"));
  EXPECT_EQ(TargetOf(finding), "AverageValue 50");
}

TEST(SchemaRulesTest, OneCorrectionHoldsEveryFix) {
  const Diagnosis diagnosis = Diagnose(Edited(kOldHpa, "Value: 50", "Value: 0.5"));
  EXPECT_EQ(Ids(diagnosis), "bad-target removed-api");
  for (const Finding& finding : diagnosis.findings) {
    const Diagnosis again = Diagnose(finding.manifest);
    EXPECT_EQ(again.hpas_checked, 1);
    EXPECT_EQ(Ids(again), "") << finding.manifest;
  }
}

TEST(SchemaRulesTest, WhatTheControllerCouldNotFindOrScaleIsNamed) {
  for (const char* version : {"", "apiVersion: v1, "}) {
    EXPECT_THAT(Corrected(Edited(HpaYaml(), "apiVersion: apps/v1, ", version), "bad-field").fix,
                HasSubstr("apiVersion: apps/v1"));
  }
  const auto problem = [](const std::string& text) {
    return Only(Diagnose(text), "bad-field").problem;
  };
  EXPECT_THAT(problem(Edited(HpaYaml(), "Deployment", "DaemonSet")), HasSubstr("no replicas"));
  EXPECT_THAT(problem(HpaYaml() + "  - {type: Resource, resource: {name: nvidia.com/gpu}}\n"),
              HasSubstr("cpu or memory"));
  Corrected(HpaYaml() +
                "  - type: Object\n    object: {describedObject: {kind: Deployment, name: "
                "inference}, metric: {name: gpu_duty_cycle}, target: {" +
                Value("50") + "}}\n",
            "bad-field");
}

TEST(SchemaRulesTest, TwoHpasOfOneWorkloadGetAWarning) {
  const std::string twin = Edited(HpaYaml({.metric = kDuty}), "name: inference", "name: twin");
  EXPECT_EQ(Only(Diagnose(HpaYaml() + "---\n" + twin), "same-target").severity, kWarning);
}

}  // namespace
}  // namespace usage_adapter::check_test
