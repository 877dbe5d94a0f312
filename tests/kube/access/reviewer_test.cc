#include "kube/access/reviewer.h"

#include <atomic>
#include <future>

#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class ReviewerTest : public testing::Test {
 protected:
  ReviewerTest() {
    api.post = [this](const std::string& body) -> FakeKubeApi::Reply {
      hung.wait(true);
      if (body == "fails") return Unavailable("down");
      if (body.starts_with("denied")) return R"({"status": {"allowed": false}})";
      return R"({"spec": {"token": "secret"}, "status": {"allowed": true}})";
    };
  }

  // How many calls the API server has had once `body` is reviewed.
  size_t CallsAfter(const std::string& body, bool vouched = false) {
    const auto done = std::make_shared<std::promise<void>>();
    reviewer.Review(body, vouched, [done](const absl::StatusOr<JsonDocument>& verdict) {
      EXPECT_FALSE(verdict.ok() && (*verdict)["spec"].Exists());
      done->set_value();
    });
    done->get_future().wait();
    return api.calls().size();
  }

  void ReviewLater(const std::string& body) {
    reviewer.Review(body, false, [this](const absl::StatusOr<JsonDocument>& verdict) {
      ++(verdict.ok() ? allowed : failed);
    });
  }

  void Unhang() {
    hung = false;
    hung.notify_all();
  }

  FakeClock clock;
  FakeKubeApi api;
  std::atomic<bool> hung = false;
  std::atomic<int> allowed = 0;
  std::atomic<int> failed = 0;
  Reviewer reviewer{clock, api, "/reviews", {.entries = 2}};
};

TEST_F(ReviewerTest, AVerdictIsRememberedUntilItsTtl) {
  EXPECT_EQ(CallsAfter("a"), 1);
  clock.Advance(absl::Milliseconds(9999));
  EXPECT_EQ(CallsAfter("a"), 1);
  clock.Advance(absl::Milliseconds(1));
  EXPECT_EQ(CallsAfter("a"), 2);
}

TEST_F(ReviewerTest, TheOldestVerdictGoesWhenTheCacheIsFull) {
  CallsAfter("a");
  CallsAfter("b");
  EXPECT_EQ(CallsAfter("a"), 2);
  CallsAfter("c");
  EXPECT_EQ(CallsAfter("b"), 3);
  EXPECT_EQ(CallsAfter("a"), 4);
}

TEST_F(ReviewerTest, AFailureIsNotRemembered) {
  CallsAfter("fails");
  EXPECT_EQ(CallsAfter("fails"), 2);
}

TEST_F(ReviewerTest, IdenticalReviewsShareOneCall) {
  hung = true;
  for (int i = 0; i < 100; ++i) ReviewLater("a");
  Unhang();
  EXPECT_TRUE(Eventually([&] { return allowed == 100; }));
  EXPECT_EQ(api.calls().size(), 1);
}

TEST_F(ReviewerTest, AFloodIsRefusedRatherThanQueuedWithoutBound) {
  hung = true;
  for (int i = 0; i < 300; ++i) ReviewLater(std::to_string(i));
  EXPECT_GE(failed, 40);
  Unhang();
  EXPECT_TRUE(Eventually([&] { return allowed + failed == 300; }));
  EXPECT_GE(allowed, 256);
}

TEST_F(ReviewerTest, SettingTheClockBackDoesNotStretchAVerdict) {
  EXPECT_EQ(CallsAfter("a"), 1);
  clock.StepWall(-absl::Hours(1));
  clock.Advance(absl::Minutes(1));
  EXPECT_EQ(CallsAfter("a"), 2);
}

TEST_F(ReviewerTest, OnlyAVouchedAllowLastsFiveMinutesAndOnlyForTheVouched) {
  EXPECT_EQ(CallsAfter("a", true), 1);
  EXPECT_EQ(CallsAfter("denied", true), 2);
  clock.Advance(absl::Seconds(299));
  EXPECT_EQ(CallsAfter("a", true), 2);
  EXPECT_EQ(CallsAfter("denied", true), 3);
  EXPECT_EQ(CallsAfter("a"), 4);
  clock.Advance(absl::Seconds(1));
  EXPECT_EQ(CallsAfter("a", true), 5);
}

TEST_F(ReviewerTest, AFloodOfDenialsCostsNoHpaItsVerdict) {
  CallsAfter("a", true);
  for (int i = 0; i < 5; ++i) CallsAfter(fmt::format("denied-{}", i), true);
  EXPECT_EQ(CallsAfter("a", true), 6);
}

}  // namespace
}  // namespace usage_adapter
