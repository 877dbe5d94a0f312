#include "hpa/steering.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum TargetType;

constexpr std::array kShapes = {
    Goal{50, kValue}, Goal{50, kAverageValue}, Goal{50, kValue, MetricType::kObject},
    Goal{50, kAverageValue, MetricType::kObject}, Goal{50, kAverageValue, MetricType::kPods}};

Situation Settled(Goal goal, int64_t pods, double measured) {
  static const Metric percentage{.name = "busy", .unit = Unit::kPercent};
  return {.metric = &percentage,
          .goal = goal,
          .measured = measured,
          .carriers = pods,
          .most_ready = pods,
          .seen = {{pods, pods, pods, pods}}};
}

TEST(EstimateTest, AboveTheTargetOnlyCarriersCountButTheCountNeverFalls) {
  Situation situation = Settled({50}, 10, 90);
  situation.carriers = 7;
  EXPECT_EQ(EstimateLoad(situation).wanted, 13);
  situation.carriers = 2;
  EXPECT_EQ(EstimateLoad(situation).load, 500);
}

TEST(EstimateTest, BelowTheTargetSilentAndRecentPodsCountButTheCountNeverRises) {
  Situation situation = Settled({50}, 4, 10);
  situation.carriers = 3;
  situation.silent = 1;
  EXPECT_EQ(EstimateLoad(situation).load, 80);
  situation.most_ready = 6;
  EXPECT_EQ(EstimateLoad(situation).wanted, 3);
  situation.most_ready = 60;
  EXPECT_EQ(EstimateLoad(situation).load, 200);
}

TEST(EstimateTest, ItHoldsWithNoCarrierOrNoHistoryUnlessTheLoadIsHigh) {
  Situation situation = Settled({50}, 4, 10);
  situation.history_lost = true;
  EXPECT_EQ(EstimateLoad(situation).wanted, 4);
  situation.measured = 100;
  EXPECT_EQ(EstimateLoad(situation).wanted, 8);
  situation = Settled({50}, 4, 10);
  situation.carriers = 0;
  EXPECT_EQ(EstimateLoad(situation).wanted, 4);
}

TEST(EstimateTest, TheHpasOwnToleranceHoldsTheCount) {
  EXPECT_EQ(EstimateLoad(Settled({50}, 20, 55)).wanted, 20);
  EXPECT_EQ(EstimateLoad(Settled({50}, 20, 45)).wanted, 20);
  EXPECT_EQ(EstimateLoad(Settled({.target = 50, .up_tolerance = 0.05}, 20, 55)).wanted, 22);
  EXPECT_EQ(EstimateLoad(Settled({.target = 50, .down_tolerance = 0.05}, 20, 45)).wanted, 18);
}

TEST(OutcomesTest, ARatioOnAnEdgeOfTheToleranceHasBoth) {
  for (const Goal& goal : kShapes) {
    EXPECT_EQ(OutcomesOf(Settled(goal, 5, 0), 54), (Outcomes{5, 5}));
    EXPECT_EQ(OutcomesOf(Settled(goal, 5, 0), 55), (Outcomes{5, 6}));
    EXPECT_EQ(OutcomesOf(Settled(goal, 20, 0), 45), (Outcomes{18, 20}));
  }
}

TEST(OutcomesTest, EveryCountThatTheHpaMayHaveReadGivesOne) {
  Situation situation = Settled({50, kValue}, 5, 0);
  situation.seen.push_back({5, 5, 8, 5});
  EXPECT_EQ(OutcomesOf(situation, 100), (Outcomes{10, 16}));
}

TEST(EncodeTest, ASettledWorkloadShowsItsMeasurement) {
  for (const Goal& goal : kShapes) {
    EXPECT_EQ(Encode(Settled(goal, 5, 33.5), 4), 34);
    EXPECT_EQ(Encode(Settled(goal, 5, 55), 5), 55);
  }
}

TEST(EncodeTest, AHoldIsSentAsTheTargetAndAChangeAsNearTheMeasurementAsItCanBe) {
  for (const Goal& goal : kShapes) {
    Situation situation = Settled(goal, 10, 95);
    situation.carriers = 7;
    EXPECT_EQ(Encode(situation, 10), 50);
    EXPECT_EQ(Encode(situation, 14), 70);
    // No percentage asks for more than twice as many.
    EXPECT_EQ(Encode(situation, 30), 96);
  }
}

// Eleven pods at 45 are within the tolerance, where the HPA would adopt the surge pod.
TEST(EncodeTest, NoValueMayLetAverageValueAdoptASurgePod) {
  Situation situation = Settled({50, kAverageValue}, 10, 50);
  situation.seen = {{10, 11, 10, 11}};
  EXPECT_EQ(Encode(situation, 10), 44);
  situation.seen = {{30, 31, 30, 31}};
  EXPECT_EQ(Encode(situation, 30), std::nullopt);
}

TEST(EncodeTest, WithNoReadyPodValueCanOnlyHold) {
  Situation situation = Settled({50, kValue}, 4, 100);
  situation.seen = {{4, 4, 0, 4}};
  EXPECT_EQ(OutcomesOf(situation, Encode(situation, 8).value_or(0)), (Outcomes{4, 4}));
}

TEST(EncodeTest, ValueGrowsThoughReadinessFlapsUnlessOneLowProposalWouldShrinkIt) {
  Situation situation = Settled({50, kValue}, 3, 100);
  situation.seen.push_back({3, 3, 0, 3});
  EXPECT_EQ(Encode(situation, 6), 100);
  situation.goal.damps_falls = false;
  EXPECT_EQ(OutcomesOf(situation, Encode(situation, 6).value_or(0)), (Outcomes{3, 3}));
}

TEST(EncodeTest, ACountMayPass100AndTriesThousandthsOnlyIfItMust) {
  const Metric count{.name = "requests", .unit = Unit::kCount};
  Situation situation = Settled({200, kAverageValue}, 10, 900);
  situation.metric = &count;
  situation.carriers = 7;
  EXPECT_EQ(Encode(situation, 32), 640);
  situation.goal.target = 2;
  situation.measured = 4;
  EXPECT_NEAR(Encode(situation, 14).value_or(0), 2.8, 0.005);
}

TEST(EncodeTest, NoOutcomeEverLiesOutsideTheCurrentAndWantedCounts) {
  for (const Goal& goal : kShapes) {
    for (int64_t pods = 1; pods <= 12; ++pods) {
      for (int64_t wanted = 0; wanted <= 2 * pods; ++wanted) {
        Situation situation = Settled(goal, pods, 70);
        situation.goal.damps_falls = false;
        situation.seen = {{pods, pods + 1, pods + 2, pods + 1}, {pods, pods, pods, pods}};
        const std::optional<double> value = Encode(situation, wanted);
        if (!value) continue;
        for (const Seen& seen : situation.seen) {
          const int64_t count = Propose(goal, seen, *value, situation.Items());
          EXPECT_GE(count, std::min(pods, wanted));
          EXPECT_LE(count, std::max(pods, wanted));
        }
      }
    }
  }
}

}  // namespace
}  // namespace usage_adapter
