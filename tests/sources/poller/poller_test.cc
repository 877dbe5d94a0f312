#include "sources/poller/poller.h"

#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class ScriptedSource final : public Source {
 public:
  explicit ScriptedSource(const PollResult& next) : next_(next) {}
  PollResult Poll(const std::stop_token& /*stop*/) override { return next_; }

 private:
  const PollResult& next_;
};

class PollerTest : public testing::Test {
 protected:
  PollerTest() { Succeed(); }

  void Succeed() {
    next.readings.values.fill(
        SeriesReading{.series = {{.pod = "p", .points = {{clock.Now(), 40}, {clock.Now(), 101}}}}});
  }

  std::vector<int64_t> SecondsAfterEach(int polls) {
    std::vector<int64_t> waits;
    for (int i = 0; i < polls; ++i) {
      poller.PollOnce().IgnoreError();
      waits.push_back(absl::ToInt64Seconds(poller.NextWait()));
    }
    return waits;
  }

  GpuFeed Feed() const { return poller.snapshot().Get()->feeds[Measure::kDutyCycle]; }

  FakeClock clock;
  OwnMetrics metrics;
  PollResult next;
  Poller poller{clock,
                {.name = "gke",
                 .timing = {.interval = absl::Minutes(1), .max_age = absl::Minutes(5)},
                 .source = std::make_unique<ScriptedSource>(next)},
                absl::Minutes(15),
                metrics};
};

TEST_F(PollerTest, AFailureKeepsTheLastGoodDataAndIsCounted) {
  ASSERT_TRUE(IsOk(poller.PollOnce()));
  next = PollResult::Failed(Unavailable("down"));
  EXPECT_TRUE(Fails(poller.PollOnce(), Unavailable, "down"));
  EXPECT_TRUE(Fails(Feed().status, Unavailable, "down"));
  EXPECT_EQ(Feed().table->All().size(), 1);
  EXPECT_THAT(metrics.Render(), AllOf(HasSubstr("source_polls_total{source=\"gke\"} 2"),
                                      HasSubstr("source_errors_total{source=\"gke\"} 1"),
                                      HasSubstr("dropped_samples_total{source=\"gke\"} 3")));
}

TEST_F(PollerTest, QuotaErrorsBackOffBeyondTheInterval) {
  next.readings[Measure::kNodeDutyCycle] = Unavailable("down");
  next.readings[Measure::kMemoryUsage] = TooManyRequests("quota");
  EXPECT_THAT(SecondsAfterEach(4), ElementsAre(120, 240, 300, 300));
  Succeed();
  EXPECT_THAT(SecondsAfterEach(1), ElementsAre(60));
}

TEST_F(PollerTest, OtherFailuresAreRetriedSoonerUnlessPartOfThePollWorked) {
  next.readings[Measure::kMemoryUsage] = Unavailable("down");
  EXPECT_THAT(SecondsAfterEach(1), ElementsAre(60));
  next = PollResult::Failed(Unavailable("down"));
  EXPECT_THAT(SecondsAfterEach(8), ElementsAre(1, 2, 4, 8, 16, 32, 60, 60));
}

TEST_F(PollerTest, ItsThreadPublishesTheFirstPoll) {
  EXPECT_TRUE(Fails(Feed().status, Unavailable, "first poll has not finished"));
  poller.Start();
  EXPECT_TRUE(Eventually([&] { return Feed().status.ok(); }));
}

}  // namespace
}  // namespace usage_adapter
