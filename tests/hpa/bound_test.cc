#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum TargetType;
constexpr std::nullopt_t kNoSample = std::nullopt;

class BoundTest : public testing::Test {
 protected:
  Hpa& Given(TargetType type, const std::vector<std::optional<double>>& duties,
             const std::string& target = "50") {
    fleet.AddDeployment("web", duties);
    return fleet.AddHpa("web", type, target);
  }

  bool Estimated() { return fleet.Ask().value().items.at(0).labels.contains("estimated"); }

  Fleet fleet;
};

TEST_F(BoundTest, AboveTargetTheLoadIsTheSamplesSum) {
  Given(kAverageValue, {90, 90, 90, kNoSample});
  EXPECT_THAT(fleet.Percents(), ElementsAre(68, 68, 68, 68));
  EXPECT_FALSE(Estimated());
}

TEST_F(BoundTest, AboveTargetTheLoadAtLeastHolds) {
  Given(kAverageValue, {100, kNoSample, kNoSample});
  EXPECT_THAT(fleet.Percents(), ElementsAre(50, 50, 50));
  EXPECT_TRUE(Estimated());
}

TEST_F(BoundTest, BelowTargetAReadyPodWithNoSampleCountsAsTheTarget) {
  Given(kValue, {10, kNoSample});
  EXPECT_THAT(fleet.Percents(), ElementsAre(30));
  EXPECT_TRUE(Estimated());
}

TEST_F(BoundTest, ASampleCountsTwoIntervalsAfterThePodWasFirstReady) {
  Given(kValue, {10, 30});
  fleet.PodNamed("web-1").restarts = 1;
  fleet.PodNamed("web-1").first_ready = InstantOf(fleet.now - absl::Seconds(119));
  EXPECT_THAT(fleet.Percents(), ElementsAre(30));
  fleet.PodNamed("web-1").first_ready = InstantOf(fleet.now - absl::Seconds(120));
  EXPECT_THAT(fleet.Percents(), ElementsAre(20));
}

TEST_F(BoundTest, APodThatIsNotReadyGivesNoSample) {
  Given(kAverageValue, {40, 100});
  fleet.PodNamed("web-1").ready = false;
  EXPECT_THAT(fleet.Percents(), ElementsAre(20, 20));
}

TEST_F(BoundTest, AWindowLeavesOutPointsFromBeforeThePodWarmedUp) {
  fleet.AddDeployment("web", {20});
  fleet.AddHpa("web", kValue, "50", "window=3m");
  fleet.PodNamed("web-0").first_ready = InstantOf(fleet.now - absl::Minutes(3));
  fleet.SeriesOf("web-0").points.push_back({fleet.now - absl::Minutes(1), 40});
  fleet.SeriesOf("web-0").points.push_back({fleet.now - absl::Minutes(2), 100});
  EXPECT_THAT(fleet.Percents("window=3m"), ElementsAre(30));
}

TEST_F(BoundTest, WithNoSampleTheErrorGivesTheCause) {
  Given(kValue, {kNoSample, kNoSample});
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kNoWarmSample),
                    "none of the 2 Ready pods of Deployment/web"));
  fleet.failures["gke"] = TooManyRequests("the quota is used up");
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kSourceFailing),
                    "Deployment/web: source gke: the quota is used up"));
}

TEST_F(BoundTest, AfterAScaleDownTheEarlierPodCountHoldsForMaxAge) {
  Given(kAverageValue, {20, 20, 20, 20});
  fleet.Observe();
  fleet.DeletePod("web-2");
  fleet.DeletePod("web-3");
  fleet.SetScale("web", 2, 2);
  EXPECT_THAT(fleet.Percents(), ElementsAre(40, 40));
  fleet.now += absl::Minutes(5);
  EXPECT_THAT(fleet.Percents(), ElementsAre(40, 40));
  fleet.now += absl::Seconds(1);
  fleet.SeriesOf("web-0").points[0].time = fleet.SeriesOf("web-1").points[0].time = fleet.now;
  EXPECT_THAT(fleet.Percents(), ElementsAre(20, 20));
}

