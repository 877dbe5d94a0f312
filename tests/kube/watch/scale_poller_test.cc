#include <atomic>
#include <latch>

#include "kube/watch/scale_reader.h"
#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(ScalePollerTest, ANamespaceWhoseTargetsHangDelaysNoOther) {
  const FakeClock clock;
  FakeKubeApi api;
  std::latch released(1);
  api.get = [&](const std::string& path) -> FakeKubeApi::Reply {
    if (path == "/api/v1") return R"({"resources": [{"name": "things", "kind": "Thing"}]})";
    if (path.starts_with("/api/v1/namespaces/lab/")) released.wait();
    return R"({"spec": {"replicas": 3}, "status": {"selector": "app=web"}})";
  };
  ScalePoller::Targets targets = {{"shop", {{"", "Thing", "web"}}}};
  for (int i = 0; i < 2000; ++i) targets["lab"].insert({"", "Thing", std::to_string(i)});
  std::atomic<int> reads = 0;
  std::atomic<bool> forgotten = false;
  ScalePoller poller(clock, api,
                     [&](const std::string& name, const WorkloadRef&, const auto& scale) {
                       if (name == "shop" && scale) ++reads;
                       if (name == "shop" && !scale) forgotten = true;
                     });

  EXPECT_TRUE(Eventually([&] {
    poller.Tick(targets);
    return reads >= 3;
  }));
  targets.erase("shop");
  EXPECT_TRUE(Eventually([&] {
    poller.Tick(targets);
    return forgotten.load();
  }));
  released.count_down();
}

}  // namespace
}  // namespace usage_adapter
