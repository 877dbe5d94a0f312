#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

std::string OldHpa(const std::string& version, const std::string& annotations,
                   const std::string& rest) {
  return fmt::format(R"(apiVersion: autoscaling/{}
kind: HorizontalPodAutoscaler
metadata:
  name: chat
  annotations: {{team: ml, {}}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: chat}}
  maxReplicas: 9
  {}
)",
                     version, annotations, rest);
}

std::string Annotation(const std::string& name, const std::string& text) {
  return fmt::format("autoscaling.alpha.kubernetes.io/{}: '{}', ", name, text);
}

TEST(OldVersionsTest, ABehaviorInAnAnnotationBecomesTheField) {
  const std::string annotations =
      Annotation(
          "behavior",
          R"({"ScaleUp":null,"ScaleDown":{"StabilizationWindowSeconds":null,)"
          R"("SelectPolicy":"Disabled","Policies":[{"Type":"Pods","Value":2,"PeriodSeconds":30}]}})") +
      Annotation("scale-up-tolerance", "50m") + Annotation("conditions", "[]");
  const Manifest hpa =
      ReadHpa(Only(Diagnose(OldHpa("v2beta1", annotations, "")), "removed-api").manifest);
  EXPECT_EQ(JsonAt(hpa, "spec.behavior"),
            R"({"scaleDown":{"policies":[{"periodSeconds":30,"type":"Pods","value":2}],)"
            R"("selectPolicy":"Disabled"},"scaleUp":{"tolerance":"50m"}})");
  EXPECT_EQ(JsonAt(hpa, "metadata.annotations"), R"({"team":"ml"})");
}

TEST(OldVersionsTest, Version1IsSoundUnlessAMetricInItsAnnotationIsNot) {
  const auto with_target = [](const std::string& target) {
    const std::string metrics =
        R"([{"type":"Pods","pods":{"metricName":"gpu_duty_cycle","selector":)"
        R"({"matchLabels":{"label.Team":"a"}},"targetAverageValue":")" +
        target + R"("}}])";
    return Diagnose(
        OldHpa("v1", Annotation("metrics", metrics), "targetCPUUtilizationPercentage: 70"));
  };
  EXPECT_EQ(Ids(with_target("60")), "");
  EXPECT_EQ(
      JsonAt(ReadHpa(Only(with_target("600m"), "bad-target").manifest), "spec.metrics"),
      R"([{"pods":{"metric":{"name":"gpu_duty_cycle","selector":{"matchLabels":{"label.Team":"a"}}},)"
      R"("target":{"averageValue":"60","type":"AverageValue"}},"type":"Pods"},)"
      R"({"resource":{"name":"cpu","target":{"averageUtilization":70,"type":"Utilization"}},"type":"Resource"}])");
  EXPECT_EQ(Ids(Diagnose(OldHpa("v1", "", "targetCPUUtilisation: 70"))), "unknown-field");
}

TEST(OldVersionsTest, AnAnnotationThatCannotBeReadIsAFindingAndIsKept) {
  const Finding finding =
      Only(Diagnose(OldHpa("v1", Annotation("metrics", "[{"), "")), "bad-field");
  EXPECT_THAT(finding.manifest, HasSubstr(R"(metrics: "[{")"));
}

TEST(OldVersionsTest, AnObjectsPlaceholderOfZeroIsDropped) {
  const std::string metrics =
      "metrics: [{type: Object, object: {metricName: gpu_duty_cycle, targetValue: 0, averageValue: "
      "50, target: {apiVersion: v1, kind: Service, name: chat}}}]";
  const Manifest hpa = ReadHpa(Corrected(OldHpa("v2beta1", "", metrics), "removed-api").manifest);
  EXPECT_EQ(
      JsonAt(At(hpa, "spec.metrics").at(0), "object"),
      R"({"describedObject":{"apiVersion":"v1","kind":"Service","name":"chat"},)"
      R"("metric":{"name":"gpu_duty_cycle"},"target":{"averageValue":50,"type":"AverageValue"}})");
}

}  // namespace
}  // namespace usage_adapter::check_test
