#include "kube/watch/decode.h"

#include "base/time.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// Through the decoder's own list of fields, so that one missing from it fails the test.
JsonDocument Kept(const std::string& text, const std::vector<std::string_view>& fields) {
  JsonFields keep;
  keep.Add("metadata.name");
  for (const std::string_view field : fields) keep.Add(field);
  return JsonDocument::Parse(text, keep).value();
}

absl::Time At(const std::string& time) { return *ParseRfc3339("2027-01-15T" + time + ":00Z"); }

Pod PodOf(const std::string& text) {
  return DecodePod(Kept(text, PodFields()).root(), MomentOf(At("10:00")));
}

Hpa HpaOf(const std::string& text) {
  return DecodeHpa(Kept(text, HpaFields()).root(), MomentOf(At("10:00")));
}

TEST(DecodeTest, APodWhoseContainerRestartedAfterItWasReady) {
  const Pod pod = PodOf(R"({
    "metadata": {"name": "p", "uid": "u", "labels": {"app": "web"},
                 "creationTimestamp": "2027-01-15T08:00:00Z", "deletionTimestamp": "2027-01-15T09:00:00Z"},
    "spec": {"nodeName": "n", "containers": [{"name": "a"}, {"name": "b"}], "initContainers": [{"name": "i"}]},
    "status": {"phase": "Running",
      "conditions": [{"type": "Initialized", "status": "True", "lastTransitionTime": "2027-01-15T08:50:00Z"},
                     {"type": "Ready", "status": "True", "lastTransitionTime": "2027-01-15T08:02:00Z"}],
      "containerStatuses": [{"restartCount": 2, "state": {"running": {"startedAt": "2027-01-15T08:30:00Z"}}},
                            {"restartCount": 1, "state": {"running": {"startedAt": "2027-01-15T08:01:00Z"}}}]}})");
  EXPECT_EQ(pod, (Pod{.name = "p",
                      .uid_hash = std::hash<std::string>()("u"),
                      .labels = {{"app", "web"}},
                      .node = "n",
                      .containers = "a,b,i",
                      .created = InstantOf(At("08:00")),
                      .containers_started = At("08:30"),
                      .restarts = 3,
                      .first_ready = InstantOf(At("08:30")),
                      .phase = Pod::Phase::kRunning,
                      .ready = true,
                      .terminating = true}));
}

TEST(DecodeTest, OnlyARunningPodIsReady) {
  const Pod pod = PodOf(
      R"({"status": {"phase": "Failed", "conditions": [{"type": "Ready", "status": "True"}]}})");
  EXPECT_FALSE(pod.ready);
  EXPECT_EQ(pod.phase, Pod::Phase::kFinished);
}

TEST(DecodeTest, AnHpasTargetFieldDecidesItsType) {
  const Hpa hpa = HpaOf(R"({"metadata": {"name": "h"},
    "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "statefulset", "name": "db"},
      "behavior": {"scaleUp": {"tolerance": "50m"}},
      "metrics": [{"type": "Resource", "resource": {"name": "cpu"}},
        {"external": {"metric": {"name": "a"}, "target": {"type": "Value", "averageValue": "50"}}},
        {"external": {"metric": {"name": "b", "selector": {"matchLabels": {"k": "v"}, "matchExpressions": [
           {"key": "i", "operator": "In", "values": ["y", "x"]}, {"key": "n", "operator": "NotIn", "values": ["x"]},
           {"key": "e", "operator": "Exists"}, {"key": "d", "operator": "DoesNotExist"}]}},
         "target": {"type": "Value", "value": "500m"}}}]},
    "status": {"lastScaleTime": "2027-01-15T08:00:00Z"}})");
  EXPECT_EQ(hpa, (Hpa{.name = "h",
                      .target = WorkloadRef::StatefulSet("db"),
                      .metrics = {{"a", {}, TargetType::kAverageValue, "50"},
                                  {"b", *Selector::Parse("k=v,i in (x,y),n!=x,e,!d"),
                                   TargetType::kValue, "500m"}},
                      .has_behavior = true,
                      .scale_up = {.tolerance = 0.05},
                      .last_scale_time = InstantOf(At("08:00")),
                      .has_resource_metric = true}));
}

