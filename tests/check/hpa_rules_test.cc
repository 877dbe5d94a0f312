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

std::string AsPods(const HpaParts& parts) {
  return Edited(HpaYaml(parts), "External\n    external:", "Pods\n    pods:");
}

std::string AsObject(const HpaParts& parts, const std::string& deployment = "inference") {
  return Edited(
      HpaYaml(parts), "External\n    external:",
      "Object\n    object:\n      describedObject: {apiVersion: apps/v1, kind: Deployment, name: " +
          deployment + "}");
}

TEST(HpaRulesTest, PodsAndObjectMetricsHaveTheSameRules) {
  for (const auto& write : {+[](const HpaParts& parts) { return AsObject(parts); }, AsPods}) {
    for (const char* metric : {kDuty, kGoogleDuty, "DCGM_FI_DEV_GPU_UTIL"})
      EXPECT_EQ(Ids(Diagnose(write({metric}))), "");
    Corrected(write({.metric = "DCGM_FI_DEV_GPU_UTIL", .target = AverageValue("700m")}),
              "bad-target");
    Corrected(write({.metric = "gpu_dutycycle"}), "misspelt-metric");
    Corrected(write({kDuty, "modle: Tesla-T4"}), "bad-selector");
    EXPECT_EQ(TextAt(ExternalOf(Corrected(write({kNodeDuty}), "bad-field")), "metric.name"),
              kNodeDuty);
    EXPECT_THAT(Only(Diagnose(write({"DCGM_FI_DEV_ENC_UTIL"})), "unserved-metric").fix,
                HasSubstr(kDuty));
  }
  Corrected(AsPods({.metric = kDuty, .target = Value("50")}), "target-type");
  EXPECT_EQ(Only(Diagnose(AsObject({kDuty}, "backend")), "other-workload").severity, kError);
}

TEST(HpaRulesTest, PodsHpasOfDifferentWorkloadsDoNotClash) {
  EXPECT_EQ(Ids(Diagnose(AsPods({.name = "a"}) + "---\n" + AsPods({.name = "b"}))), "");
}

TEST(HpaRulesTest, APodsMetricIsListedWithWhatItNeeds) {
  const Diagnosis diagnosis = Diagnose(AsPods({"DCGM_FI_DEV_GPU_UTIL"}));
  ASSERT_EQ(diagnosis.metrics.size(), 1);
  EXPECT_TRUE(diagnosis.metrics[0].changes);
  EXPECT_THAT(diagnosis.metrics[0].note,
              AllOf(HasSubstr(kDuty), HasSubstr("apiService.custom=true")));
}

TEST(HpaRulesTest, AMetricThatGkeServesItselfHasNoFinding) {
  const Diagnosis diagnosis = Diagnose(HpaYaml({"autoscaling.gke.io|queue|depth"}));
  EXPECT_EQ(Ids(diagnosis), "");
  EXPECT_THAT(diagnosis.metrics.at(0).note, HasSubstr("GKE"));
  EXPECT_EQ(diagnosis.metrics.at(0).prefix, "");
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
    EXPECT_THAT(Ids(diagnosis), testing::StartsWith("same-request same-request"));
    EXPECT_THAT(Ids(Diagnose(diagnosis.ToText())), testing::AnyOf("", "same-target"));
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

TEST(HpaRulesTest, AModelServerThatScalesOnItsDutyCycleGetsASuggestion) {
  const std::string deployment = R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec: {template: {spec: {containers: [{name: main, image: "vllm/vllm-openai:v1"}]}}}
)";
  EXPECT_THAT(Diagnose(HpaYaml() + deployment).notes, Contains(HasSubstr("inference_requests")));
  EXPECT_THAT(Diagnose(HpaYaml() + Edited(deployment, "vllm/vllm-openai", "renderer")).notes,
              IsEmpty());
  EXPECT_THAT(Diagnose(HpaYaml({"inference_requests"}) + deployment).notes, IsEmpty());
}

TEST(HpaRulesTest, AnotherWorkloadsTotalSuitsAverageValue) {
  const Finding finding =
      Only(Diagnose(HpaYaml({"inference_requests", "deployment: back"})), "other-workload");
  EXPECT_EQ(finding.severity, kWarning);
  EXPECT_THAT(finding.effect, HasSubstr("total"));
}

}  // namespace
}  // namespace usage_adapter::check_test
