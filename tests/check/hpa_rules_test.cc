#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

TEST(HpaRulesTest, ASoundHpaHasNoFinding) {
  const HpaParts cases[] = {
      {},
      {.target = Value("50")},
      {.target = AverageValue("2")},
      {.target = AverageValue("90")},
      {.target = AverageValue("50000m")},
      {.metric = "GPU_Duty_Cycle"},
      {.metric = kDuty, .labels = "deployment: inference, window: 5m"},
      {.labels = "model: Tesla-T4"},
      {.labels = "reducer: REDUCE_MEAN", .target = Value("50")},
      {.labels = "label.app.kubernetes.io/name: " + std::string(63, 'x')},
      {.metric = "queue_pending_mb", .target = AverageValue("32Ki")},
      {.metric = "queue_apps_pending", .target = AverageValue("500m")},
      {.metric = "queue_usage_of_guarantee", .target = Value("150")},
  };
  for (const HpaParts& parts : cases) {
    const Diagnosis diagnosis = Diagnose(HpaYaml(parts));
    EXPECT_EQ(diagnosis.hpas_checked, 1);
    EXPECT_EQ(Ids(diagnosis), "") << HpaYaml(parts);
  }
}

TEST(HpaRulesTest, AMisspeltMetricIsRespelt) {
  const std::pair<HpaParts, const char*> cases[] = {
      {{.metric = "gpu_duty_cylce"}, kDuty},
      {{.metric = "gpu-duty-cycle"}, kDuty},
      {{.metric = "gpu_dutycycle", .target = "type: Value, value: 50"}, kDuty},
      {{.metric = "kubernetes.io/container/accelerator/duty_cycle"}, kGoogleDuty},
  };
  for (const auto& [parts, meant] : cases) {
    SCOPED_TRACE(parts.metric);
    const Finding finding = Corrected(HpaYaml(parts), "misspelt-metric");
    EXPECT_EQ(TextAt(ExternalOf(finding), "metric.name"), meant);
  }
}

TEST(HpaRulesTest, OurMetricUnderAnotherTypeIsToldToBeExternal) {
  const std::string as_pods =
      Edited(HpaYaml({.metric = kDuty}), "External\n    external:", "Pods\n    pods:");
  EXPECT_THAT(Only(Diagnose(as_pods), "bad-field").fix, HasSubstr("External"));
}

TEST(HpaRulesTest, AMetricOfAnotherAdapterIsAWarning) {
  EXPECT_EQ(Only(Diagnose(HpaYaml({.metric = kPubSub})), "unserved-metric").severity, kWarning);
}

TEST(HpaRulesTest, AGoogleTypeWithItsSlashesIsToldToUseBars) {
  const std::string text =
      HpaYaml({.metric = "pubsub.googleapis.com/subscription/num_undelivered_messages"});
  EXPECT_THAT(Only(Diagnose(text), "unserved-metric").fix, HasSubstr("write | for each /"));
}

TEST(HpaRulesTest, GpuMemoryIsAWarning) {
  const std::string text = HpaYaml({.metric = "gpu_memory_usage"});
  EXPECT_EQ(Only(Diagnose(text), "memory-metric").severity, kWarning);
}

TEST(HpaRulesTest, TwoHpasWithTheSameRequestAreToldToNameTheirDeployments) {
  const Diagnosis diagnosis =
      Diagnose(HpaYaml({.name = "chat"}) + "---\n" + HpaYaml({.name = "search"}));
  ASSERT_FALSE(diagnosis.findings.empty());
  for (const Finding& finding : diagnosis.findings) EXPECT_EQ(finding.id, "same-request");
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("deployment"));
}

TEST(HpaRulesTest, NamespacesKeepRequestsApart) {
  const std::string elsewhere =
      Edited(HpaYaml({.name = "search"}), "metadata: {", "metadata: {namespace: research, ");
  EXPECT_EQ(Ids(Diagnose(HpaYaml({.name = "chat"}) + "---\n" + elsewhere)), "");
}

}  // namespace
}  // namespace usage_adapter::check_test