TEST_F(BoundTest, ANewAdapterHoldsOnlyIfTheHpaScaledRecently) {
  Hpa& hpa = Given(kValue, {20, 20});
  fleet.adapter_started = fleet.now - absl::Minutes(4);
  EXPECT_THAT(fleet.Percents(), ElementsAre(20));
  hpa.last_scale_time = InstantOf(fleet.now - absl::Minutes(4));
  EXPECT_THAT(fleet.Percents(), ElementsAre(50));
  fleet.adapter_started = fleet.now - absl::Minutes(6);
  EXPECT_THAT(fleet.Percents(), ElementsAre(20));
}

TEST_F(BoundTest, AverageValueIsRefusedWhereTheHpaWouldAdoptStatusReplicas) {
  Hpa& hpa = Given(kAverageValue, std::vector<std::optional<double>>(9, 50));
  fleet.SetScale("web", 9, 10);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kUnsettled),
                    "pods are being added or removed"));
  hpa.scale_down.tolerance = 0.05;
  EXPECT_EQ(fleet.Percents().size(), 9);
  fleet.SetScale("web", 9, 8);
  EXPECT_EQ(fleet.Percents().size(), 9);
  hpa.scale_up.tolerance = 0.2;
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "make the HPA keep 8"));
}

// The HPA reads status.replicas a moment before it asks.
TEST_F(BoundTest, AverageValueIsRefusedForAMomentAroundEachChangeOfCount) {
  Given(kAverageValue, std::vector<std::optional<double>>(11, 50));
  fleet.SetScale("web", 10, 11);
  fleet.Observe();
  fleet.PodNamed("web-10").terminating = true;
  fleet.SetScale("web", 10, 10);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "keep 11"));
  fleet.now += absl::Seconds(5);
  EXPECT_EQ(fleet.Percents().size(), 10);

  fleet.PodNamed("web-10") = {.name = "web-10", .labels = {{"app", "web"}}};
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "keep 11"));
  // A stray pod that the status never counts must not block answers for good.
  fleet.now += absl::Seconds(5);
  EXPECT_EQ(fleet.Percents().size(), 10);
}

TEST_F(BoundTest, ValueAllowsForTerminatingPodsThatTheHpaStillMultipliesBy) {
  Given(kValue, {90, 90, 10, 10});
  fleet.PodNamed("web-2").terminating = fleet.PodNamed("web-3").terminating = true;
  fleet.SetScale("web", 2, 2);
  EXPECT_THAT(fleet.Percents(), ElementsAre(45));
}

// 30 / 60 x 10 Ready pods would ask for 5.
TEST_F(BoundTest, ValueHoldsOnePodAmongNineTerminatingOnes) {
  Given(kValue, std::vector<std::optional<double>>(10, 30), "60");
  for (int i = 1; i < 10; ++i) fleet.PodNamed(fmt::format("web-{}", i)).terminating = true;
  fleet.SetScale("web", 1, 1);
  EXPECT_THAT(fleet.Percents(), ElementsAre(60));
}

TEST_F(BoundTest, TheTraceNamesTheHpaAndTheRule) {
  Given(kValue, {100, 100, kNoSample, kNoSample, kNoSample});
  fleet.PodNamed("web-1").ready = false;
  Trace trace;
  ASSERT_TRUE(IsOk(fleet.Ask("", "gpu_duty_cycle", &trace)));
  EXPECT_EQ(trace.hpa.value_or(Trace::Hpa()).name, "web");
  ASSERT_EQ(trace.rows.size(), 2);
  EXPECT_EQ(trace.rows[1].left_out, "its pod is not Ready");
  EXPECT_THAT(trace.steps, ElementsAre(HasSubstr("1 of 4 Ready pods"), HasSubstr("the load is 250"),
                                       HasSubstr("adds up to 50"), HasSubstr("keeps 5 replicas")));
}

}  // namespace
}  // namespace usage_adapter
