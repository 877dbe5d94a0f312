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

TEST(HpaRulesTest, TwoHpasWithTheSameRequestEachGainTheirOwnTerm) {
  const std::array<const char*, 3> cases[] = {
      {kGoogleDuty, "", "deployment"},
      {kGoogleDuty, "resource.labels.container_name: server", "deployment"},
      {kDuty, "model: Tesla-T4", "deployment"},
      {kNodeDuty, "", "hpa"}};
  for (const auto& [metric, labels, key] : cases) {
    SCOPED_TRACE(labels);
    const Diagnosis diagnosis =
        Diagnose(HpaYaml({.metric = metric, .labels = labels, .name = "chat"}) + "---\n" +
                 HpaYaml({.metric = metric, .labels = labels, .name = "search"}));
    ASSERT_EQ(Ids(diagnosis), "same-request same-request");
    EXPECT_TRUE(diagnosis.HasErrors());
    EXPECT_EQ(TextAt(At(ExternalOf(diagnosis.findings[1]), "metric.selector.matchLabels"), key),
              "search");
    const Diagnosis again = Diagnose(diagnosis.ToText());
    EXPECT_EQ(again.hpas_checked, 2);
    EXPECT_EQ(Ids(again), "");
  }
}

TEST(HpaRulesTest, TheTermsAlsoPartHpasOfOneWorkloadAndThoseWithLongNames) {
  const std::string long_name(70, 'a');
  for (const std::string& pair :
       {HpaYaml() + "---\n" + Edited(HpaYaml({.target = Value("60")}), "inference", "twin"),
        HpaYaml({.name = long_name + "1"}) + "---\n" + HpaYaml({.name = long_name + "2"})}) {
    const Diagnosis diagnosis = Diagnose(pair);
    EXPECT_EQ(Ids(diagnosis), "same-request same-request");
    EXPECT_EQ(Ids(Diagnose(diagnosis.ToText())), "") << diagnosis.ToText();
  }
}

TEST(HpaRulesTest, AnHpaOnAnotherWorkloadMayNotMakeThatWorkloadsRequest) {
  const Diagnosis diagnosis =
      Diagnose(HpaYaml({kDuty, "deployment: chat", Value("50"), "chat"}) + "---\n" +
               HpaYaml({kDuty, "deployment: chat", Value("50"), "front"}));
  ASSERT_EQ(Ids(diagnosis), "other-workload same-request");
  EXPECT_THAT(diagnosis.findings[1].fix, HasSubstr("hpa: front"));
}

TEST(HpaRulesTest, ValueTargetsMayShareAPool) {
  EXPECT_EQ(Ids(Diagnose(HpaYaml({kNodeDuty, "", Value("50"), "chat"}) + "---\n" +
                         HpaYaml({kNodeDuty, "", Value("70"), "search"}))),
            "");
}

TEST(HpaRulesTest, AnHpaThatMayReachZeroNeedsAWayBack) {
  const auto to_zero = [](const char* metric) {
    return Edited(HpaYaml({.metric = metric}), "minReplicas: 1", "minReplicas: 0");
  };
  EXPECT_EQ(Only(Diagnose(to_zero(kDuty)), "cannot-wake").severity, kError);
  EXPECT_EQ(Ids(Diagnose(to_zero(kDuty) + MetricYaml({"queue_pending_mb"}))), "");
  EXPECT_EQ(Ids(Diagnose(to_zero(kNodeDuty))), "");
  const char* by_percent =
      "  behavior: {scaleUp: {policies: [{type: Percent, value: 100, periodSeconds: 15}]}}\n";
  EXPECT_EQ(Ids(Diagnose(to_zero(kNodeDuty) + by_percent)), "cannot-wake");
}

TEST(HpaRulesTest, NamespacesKeepRequestsApart) {
  const std::string elsewhere =
      Edited(HpaYaml({.name = "search"}), "metadata: {", "metadata: {namespace: research, ");
  EXPECT_EQ(Ids(Diagnose(HpaYaml({.name = "chat"}) + "---\n" + elsewhere)), "");
}

}  // namespace
}  // namespace usage_adapter::check_test
