#include "kube/watch/cluster_watcher.h"

#include <latch>

#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr const char* kRolloutHpa = R"({"metadata": {"namespace": "ml", "name": "h"}, "spec": {
  "scaleTargetRef": {"apiVersion": "argoproj.io/v0", "kind": "rollout", "name": "web"},
  "metrics": [{"external": {"metric": {"name": "gpu_duty_cycle"}}}]}})";

FakeKubeApi::Reply ClusterWithARollout(const std::string& path) {
  if (path == "/apis/argoproj.io") return R"({"versions": [{"version": "v1"}]})";
  if (path == "/apis/argoproj.io/v1") {
    return R"({"resources": [{"name": "rollouts/status", "kind": "Rollout"},
                             {"name": "rollouts", "kind": "Rollout"}]})";
  }
  if (path == "/apis/argoproj.io/v1/namespaces/ml/rollouts/web/scale") {
    return R"({"spec": {"replicas": 3}, "status": {"replicas": 2, "selector": "app=web"}})";
  }
  if (path.starts_with("/api/v1/nodes")) return Forbidden("not for this user");
  if (path.starts_with("/apis/autoscaling/v2/namespaces/ml/")) {
    return FakeKubeApi::List(kRolloutHpa);
  }
  return FakeKubeApi::List("");
}

TEST(ClusterWatcherTest, ListingOnceReadsOtherKindsScaleAndNeedsNoNodes) {
  const FakeClock clock;
  FakeKubeApi api;
  api.get = ClusterWithARollout;
  ClusterWatcher watcher(clock, api, {.namespace_name = "ml"});
  ASSERT_TRUE(IsOk(watcher.ListOnce()));
  const std::shared_ptr<const ClusterView> view = watcher.view().Get();
  const Workload* rollout = view->Namespace("ml").FindWorkload({"argoproj.io", "rollout", "web"});
  ASSERT_NE(rollout, nullptr);
  EXPECT_EQ(rollout->scale.value(), (Scale{*Selector::Parse("app=web"), 3, 2}));
  EXPECT_TRUE(IsOk(view->workloads_health.At(clock.Now())));
  EXPECT_TRUE(Fails(view->nodes_health.At(clock.Now()), Unavailable, "not for this user"));
}

TEST(ClusterWatcherTest, NoCountIsRememberedFromBeforeThePodsWereListed) {
  const FakeClock clock;
  FakeKubeApi api;
  std::latch released(1);
  api.get = [&](const std::string& path) {
    if (path.starts_with("/apis/apps/v1/deployments")) {
      return FakeKubeApi::List(
          R"({"metadata": {"namespace": "ml", "name": "web"}, "status": {"replicas": 1},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}}})");
    }
    if (!path.starts_with("/api/v1/pods")) return FakeKubeApi::List("");
    released.wait();
    return FakeKubeApi::List(
        R"({"metadata": {"namespace": "ml", "name": "p", "labels": {"app": "web"}}})");
  };
  ClusterWatcher watcher(clock, api, {});
  watcher.Start();
  // Four lists, their watches, and the list that hangs.
  EXPECT_TRUE(Eventually([&] { return api.calls().size() >= 9; }));
  absl::SleepFor(absl::Milliseconds(50));
  released.count_down();
  ASSERT_TRUE(
      Eventually([&] { return watcher.view().Get()->workloads_health.At(clock.Now()).ok(); }));
  const std::shared_ptr<const ClusterView> view = watcher.view().Get();
  EXPECT_THAT(
      view->Namespace("ml").FindWorkload(WorkloadRef::Deployment("web"))->counts.At(clock.Now()),
      ElementsAre(PodCounts{.status_replicas = 1, .live = 1, .listed = 1}));
}

TEST(ClusterWatcherTest, ABrokenWatchIsBelievedUntilTheOutageLimit) {
  const FakeClock clock;
  FakeKubeApi api;
  api.watch = [](const std::string&, const KubeApi::WatchHandler&) {
    return Unavailable("refused");
  };
  ClusterWatcher watcher(clock, api, {});
  const auto health_in = [&](absl::Duration time) {
    return watcher.view().Get()->workloads_health.At(clock.Now() + time);
  };
  EXPECT_TRUE(Fails(health_in(absl::ZeroDuration()), Unavailable, "not synced yet"));
  watcher.Start();
  EXPECT_TRUE(Eventually([&] {
    return health_in(absl::Milliseconds(4999)).ok() &&
           Fails(health_in(absl::Seconds(5)), Unavailable, "refused");
  }));
}

}  // namespace
}  // namespace usage_adapter