TEST(DecodeTest, AScaleWithNoSelectorMustNotMatchEveryPod) {
  EXPECT_TRUE(Fails(DecodeScale(JsonDocument::Parse(R"({"spec": {"replicas": 2}})")->root()),
                    Unavailable, "labelSelectorPath"));
}

TEST(DecodeTest, APodKeepsWhoControlsItWhyItWaitsAndWhereToScrapeIt) {
  const Pod pod = PodOf(R"({
    "metadata": {"ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d", "controller": true}, {"kind": "ConfigMap", "name": "c"}],
                 "annotations": {"prometheus.io/port": "8000", "prometheus.io/path": "/m?a=1,b=2", "other": "x",
                                 "prometheus.kserve.io/path": "/a\nprometheus.io/scheme=https"}},
    "spec": {"hostNetwork": true, "containers": [{"name": "a", "ports": [
      {"name": "http", "containerPort": 8000, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}, {"containerPort": 9090}]}]},
    "status": {"phase": "Pending", "podIP": "fd00::1", "conditions": [{"type": "PodScheduled", "status": "False",
      "reason": "Unschedulable", "message": "no GPU", "lastTransitionTime": "2027-01-15T08:01:00Z"}]}})");
  EXPECT_EQ(pod.controller_kind, "ReplicaSet");
  EXPECT_EQ(pod.controller_name, "web-5d");
  EXPECT_EQ(pod.phase, Pod::Phase::kPending);
  EXPECT_EQ(pod.unscheduled, (Pod::Unscheduled{InstantOf(At("08:01")), "Unschedulable", "no GPU"}));
  EXPECT_EQ(pod.ip, "fd00::1");
  EXPECT_TRUE(pod.host_network);
  EXPECT_EQ(pod.ports, (Labels{{"8000", "http"}, {"9090", ""}}));
  EXPECT_EQ(pod.scrape_annotations,
            (Labels{{"prometheus.io/port", "8000"}, {"prometheus.io/path", "/m?a=1,b=2"}}));
  EXPECT_EQ(pod.scrape_annotations.Find("prometheus.io/path"), "/m?a=1,b=2");
}

TEST(DecodeTest, WhatIsDatedFarAheadHappenedByNow) {
  const auto created = [](const std::string& time) {
    return PodOf(R"({"metadata": {"creationTimestamp": "2027-01-15T)" + time + R"(:00Z"}})")
        .created;
  };
  EXPECT_EQ(created("10:01"), InstantOf(At("10:01")));
  EXPECT_EQ(created("11:00"), InstantOf(At("10:00")));
}

TEST(DecodeTest, AnHpaKeepsItsPodsAndObjectMetricsAndItsWholeBehavior) {
  const Hpa hpa = HpaOf(R"({"spec": {
    "behavior": {"scaleUp": {"stabilizationWindowSeconds": 0, "selectPolicy": "Min", "policies": [
                   {"type": "Percent", "value": 100, "periodSeconds": 15}, {"type": "Pods", "value": 4, "periodSeconds": 60}]},
                 "scaleDown": {"selectPolicy": "Disabled", "tolerance": "0.2"}},
    "metrics": [{"pods": {"metric": {"name": "a"}, "target": {"averageValue": "50"}}},
                {"object": {"metric": {"name": "b"}, "target": {"value": "7"},
                            "describedObject": {"apiVersion": "v1", "kind": "Service", "name": "s"}}}]}})");
  EXPECT_THAT(
      hpa.metrics,
      ElementsAre(
          HpaMetric{"a", {}, TargetType::kAverageValue, "50", MetricType::kPods},
          HpaMetric{"b", {}, TargetType::kValue, "7", MetricType::kObject, {"", "Service", "s"}}));
  EXPECT_EQ(hpa.scale_up,
            (ScalingRules{absl::ZeroDuration(),
                          ScalingRules::Select::kLeastChange,
                          {{true, 100, absl::Seconds(15)}, {false, 4, absl::Seconds(60)}}}));
  EXPECT_EQ(hpa.scale_down,
            (ScalingRules{.select = ScalingRules::Select::kDisabled, .tolerance = 0.2}));
}

