#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

constexpr const char* kCron =
    "  - {type: cron, metadata: {start: \"0 6 * * *\", metric: not-ours}}\n";
constexpr const char* kOtherScaler =
    "  - {type: external, metadata: {scalerAddress: \"other:9090\", metric: lag}}\n";
constexpr const char* kOurAddress = "scalerAddress: \"usage-adapter.usage-adapter.svc:9090\", ";

// An item of spec.triggers. Without a type it has KEDA's default, AverageValue.
std::string TriggerYaml(const std::string& metric, const std::string& metadata = "target: '50'",
                        const std::string& type = "") {
  return fmt::format("  - {{type: external, {}metadata: {{{}metric: {}, {}}}}}\n",
                     type.empty() ? "" : "metricType: " + type + ", ", kOurAddress, metric,
                     metadata);
}

std::string ScaledObjectYaml(const std::string& triggers, const std::string& name = "inference") {
  return fmt::format(R"(apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{name: {0}}}
spec:
  scaleTargetRef: {{name: {0}}}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
{1})",
                     name, triggers);
}

TEST(ScaledObjectTest, SoundTriggersAndThoseOfOtherScalersHaveNoFinding) {
  for (const std::string& sound : {
           TriggerYaml(kDuty),
           TriggerYaml(kDuty, "target: '50'", "Value"),
           TriggerYaml(kNodeDuty),
           TriggerYaml(kNodeDuty, "target: '50', selector: 'model in (a,b)'", "Value"),
           TriggerYaml("queue_pending_slots", "target: '8', activationThreshold: '2'"),
       }) {
    const Diagnosis diagnosis = Diagnose(ScaledObjectYaml(kCron + (kOtherScaler + sound)));
    EXPECT_EQ(diagnosis.scaled_objects_checked, 1);
    EXPECT_EQ(Ids(diagnosis), "") << sound;
  }
}

TEST(ScaledObjectTest, AScaledJobsTriggersAreJudgedWithoutAnHpa) {
  const auto diagnose = [](const std::string& trigger) {
    return Diagnose(Edited(ScaledObjectYaml(trigger), "ScaledObject", "ScaledJob"));
  };
  const Diagnosis sound = diagnose(TriggerYaml("queue_pending_containers"));
  EXPECT_EQ(sound.Summary(), "No problems found; 0 HPAs and 1 ScaledJob checked.");
  EXPECT_THAT(Only(diagnose(TriggerYaml("queue_pending_container")), "misspelt-metric").subject,
              HasSubstr("ScaledJob inference"));
  EXPECT_THAT(Only(diagnose(TriggerYaml(kDuty)), "bad-selector").fix, HasSubstr("reduce=mean"));
  EXPECT_EQ(Only(diagnose(TriggerYaml("queue_usage")), "percentage-for-jobs").severity, kWarning);
}

