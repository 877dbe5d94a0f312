#include "sources/poller/poller.h"

#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class ScriptedSource final : public Source {
 public:
  explicit ScriptedSource(std::function<absl::StatusOr<PollResult>()> poll)
      : poll_(std::move(poll)) {}
  absl::StatusOr<PollResult> Poll(const PollContext& /*context*/) override { return poll_(); }

 private:
  std::function<absl::StatusOr<PollResult>()> poll_;
};

class PollerTest : public testing::Test {
 protected:
  PollerTest() { Succeed(); }

  void Succeed() {
    PerMeasure<SeriesReading> readings;
    readings.values.fill({.since = absl::InfiniteFuture(),
                          .series = {{.namespace_name = "ml",
                                      .pod = "p",
                                      .points = {{clock.Wall(), duty}, {clock.Wall(), 101}}}}});
    next = PollOfGpus(readings);
  }

  // One interval later.
  void PollAgain() {
    clock.Advance(absl::Minutes(1));
    if (next.ok()) Succeed();
    poller.PollOnce().IgnoreError();
  }

  absl::StatusOr<Answer> Ask() const {
    return AnswerRequest({"ml", "gpu_duty_cycle"}, {clock.Read(), {poller.snapshot().Get()}}, {});
  }

  std::vector<int64_t> SecondsAfterEach(int polls) {
    std::vector<int64_t> waits;
    for (int i = 0; i < polls; ++i) {
      poller.PollOnce().IgnoreError();
      waits.push_back(absl::ToInt64Seconds(poller.NextWait()));
    }
    return waits;
  }

  Feed DutyFeed() const { return *poller.snapshot().Get()->Find("gpu_duty_cycle"); }

  FakeClock clock;
  OwnMetrics metrics;
  double duty = 40;
  absl::StatusOr<PollResult> next;
  std::function<void()> during_poll = [] {};
  const SourceType type{"scripted", {}, nullptr};
  Poller poller{clock,
                {.name = "gke",
                 .type = &type,
                 .metrics = {kMeasureMetrics.begin(), kMeasureMetrics.end()},
                 .timing = {.interval = absl::Minutes(1), .max_age = absl::Minutes(5)},
                 .source = std::make_unique<ScriptedSource>([this] {
                   during_poll();
                   return next;
                 })},
                absl::Minutes(15),
                metrics};
};

TEST_F(PollerTest, AFailureKeepsTheLastGoodDataAndIsCounted) {
  ASSERT_TRUE(IsOk(poller.PollOnce()));
  next = Unavailable("down");
  EXPECT_TRUE(Fails(poller.PollOnce(), Unavailable, "down"));
  EXPECT_TRUE(Fails(DutyFeed().status, Unavailable, "down"));
  EXPECT_EQ(DutyFeed().series->All().size(), 1);
  EXPECT_THAT(metrics.Render(), AllOf(HasSubstr("source_polls_total{source=\"gke\"} 2"),
                                      HasSubstr("source_errors_total{source=\"gke\"} 1"),
                                      HasSubstr("dropped_samples_total{source=\"gke\"} 3")));
}

TEST_F(PollerTest, QuotaErrorsBackOffBeyondTheInterval) {
  next->readings[MetricOf(Measure::kNodeDutyCycle)] = Unavailable("down");
  next->readings[MetricOf(Measure::kMemoryUsage)] = TooManyRequests("quota");
  EXPECT_THAT(SecondsAfterEach(4), ElementsAre(120, 240, 300, 300));
  Succeed();
  EXPECT_THAT(SecondsAfterEach(1), ElementsAre(60));
}

TEST_F(PollerTest, OtherFailuresAreRetriedSoonerUnlessPartOfThePollWorked) {
  next->readings[MetricOf(Measure::kMemoryUsage)] = Unavailable("down");
  EXPECT_THAT(SecondsAfterEach(1), ElementsAre(60));
  next = Unavailable("down");
  EXPECT_THAT(SecondsAfterEach(8), ElementsAre(1, 2, 4, 8, 16, 32, 60, 60));
}

TEST_F(PollerTest, ItsThreadPublishesTheFirstPoll) {
  EXPECT_TRUE(Fails(DutyFeed().status, Unavailable, "first poll has not finished"));
  poller.Start([] { return PollContext(); });
  EXPECT_TRUE(Eventually([&] { return DutyFeed().status.ok(); }));
}

TEST_F(PollerTest, WhatASourceThrowsIsThatSourcesError) {
  during_poll = [] { std::string().erase(1); };
  poller.Start([] { return PollContext(); });
  EXPECT_TRUE(
      Eventually([&] { return Fails(DutyFeed().status, Unavailable, "could not handle"); }));
}

TEST_F(PollerTest, AMetricThatIsNotWantedIsNoFailure) {
  next->readings.erase("gpu_memory_usage");
  EXPECT_TRUE(IsOk(poller.PollOnce({.wanted = std::set<std::string_view>{"gpu_duty_cycle"}})));
  EXPECT_FALSE(poller.PollOnce().ok());
}

TEST_F(PollerTest, AfterAnyStepOfTheClockNewSamplesWinAndOldOnesExpire) {
  for (const int seconds : {-3600, -30, 30, 3600, -86400 * 365}) {
    SCOPED_TRACE(seconds);
    duty = 10;
    Succeed();
    PollAgain();
    clock.StepWall(absl::Seconds(seconds));
    const Answer kept = Ask().value();
    EXPECT_EQ(kept.items.at(0).time, clock.Wall());
    duty = 90;
    PollAgain();
    EXPECT_EQ(Ask().value().items.at(0).value, 90);

    next = Unavailable("down");
    clock.StepWall(absl::Seconds(seconds));
    for (int minute = 0; minute < 5; ++minute) PollAgain();
    EXPECT_TRUE(IsOk(Ask()));
    PollAgain();
    EXPECT_EQ(ReasonOf(Ask().status()), Reason::kSourceFailing);
  }
}

TEST_F(PollerTest, APollDuringWhichTheClockWasSetIsNotBelieved) {
  during_poll = [&] { clock.StepWall(absl::Seconds(-30)); };
  EXPECT_TRUE(Fails(poller.PollOnce(), Unavailable, "clock was set"));
  EXPECT_THAT(DutyFeed().series->All(), IsEmpty());
}

}  // namespace
}  // namespace usage_adapter