TEST(DecodeTest, ANativeSidecarIsAContainerLikeAnyOtherAndAnInitContainerIsNot) {
  const Pod pod = PodOf(R"({
    "spec": {"containers": [{"name": "proxy"}], "initContainers": [
      {"name": "warm", "resources": {"limits": {"nvidia.com/gpu": "1"}}},
      {"name": "model", "restartPolicy": "Always", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]},
    "status": {"initContainerStatuses": [
      {"name": "warm", "restartCount": 5},
      {"name": "model", "restartCount": 2, "state": {"running": {"startedAt": "2027-01-15T08:30:00Z"}}}]}})");
  EXPECT_EQ(pod.gpu_container, "model");
  EXPECT_EQ(pod.restarts, 2);
  EXPECT_EQ(pod.containers_started, At("08:30"));
}

TEST(DecodeTest, AContainerThatCannotStartIsTheFailureOfItsPod) {
  const auto failure_with = [](std::string_view list, std::string_view reason) {
    JsonFields keep;
    for (const std::string_view field : PodFields()) keep.Add(field);
    const std::string text =
        fmt::format(R"({{"status": {{"{}": [{{"state": {{"waiting": {{"reason": "{}"}}}}}}]}}}})",
                    list, reason);
    return DecodePod(JsonDocument::Parse(text, keep).value().root(), {}).failure.str();
  };
  EXPECT_EQ(failure_with("containerStatuses", "CrashLoopBackOff"), "CrashLoopBackOff");
  EXPECT_EQ(failure_with("initContainerStatuses", "ImagePullBackOff"), "ImagePullBackOff");
  EXPECT_EQ(failure_with("containerStatuses", "ContainerCreating"), "");
}

TEST(DecodeTest, OnlyAnObjectsTargetGoesByItsType) {
  const JsonDocument both =
      JsonDocument::Parse(R"({"target": {"type": "Value", "value": "1", "averageValue": "2"}})")
          .value();
  EXPECT_EQ(DecodeHpaMetric(both.root(), MetricType::kObject).target, "1");
  EXPECT_EQ(DecodeHpaMetric(both.root(), MetricType::kExternal).target, "2");
}

TEST(DecodeTest, AnHpasConditionsSayWhyItsControllerFails) {
  const auto with = [](const std::string& reason) {
    return HpaOf(R"({"status": {"conditions": [{"type": "ScalingLimited", "status": "False"},
      {"type": "ScalingActive", "status": "False", "message": "two HPAs", "lastTransitionTime": "2027-01-15T09:00:00Z", "reason": ")" +
                 reason + R"("}]}})");
  };
  EXPECT_EQ(with("AmbiguousSelector").controller_failure, "AmbiguousSelector: two HPAs");
  EXPECT_EQ(with("AmbiguousSelector").failing_since, InstantOf(At("09:00")));
  EXPECT_EQ(with("ScalingDisabled").controller_failure, "");
}

TEST(DecodeTest, APodThatStoppedBeingReadyAfterItStartedHasBeenReady) {
  const auto unready_at = [](const std::string& time) {
    return PodOf(
        R"({"status": {"phase": "Running", "containerStatuses": [{"state": {"running": {"startedAt": "2027-01-15T08:30:00Z"}}}],
      "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2027-01-15T)" +
        time + R"(:00Z"}]}})");
  };
  EXPECT_EQ(unready_at("09:00").first_ready, InstantOf(At("09:00")));
  EXPECT_EQ(unready_at("08:30").first_ready, std::nullopt);
}

}  // namespace
}  // namespace usage_adapter
