#include <cmath>

#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr const char* kGoogleName = "kubernetes.io|container|accelerator|duty_cycle";

class UnboundTest : public testing::Test {
 protected:
  Fleet fleet;
};

TEST_F(UnboundTest, TheMeanIsOneWholeNumberAndGooglesNameListsPods) {
  fleet.AddDeployment("web", {33, 34});
  EXPECT_THAT(fleet.Percents(), ElementsAre(34));
  EXPECT_THAT(fleet.Percents("", kGoogleName), ElementsAre(33, 34));
  EXPECT_THAT(fleet.Percents("reducer=REDUCE_MEAN", kGoogleName), ElementsAre(34));
  EXPECT_THAT(fleet.Percents("", "GPU_Duty_Cycle"), ElementsAre(34));
}

TEST_F(UnboundTest, PercentagesAreNeverAdded) {
  fleet.AddDeployment("web", {80, 80, 80, 80, 80});
  EXPECT_THAT(fleet.Percents(), ElementsAre(80));
  EXPECT_TRUE(Fails(fleet.Ask("reduce=sum"), BadRequest, "would add percentages"));
  EXPECT_TRUE(Fails(fleet.Ask("reducer=REDUCE_SUM"), BadRequest, "REDUCE_MEAN"));
}

TEST_F(UnboundTest, APodIsTheMeanOfItsGpus) {
  fleet.AddDeployment("web", {10, 90});
  fleet.Report("web-0", "second", 30);
  EXPECT_THAT(fleet.Percents(), ElementsAre(55));
  EXPECT_THAT(fleet.Percents("by=pod"), ElementsAre(20, 90));
  EXPECT_THAT(fleet.Percents("by in (pod,gpu)"), ElementsAre(10, 90, 30));
  EXPECT_THAT(fleet.Percents("reduce=min"), ElementsAre(20));
}

TEST_F(UnboundTest, Reducers) {
  fleet.AddDeployment("web", {100, 10, 20, 30, 40, 50, 60, 70, 80, 90});
  for (const auto& [selector, expected] : {std::pair("reduce=mean", 55),
                                           {"reduce=max", 100},
                                           {"reduce=min", 10},
                                           {"reduce=p50", 50},
                                           {"reduce=p90", 90},
                                           {"reducer=REDUCE_PERCENTILE_99", 100},
                                           {"reducer=REDUCE_MIN", 10}}) {
    EXPECT_THAT(fleet.Percents(selector), ElementsAre(expected)) << selector;
  }
  EXPECT_EQ(fleet.Percents("reducer=REDUCE_NONE").size(), 10);
  EXPECT_THAT(fleet.Percents("by=node,reduce=max"), ElementsAre(100, 30, 50, 70, 90));
}

TEST_F(UnboundTest, DeletedTerminatingAndFinishedPodsNeverCount) {
  fleet.AddDeployment("web", {40, 40, 90, 90, 90});
  fleet.DeletePod("web-2");
  fleet.PodNamed("web-3").terminating = true;
  fleet.PodNamed("web-4").phase = Pod::Phase::kFinished;
  EXPECT_THAT(fleet.Percents(), ElementsAre(40));
}

TEST_F(UnboundTest, ARecreatedPodDoesNotInheritItsNamesSamples) {
  fleet.AddDeployment("web", {40, 90});
  fleet.now += absl::Seconds(30);
  fleet.PodNamed("web-1").created = InstantOf(fleet.now);
  EXPECT_THAT(fleet.Percents(), ElementsAre(40));
}

TEST_F(UnboundTest, AGpuCountsOnceAndTheFresherSampleWins) {
  fleet.AddDeployment("web", {10, 50});
  fleet.now += absl::Seconds(30);
  fleet.Report("web-0", "GPU-ml-web-0", 30, Measure::kDutyCycle, "newer");
  EXPECT_THAT(fleet.Percents(), ElementsAre(40));
  EXPECT_THAT(fleet.Percents("source=gke"), ElementsAre(30));
}

TEST_F(UnboundTest, AGpuThatTwoPodsReportCountsOnce) {
  fleet.AddDeployment("web", {90, 90, 10});
  fleet.SeriesOf("web-1").gpu = "GPU-ml-web-0";
  EXPECT_THAT(fleet.Percents(), ElementsAre(50));
  EXPECT_THAT(fleet.Percents("by=pod"), ElementsAre(90, 90, 10));
}

TEST_F(UnboundTest, LateDataKeepsItsOwnTimeUntilMaxAge) {
  fleet.AddDeployment("web", {40});
  fleet.now += absl::Minutes(5);
  EXPECT_EQ(fleet.Ask().value().items[0].time, Fleet::kStart);
  fleet.now += absl::Seconds(1);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "5m1s old, past its source's maxAge"));
}