TEST(ScaledObjectTest, AFaultIsFoundAndItsScaledObjectNamed) {
  const std::pair<const char*, std::string> cases[] = {
      {"misspelt-metric", TriggerYaml("gpu_duty_cylce")},
      {"bad-target", TriggerYaml(kDuty, "target: 500m")},
      {"bad-target", Edited(TriggerYaml(kDuty, "target: '150'"), "external", "external-push")},
      {"mean-under-average-value", TriggerYaml("share_usage")},
      {"same-request", TriggerYaml(kDuty) + TriggerYaml(kDuty, "target: '50'", "Value")},
      {"bad-selector", TriggerYaml(kDuty, "target: '50', selector: colour=red")},
      {"bad-selector", TriggerYaml("share_usage", "target: '50', selector: by=user", "Value")},
      {"unserved-metric", TriggerYaml("requests_per_second")},
      {"bad-target", TriggerYaml("queue_usage_of_guarantee", "target: '0.8'", "Value")},
      {"bad-target", TriggerYaml(kDuty, "target: '1'")},
      {"unreachable-target", TriggerYaml(kDuty, "target: '95'")},
      {"memory-metric", TriggerYaml("gpu_memory_usage")},
      {"bad-trigger", TriggerYaml(kDuty, "target: 50")},  // KEDA takes only strings.
      {"bad-trigger", Edited(TriggerYaml(kDuty), "metric:", "metricName:")},
      {"bad-trigger", TriggerYaml(kDuty, "target: '50', selecter: pod=a")},
      {"bad-trigger", TriggerYaml(kDuty, "target: '50', labelSelector: pod=a")},
      {"bad-trigger", TriggerYaml(kDuty, "target: '50', activationthreshold: '5'")},
      {"bad-trigger", Edited(TriggerYaml(kDuty), "external", "External")},
      {"bad-trigger", Edited(TriggerYaml(kDuty), kOurAddress, "")},
  };
  for (const auto& [id, faulty] : cases) {
    SCOPED_TRACE(faulty);
    const Finding finding = Only(Diagnose(ScaledObjectYaml(kCron + faulty)), id);
    EXPECT_THAT(finding.subject, AllOf(HasSubstr("ScaledObject"), HasSubstr("inference")));
    // Applied, an HPA of ours would fight with the one that KEDA makes.
    EXPECT_THAT(finding.manifest, Not(HasSubstr("HorizontalPodAutoscaler")));
  }
}

TEST(ScaledObjectTest, WhatTheScalerWouldRefuseIsAnError) {
  const std::pair<std::string, const char*> cases[] = {
      {Edited(TriggerYaml(kDuty), ", target: '50'", ""), "target"},
      {TriggerYaml(kDuty, "target: half"), "target"},
      {TriggerYaml(kDuty, "target: '50', selector: 'model in ('"), "selector"},
      {TriggerYaml(kDuty, "target: '50'", "Utilization"), "Utilization"},
      {TriggerYaml("queue_pending_slots", "target: '50', activationThreshold: some"),
       "activationThreshold"},
  };
  for (const auto& [faulty, named] : cases) {
    SCOPED_TRACE(faulty);
    const Diagnosis diagnosis = Diagnose(ScaledObjectYaml(faulty));
    ASSERT_EQ(diagnosis.findings.size(), 1) << diagnosis.ToText();
    EXPECT_EQ(diagnosis.findings[0].severity, kError);
    EXPECT_THAT(Wording(diagnosis.findings[0]), HasSubstr(named));
  }
}

TEST(ScaledObjectTest, TwoMayMakeTheSameRequest) {
  const std::string trigger = TriggerYaml(kDuty);
  const Diagnosis diagnosis =
      Diagnose(ScaledObjectYaml(trigger, "a") + "---\n" + ScaledObjectYaml(trigger, "b"));
  EXPECT_EQ(diagnosis.scaled_objects_checked, 2);
  EXPECT_EQ(Ids(diagnosis), "");
}

TEST(ScaledObjectTest, OtherMetadataIsNotPrinted) {
  const Diagnosis diagnosis =
      Diagnose(ScaledObjectYaml(TriggerYaml("gpu_duty_cylce", "target: '50', password: hunter2")));
  EXPECT_NE(Ids(diagnosis), "");
  EXPECT_THAT(diagnosis.ToJson() + diagnosis.ToText(), Not(HasSubstr("hunter2")));
}

TEST(ScaledObjectTest, UnderAFormulaATriggerNeedsAReducerAndTheFormulaTheTypeValue) {
  const auto ids = [](const std::string& metadata, const std::string& type) {
    return Ids(Diagnose(
        ScaledObjectYaml(TriggerYaml(kDuty, metadata)) +
        fmt::format("  advanced: {{scalingModifiers: {{formula: gpu, metricType: {}}}}}\n", type)));
  };
  EXPECT_EQ(ids("target: '50'", "Value"), "bad-selector");
  EXPECT_EQ(ids("target: '50', selector: reduce=mean", "AverageValue"), "mean-under-average-value");
  EXPECT_EQ(ids("target: '50', selector: reduce=mean", "Value"), "");
}

}  // namespace
}  // namespace usage_adapter::check_test
