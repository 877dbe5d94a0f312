#include "kube/watch/decode.h"

#include "base/time.h"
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

TEST(DecodeTest, APodWhoseContainerRestartedAfterItWasReady) {
  const Pod pod = DecodePod(Kept(R"({
    "metadata": {"name": "p", "uid": "u", "labels": {"app": "web"},
                 "creationTimestamp": "2027-01-15T08:00:00Z", "deletionTimestamp": "2027-01-15T09:00:00Z"},
    "spec": {"nodeName": "n", "containers": [{"name": "a"}, {"name": "b"}], "initContainers": [{"name": "i"}]},
    "status": {"phase": "Running",
      "conditions": [{"type": "Initialized", "status": "True", "lastTransitionTime": "2027-01-15T08:50:00Z"},
                     {"type": "Ready", "status": "True", "lastTransitionTime": "2027-01-15T08:02:00Z"}],
      "containerStatuses": [{"restartCount": 2, "state": {"running": {"startedAt": "2027-01-15T08:30:00Z"}}},
                            {"restartCount": 1, "state": {"running": {"startedAt": "2027-01-15T08:01:00Z"}}}]}})",
                                 PodFields())
                                .root());
  EXPECT_EQ(pod, (Pod{.name = "p",
                      .uid = "u",
                      .labels = {{"app", "web"}},
                      .node = "n",
                      .containers = {"a", "b", "i"},
                      .created = At("08:00"),
                      .containers_started = At("08:30"),
                      .restarts = 3,
                      .first_ready = At("08:30"),
                      .ready = true,
                      .terminating = true}));
}

TEST(DecodeTest, OnlyARunningPodIsReady) {
  const Pod pod = DecodePod(
      Kept(
          R"({"status": {"phase": "Failed", "conditions": [{"type": "Ready", "status": "True"}]}})",
          PodFields())
          .root());
  EXPECT_FALSE(pod.ready);
  EXPECT_TRUE(pod.finished);
}

TEST(DecodeTest, AnHpasTargetFieldDecidesItsType) {
  const Hpa hpa = DecodeHpa(Kept(R"({"metadata": {"name": "h"},
    "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "statefulset", "name": "db"},
      "behavior": {"scaleUp": {"tolerance": "50m"}},
      "metrics": [{"type": "Resource", "resource": {"name": "cpu"}},
        {"external": {"metric": {"name": "a"}, "target": {"type": "Value", "averageValue": "50"}}},
        {"external": {"metric": {"name": "b", "selector": {"matchLabels": {"k": "v"}, "matchExpressions": [
           {"key": "i", "operator": "In", "values": ["y", "x"]}, {"key": "n", "operator": "NotIn", "values": ["x"]},
           {"key": "e", "operator": "Exists"}, {"key": "d", "operator": "DoesNotExist"}]}},
         "target": {"type": "Value", "value": "500m"}}}]},
    "status": {"lastScaleTime": "2027-01-15T08:00:00Z"}})",
                                 HpaFields())
                                .root());
  EXPECT_EQ(hpa, (Hpa{.name = "h",
                      .target = WorkloadRef::StatefulSet("db"),
                      .metrics = {{"a", {}, TargetType::kAverageValue, "50"},
                                  {"b", *Selector::Parse("k=v,i in (x,y),n!=x,e,!d"),
                                   TargetType::kValue, "500m"}},
                      .has_behavior = true,
                      .last_scale_time = At("08:00"),
                      .scale_up_tolerance = 0.05}));
}

TEST(DecodeTest, AScaleWithNoSelectorMustNotMatchEveryPod) {
  EXPECT_TRUE(Fails(DecodeScale(JsonDocument::Parse(R"({"spec": {"replicas": 2}})")->root()),
                    Unavailable, "labelSelectorPath"));
}

}  // namespace
}  // namespace usage_adapter