TEST_F(UnboundTest, AFailingSourceWarnsAndThenIsTheError) {
  fleet.AddDeployment("web", {40});
  fleet.failures["gke"] = Forbidden("permission denied");
  EXPECT_THAT(fleet.Ask().value().warnings, ElementsAre("source gke: permission denied"));
  fleet.now += absl::Minutes(6);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "source gke: permission denied"));
}

TEST_F(UnboundTest, NoDataAndImpossibleDataAreNeverZero) {
  fleet.AddDeployment("web", {std::nullopt, NAN, INFINITY, -5, 9223372036854775794.0});
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "impossible values, which were dropped"));
  fleet.series["gke"] = {};
  EXPECT_TRUE(Fails(fleet.Ask(), NotFound, "no live pod in namespace ml has a valid sample"));
  fleet.series.clear();
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "no source is configured"));
}

TEST_F(UnboundTest, AWindowEndsAtTheNewestPoint) {
  fleet.AddDeployment("web", {10});
  for (int minutes = 1; minutes < 5; ++minutes) {
    fleet.SeriesOf("web-0").points.push_back(
        {fleet.now - absl::Minutes(minutes), 10.0 + 10 * minutes});
  }
  fleet.now += absl::Seconds(150);
  EXPECT_THAT(fleet.Percents("window=1m"), ElementsAre(10));
  EXPECT_THAT(fleet.Percents("window=3m"), ElementsAre(20));
  EXPECT_THAT(fleet.Percents("window=5m"), ElementsAre(30));
  EXPECT_TRUE(Fails(fleet.Ask("window=5m1s"), Unavailable, "longer than the 5m of samples held"));
}

TEST_F(UnboundTest, NodeMetricCoversIdleGpusButNotDeletedNodes) {
  fleet.Report("a", "1", 90, Measure::kNodeDutyCycle);
  fleet.Report("a", "2", 0, Measure::kNodeDutyCycle);
  fleet.Report("b", "3", 30, Measure::kNodeDutyCycle);
  EXPECT_THAT(fleet.Percents("", "node_gpu_duty_cycle"), ElementsAre(40));
  EXPECT_THAT(fleet.Percents("by=node", "kubernetes.io|node|accelerator|duty_cycle"),
              ElementsAre(45, 30));
  fleet.state.SetNode("a", Node{.labels = {{"pool", "t4"}}});
  EXPECT_THAT(fleet.Percents("", "node_gpu_duty_cycle"), ElementsAre(45));
  EXPECT_THAT(fleet.Percents("metadata.user_labels.pool=t4", "node_gpu_duty_cycle"),
              ElementsAre(45));
  EXPECT_TRUE(
      Fails(fleet.Ask("deployment=web", "node_gpu_duty_cycle"), BadRequest, "no selector key"));
}

TEST_F(UnboundTest, MemoryIsItsOwnMeasure) {
  fleet.AddDeployment("web", {10});
  fleet.Report("web-0", "GPU-ml-web-0", 79.5, Measure::kMemoryUsage);
  EXPECT_THAT(fleet.Percents("", "gpu_memory_usage"), ElementsAre(80));
}

TEST_F(UnboundTest, PerPodRequestsWaitForTheWatchesAndNodeOnesDoNot) {
  fleet.AddDeployment("web", {10});
  fleet.Report("a", "1", 90, Measure::kNodeDutyCycle);
  fleet.health = {Unavailable("cannot connect"), InstantOf(fleet.now + absl::Seconds(5))};
  EXPECT_THAT(fleet.Percents(), ElementsAre(10));
  fleet.now += absl::Seconds(5);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "not current: cannot connect"));
  EXPECT_THAT(fleet.Percents("", "node_gpu_duty_cycle"), ElementsAre(90));
  EXPECT_TRUE(Fails(fleet.Ask("instance_id=1", "node_gpu_duty_cycle"), Unavailable, "not current"));
}

TEST_F(UnboundTest, TheTraceSaysWhatCountedAndWhyTheRestDidNot) {
  fleet.AddDeployment("web", {33, 34, 90, 90});
  fleet.AddDeployment("batch", {90});
  fleet.AddDeployment("secret", {90}, "other");
  fleet.DeletePod("web-2");
  fleet.SeriesOf("web-3").points[0].time -= absl::Minutes(6);
  Trace trace;
  ASSERT_TRUE(IsOk(fleet.Ask("container=web-server", "gpu_duty_cycle", &trace)));
  std::map<std::string, std::string_view> left_out;
  for (const Trace::Row& gpu : trace.rows) left_out[gpu.series.pod] = gpu.left_out;
  EXPECT_THAT(left_out, ElementsAre(Pair("batch-0", "the selector excludes it"), Pair("web-0", ""),
                                    Pair("web-1", ""), Pair("web-2", "its pod is deleted"),
                                    Pair("web-3", "it is older than maxAge")));
  EXPECT_THAT(trace.steps, ElementsAre("the mean of 33, 34 is 33.5, which rounds to 34"));
}

}  // namespace
}  // namespace usage_adapter
