#include "kube/watch/list_watch.h"

#include <set>

#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

std::string Object(std::string_view name, int version = 1) {
  return fmt::format(R"({{"metadata": {{"name": "{}", "resourceVersion": "{}"}}}})", name, version);
}

class ListWatchTest : public testing::Test {
 protected:
  // The next watch sends these events, as type and object, and then ends with `outcome`.
  void WillSend(const std::vector<std::pair<std::string, std::string>>& events,
                const absl::Status& outcome = {}) {
    api.watch = [=](const std::string&, const KubeApi::WatchHandler& handler) {
      for (const auto& [type, object] : events) {
        RETURN_IF_ERROR(FakeKubeApi::Emit(
            handler, fmt::format(R"({{"type": "{}", "object": {}}})", type, object)));
      }
      return outcome;
    };
  }

  FakeClock clock;
  FakeKubeApi api;
  std::set<std::string> objects;
  absl::Status health = Unavailable("not yet");
  ListWatch watch{clock,
                  api,
                  {.path = "/pods",
                   .on_change =
                       [this](const ObjectKey& key, Json object) {
                         objects.erase(key.name);
                         if (object.Exists()) objects.insert(key.name);
                       },
                   .on_health = [this](const absl::Status& status) { health = status; }}};
};

TEST_F(ListWatchTest, ListsEveryPageThenResumesFromTheLastEvent) {
  api.get = [](const std::string& path) {
    return path.ends_with("continue=a%2Bb") ? FakeKubeApi::List(Object("b"))
                                            : FakeKubeApi::List(Object("a"), "a+b");
  };
  ASSERT_TRUE(IsOk(watch.Step({})));
  EXPECT_THAT(objects, ElementsAre("a", "b"));
  EXPECT_TRUE(IsOk(health));

  WillSend({{"ADDED", Object("c", 8)}, {"DELETED", Object("a", 9)}, {"BOOKMARK", Object("", 12)}},
           Unavailable("connection reset"));
  watch.Step({}).IgnoreError();
  EXPECT_THAT(api.calls().back(), testing::EndsWith("resourceVersion=7"));
  EXPECT_THAT(objects, ElementsAre("b", "c"));
  EXPECT_TRUE(Fails(health, Unavailable, "connection reset"));

  watch.Step({}).IgnoreError();
  EXPECT_THAT(api.calls().back(), testing::EndsWith("resourceVersion=12"));
}

TEST_F(ListWatchTest, RelistsAfter410AndDropsWhatVanishedMeanwhile) {
  api.get = [](const std::string&) { return FakeKubeApi::List(Object("a") + "," + Object("b")); };
  ASSERT_TRUE(IsOk(watch.Step({})));
  WillSend({{"ADDED", Object("c")}, {"ERROR", R"({"code": 410, "message": "too old"})"}});
  EXPECT_TRUE(Fails(watch.Step({}), Gone, "too old"));

  api.get = [](const std::string&) { return FakeKubeApi::List(Object("b")); };
  ASSERT_TRUE(IsOk(watch.Step({})));
  EXPECT_THAT(objects, ElementsAre("b"));
}

TEST_F(ListWatchTest, AServerThatIsBehindOurVersionIsListedAgain) {
  ASSERT_TRUE(IsOk(watch.Step({})));
  WillSend({{"ERROR", R"({"code": 504, "message": "slow"})"}});
  EXPECT_TRUE(Fails(watch.Step({}), Unavailable, "slow"));
  WillSend(
      {{"ERROR",
        R"({"code": 504, "message": "behind", "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}})"}});
  EXPECT_TRUE(Fails(watch.Step({}), Gone, "behind"));
}

TEST_F(ListWatchTest, AListThatFailsPartWayDropsNothing) {
  api.get = [](const std::string&) { return FakeKubeApi::List(Object("a") + "," + Object("b")); };
  ASSERT_TRUE(IsOk(watch.Step({})));
  WillSend({}, Gone("too old"));
  watch.Step({}).IgnoreError();
  api.get = [](const std::string& path) {
    return path.ends_with("more") ? "{}" : FakeKubeApi::List(Object("a"), "more");
  };
  EXPECT_TRUE(Fails(watch.Step({}), Unavailable, "not a list"));
  EXPECT_THAT(objects, ElementsAre("a", "b"));
  EXPECT_FALSE(health.ok());
}

TEST_F(ListWatchTest, AReopenedWatchIsHealthyOnlyOnceItHasLasted) {
  ASSERT_TRUE(IsOk(watch.Step({})));
  WillSend({}, Unavailable("down"));
  watch.Step({}).IgnoreError();
  std::vector<bool> healthy;
  api.watch = [&](const std::string&, const KubeApi::WatchHandler& handler) {
    for (int i = 0; i < 2; ++i, clock.Advance(absl::Seconds(1))) {
      handler.on_open();
      healthy.push_back(health.ok());
    }
    return absl::OkStatus();
  };
  ASSERT_TRUE(IsOk(watch.Step({})));
  EXPECT_THAT(healthy, ElementsAre(false, true));
}

TEST_F(ListWatchTest, AWatchThatOverranItsTimeoutIsFollowedByAList) {
  api.get = [](const std::string&) { return FakeKubeApi::List(Object("a")); };
  ASSERT_TRUE(IsOk(watch.Step({})));
  api.watch = [this](const std::string&, const KubeApi::WatchHandler&) {
    clock.Advance(absl::Minutes(1));
    return Unavailable("timed out");
  };
  EXPECT_FALSE(watch.Step({}).ok());
  api.get = [](const std::string&) { return FakeKubeApi::List(""); };
  EXPECT_TRUE(IsOk(watch.Step({})));
  EXPECT_THAT(objects, IsEmpty());
}

}  // namespace
}  // namespace usage_adapter
