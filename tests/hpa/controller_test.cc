#include "hpa/controller.h"

#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using Proposals = std::vector<std::optional<int64_t>>;

// These are what kube-controller-manager 1.34.3 did with a sync every 2 s and a down window of 11.
class ControllerTest : public testing::Test {
 protected:
  // The count after each sync.
  std::vector<int64_t> Syncs(int64_t replicas, const Proposals& proposals) {
    std::vector<int64_t> counts;
    for (const std::optional<int64_t> proposal : proposals) {
      counts.push_back(replicas = controller.Sync(hpa, replicas, proposal, now));
      now = now + absl::Seconds(2);
    }
    return counts;
  }

  void ScaleDownAtOnceBy(std::vector<ScalingRules::Policy> policies) {
    hpa.has_behavior = true;
    hpa.scale_down.stabilization = absl::ZeroDuration();
    hpa.scale_down.policies = std::move(policies);
  }

  Hpa hpa;
  Controller controller{absl::Seconds(11)};
  Instant now = kTestStart.instant;
};

TEST_F(ControllerTest, WithNoBehaviorItClimbsToTheHighestRecentProposal) {
  EXPECT_THAT(Syncs(1, {30, 1, 1, 1, 1, 1, 1}), ElementsAre(4, 8, 16, 30, 30, 30, 1));
}

TEST_F(ControllerTest, WithABehaviorAnOldProposalOnlyHoldsIt) {
  hpa.has_behavior = true;
  EXPECT_THAT(Syncs(1, {30, 1, 1, 1, 1, 1, 1}), ElementsAre(5, 5, 5, 5, 5, 5, 1));
}

TEST_F(ControllerTest, ANewHpaCannotShrinkForAWholeWindow) {
  EXPECT_THAT(Syncs(6, Proposals(7, 1)), ElementsAre(6, 6, 6, 6, 6, 6, 1));
}

TEST_F(ControllerTest, ANewHpaCannotGrowDuringAnUpWindow) {
  hpa.has_behavior = true;
  hpa.scale_up.stabilization = absl::Seconds(7);
  EXPECT_THAT(Syncs(2, Proposals(5, 4)), ElementsAre(2, 2, 2, 2, 4));
}

TEST_F(ControllerTest, APolicyCountsTheChangesOfItsPeriod) {
  ScaleDownAtOnceBy({{true, 25, absl::Seconds(5)}});
  EXPECT_THAT(Syncs(10, Proposals(13, 1)), ElementsAre(7, 7, 7, 5, 5, 5, 3, 3, 3, 2, 2, 2, 1));
}

TEST_F(ControllerTest, SelectPolicyTakesTheLeastChangeOrNone) {
  ScaleDownAtOnceBy({{true, 50, absl::Seconds(5)}, {false, 3, absl::Seconds(5)}});
  hpa.scale_down.select = ScalingRules::Select::kLeastChange;
  EXPECT_THAT(Syncs(10, Proposals(10, 1)), ElementsAre(7, 7, 7, 4, 4, 4, 2, 2, 2, 1));
  hpa.scale_down.select = ScalingRules::Select::kDisabled;
  EXPECT_THAT(Syncs(10, Proposals(4, 1)), Each(10));
}

TEST_F(ControllerTest, APercentageIsTruncatedInFloatingPoint) {
  ScaleDownAtOnceBy({{true, 80, absl::Seconds(5)}});
  EXPECT_THAT(Syncs(10, {1}), ElementsAre(1));
}

TEST_F(ControllerTest, AnOutageDrainsTheWindow) {
  Proposals proposals(7, std::nullopt);
  proposals.emplace_back(1);
  EXPECT_THAT(Syncs(4, proposals), ElementsAre(4, 4, 4, 4, 4, 4, 4, 1));
}

TEST_F(ControllerTest, BoundsApplyEvenWhileTheMetricFails) {
  hpa.max_replicas = 3;
  EXPECT_THAT(Syncs(6, {std::nullopt, 9, 0, 0, 0, 0, 0, 0}), ElementsAre(3, 3, 3, 3, 3, 3, 3, 1));
}

TEST_F(ControllerTest, ItWakesOnlyAWorkloadThatItPutAtZero) {
  hpa.min_replicas = 0;
  EXPECT_THAT(Syncs(0, {8, 8}), Each(0));
  controller = Controller(absl::ZeroDuration());
  EXPECT_THAT(Syncs(2, {0, 0, 8, 8}), ElementsAre(0, 0, 4, 8));
}

TEST(GoalTest, OnlyAWindowOfZeroLetsOneProposalShrinkAWorkload) {
  EXPECT_TRUE(Goal::Of({}, {}).damps_falls);
  EXPECT_FALSE(Goal::Of({.scale_down = {.stabilization = absl::ZeroDuration()}}, {}).damps_falls);
}

TEST(ProposeTest, ValueMultipliesByTheReadyPodsAndHoldsTheSpec) {
  const Goal goal{50, TargetType::kValue};
  EXPECT_EQ(Propose(goal, {.spec_replicas = 5, .status_replicas = 6, .ready = 8}, 75, 1), 12);
  EXPECT_EQ(Propose(goal, {.spec_replicas = 5, .status_replicas = 6, .ready = 8}, 54, 1), 5);
  // In doubles, 1.12 x 25 is a little over 28.
  EXPECT_EQ(Propose(goal, {.spec_replicas = 25, .ready = 25}, 56, 1), 29);
  EXPECT_EQ(Propose(goal, {.spec_replicas = 3}, 120, 1), 0);
  EXPECT_EQ(Propose(goal, {}, 51, 1), 2);
}

TEST(ProposeTest, AverageValueDividesByTheStatusAndHoldsIt) {
  const Goal goal{50, TargetType::kAverageValue};
  const Seen seen{.spec_replicas = 5, .status_replicas = 6, .ready = 2};
  EXPECT_EQ(Propose(goal, seen, 75, 6), 9);
  EXPECT_EQ(Propose(goal, seen, 46, 6), 6);
  EXPECT_EQ(Propose(goal, {}, 0.001, 1), 1);
}

TEST(ProposeTest, PodsCountsPendingOnesAsZeroOnTheWayUp) {
  const Goal goal{50, TargetType::kAverageValue, MetricType::kPods};
  EXPECT_EQ(Propose(goal, {.spec_replicas = 4, .listed = 4}, 100, 4), 8);
  EXPECT_EQ(Propose(goal, {.spec_replicas = 4, .listed = 4, .pending = 1}, 100, 4), 6);
  EXPECT_EQ(Propose(goal, {.spec_replicas = 4, .listed = 4, .pending = 2}, 100, 4), 4);
  EXPECT_EQ(Propose(goal, {.spec_replicas = 4, .listed = 4, .pending = 2}, 20, 4), 1);
}

}  // namespace
}  // namespace usage_adapter
