#include <cmath>

#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum TargetType;
constexpr std::nullopt_t kSilent = std::nullopt;
constexpr const char* kPoolMetric = "node_gpu_duty_cycle";

class BoundTest : public testing::Test {
 protected:
  Hpa& Given(TargetType type, const std::vector<std::optional<double>>& duties,
             const std::string& selector_of_hpa = "") {
    selector = selector_of_hpa;
    fleet.AddDeployment("web", duties);
    return fleet.AddHpa("web", type, "50", selector, metric);
  }

  Hpa& GivenKeda(TargetType type, const std::vector<std::optional<double>>& duties) {
    Hpa& hpa = Given(type, duties);
    hpa.scaled_object = "web";
    hpa.metrics[0].name = "s0-gpu-duty-cycle";
    return hpa;
  }

  void ReadyFor(const std::string& pod, absl::Duration time) {
    fleet.PodNamed(pod).first_ready = InstantOf(fleet.now - time);
    ++fleet.PodNamed(pod).restarts;
  }

  Trace::Hpa Traced() {
    Trace trace;
    EXPECT_TRUE(IsOk(fleet.Ask(selector, metric, &trace)));
    return trace.hpa.value_or(Trace::Hpa());
  }
  double Measured() { return Traced().measured.value_or(-1); }
  // The count that the HPA computes from the answer.
  int64_t Count() { return Traced().forecast.value_or(Trace::Forecast()).computed; }
  bool Estimated() { return fleet.Ask().value().items.at(0).labels.contains("estimated"); }

  Fleet fleet;
  std::string metric = "gpu_duty_cycle";
  std::string selector;
};

TEST_F(BoundTest, AboveTargetTheLoadIsTheSamplesSum) {
  Given(kAverageValue, {90, 90, 90, kSilent});
  EXPECT_EQ(Count(), 6);
  EXPECT_FALSE(Estimated());
}

TEST_F(BoundTest, AboveTargetTheLoadAtLeastHolds) {
  Given(kAverageValue, {100, kSilent, kSilent});
  EXPECT_THAT(fleet.Percents(), ElementsAre(50, 50, 50));
  EXPECT_TRUE(Estimated());
}

TEST_F(BoundTest, BelowTargetAReadyPodWithNoSampleCountsAsTheTarget) {
  Given(kValue, {10, 10, kSilent, kSilent});
  EXPECT_EQ(Count(), 3);
  EXPECT_TRUE(Estimated());
  EXPECT_THAT(Traced().filled_in, ElementsAre("web-2", "web-3"));
}

TEST_F(BoundTest, OneInstancesGpuStandsForEveryPodThatHasASample) {
  Given(kAverageValue, {90, 10, 10, 10, kSilent}, "pod=web-0");
  EXPECT_EQ(Measured(), 90);
  EXPECT_EQ(Count(), 8);
}

TEST_F(BoundTest, AReducerGivesOnePodsFigure) {
  Given(kAverageValue, {80, 20, 20}, "reduce=max");
  EXPECT_THAT(fleet.Percents(selector), ElementsAre(80, 80, 80));
}

TEST_F(BoundTest, ACountsSumIsReadAsTheMean) {
  metric = "custom_waiting";
  fleet.options.catalogue.Add({.name = metric, .per_pod = true});
  fleet.user_series = {{.namespace_name = "ml", .pod = "web-0", .points = {{fleet.now, 100}}},
                       {.namespace_name = "ml", .pod = "web-1", .points = {{fleet.now, 300}}}};
  for (const char* reducer : {"", "reduce=sum"}) {
    Given(kAverageValue, {kSilent, kSilent}, reducer);
    EXPECT_THAT(fleet.Percents(selector, metric), ElementsAre(200, 200)) << reducer;
  }
}

TEST_F(BoundTest, PodsThatShareAGpuWeighAsOne) {
  Given(kValue, {90, 90, 90, 10});
  for (const char* pod : {"web-0", "web-1", "web-2"}) fleet.SeriesOf(pod).gpu = "GPU-shared";
  EXPECT_EQ(Measured(), 50);
}

TEST_F(BoundTest, ASelectorThatPicksNoneOfThePodsIsAFailure) {
  Given(kValue, {80, 20}, "node=elsewhere");
  EXPECT_TRUE(Fails(fleet.Ask(selector), Unavailable.Because(Reason::kNoSample), "picks none"));
}

TEST_F(BoundTest, ASampleCountsTwoIntervalsAfterThePodWasFirstReady) {
  Given(kValue, {10, 30});
  ReadyFor("web-1", absl::Seconds(119));
  EXPECT_EQ(Measured(), 10);
  ReadyFor("web-1", absl::Seconds(120));
  EXPECT_EQ(Measured(), 20);
}

TEST_F(BoundTest, AProfilingMeanCountsOnlyOnceItCannotPredateReady) {
  fleet.interval = absl::Seconds(15);
  Given(kValue, {50, 97});
  fleet.SeriesOf("web-1").sampling = Series::Sampling::kLateMean;
  ReadyFor("web-1", absl::Seconds(59));
  EXPECT_EQ(Measured(), 50);
  ReadyFor("web-1", absl::Seconds(60));
  EXPECT_EQ(Measured(), 74);
}

TEST_F(BoundTest, SnapshotsAreAveragedOverAMinuteButNotPastAChangeOfSize) {
  Hpa& hpa = Given(kValue, {100});
  Series& series = fleet.SeriesOf("web-0");
  series.sampling = Series::Sampling::kSnapshot;
  for (const auto& [age, duty] : {std::pair(15, 0), {30, 0}, {45, 0}, {60, 100}, {75, 100}}) {
    series.points.push_back({fleet.now - absl::Seconds(age), static_cast<double>(duty)});
  }
  EXPECT_THAT(fleet.Percents(), ElementsAre(25));
  EXPECT_THAT(fleet.Percents("by=pod"), ElementsAre(100));
  hpa.last_scale_time = InstantOf(fleet.now - absl::Seconds(20));
  EXPECT_THAT(fleet.Percents(), ElementsAre(50));
}

TEST_F(BoundTest, AWarmPodThatIsNotReadyCountsOnlyAboveTheTargetAndTowardsAMean) {
  Given(kAverageValue, {40, 100});
  fleet.PodNamed("web-1").ready = false;
  EXPECT_EQ(Measured(), 70);
  EXPECT_EQ(Count(), 3);
  fleet.AddHpa("web", kAverageValue, "50", selector = "reduce=max");
  EXPECT_EQ(Measured(), 40);
  fleet.AddHpa("web", kAverageValue, "50", selector = "");
  fleet.SeriesOf("web-1").points[0].value = 50;
  EXPECT_EQ(Measured(), 40);
}

TEST_F(BoundTest, AWindowLeavesOutPointsFromBeforeThePodWarmedUp) {
  Given(kValue, {20}, "window=3m");
  ReadyFor("web-0", absl::Minutes(3));
  fleet.SeriesOf("web-0").points.push_back({fleet.now - absl::Minutes(1), 40});
  fleet.SeriesOf("web-0").points.push_back({fleet.now - absl::Minutes(2), 100});
  EXPECT_THAT(fleet.Percents(selector), ElementsAre(30));
}

TEST_F(BoundTest, ACanarysPodsAreNotMeasuredThoughValueMultipliesByThem) {
  Given(kValue, {90, 90, 90, 90});
  fleet.AddDeployment("canary", {10, 10});
  for (const char* name : {"canary-0", "canary-1"}) {
    Pod& pod = fleet.PodNamed(name);
    pod.labels = {{"app", "web"}, {"pod-template-hash", "abc"}, {"track", "canary"}};
    pod.controller_kind = "ReplicaSet";
    pod.controller_name = "canary-abc";
  }
  fleet.state.SetScale("ml", WorkloadRef::Deployment("canary"),
                       Scale{*Selector::Parse("app=web,track=canary"), 2, 2});
  EXPECT_EQ(Measured(), 90);
  EXPECT_EQ(Count(), 8);
}

TEST_F(BoundTest, ALeaderWorkerSetsReplicaIsTheMeanOfItsGroup) {
  const WorkloadRef set{"leaderworkerset.x-k8s.io", "LeaderWorkerSet", "web"};
  Given(kAverageValue, {10, 90, 80, 60, 60, 60}).target = set;
  for (int i = 0; i < 6; ++i) {
    fleet.PodNamed(fmt::format("web-{}", i)).labels = {
        {"leaderworkerset.sigs.k8s.io/group-key", i < 3 ? "a" : "b"},
        {"role", i % 3 == 0 ? "leader" : "worker"}};
  }
  fleet.state.SetScale("ml", set, Scale{*Selector::Parse("role=leader"), 2, 2});
  EXPECT_THAT(fleet.Percents(), ElementsAre(60, 60));
}

TEST_F(BoundTest, AnEarlierPodsGpuNeverCountsForItsNamesake) {
  for (const char* old_node : {"node-9", ""}) {
    fleet.series["gke"] = {};
    Given(kValue, {70});
    fleet.PodNamed("web-0").created = InstantOf(fleet.now - absl::Minutes(4));
    // The source went on naming the pod for a moment after its namesake was made.
    Series& old = fleet.Report("web-0", "GPU-old", 0);
    old.node = old_node;
    old.points = {{fleet.now - absl::Minutes(5), 0}, {fleet.now - absl::Seconds(238), 0}};
    EXPECT_THAT(fleet.Percents("by=pod"), ElementsAre(70)) << old_node;
  }
}

TEST_F(BoundTest, APodsGpusAreOnOneNodeHoweverLittleOfThePastIsHeld) {
  Given(kValue, {70});
  fleet.SeriesOf("web-0").node = "node-0";
  fleet.Report("web-0", "GPU-old", 0).node = "node-9";
  EXPECT_THAT(fleet.Percents(), ElementsAre(70));
}

TEST_F(BoundTest, NoSampleIsAWaitOnlyWhileThePodsAreNewAndTheSourceIsWell) {
  Given(kValue, {kSilent, kSilent});
  ReadyFor("web-0", absl::Minutes(1));
  ReadyFor("web-1", absl::Minutes(7));
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kNoSample),
                    "none of the 2 Ready pods of Deployment/web"));
  EXPECT_FALSE(IsWait(fleet.Ask().status()));
  ReadyFor("web-1", absl::Seconds(419));
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kNoWarmSample), "New pods need"));
  EXPECT_TRUE(IsWait(fleet.Ask().status()));
  fleet.failures["gke"] = TooManyRequests("the quota is used up");
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kSourceFailing),
                    "Deployment/web: source gke: the quota is used up"));
}

TEST_F(BoundTest, AnImpossibleValueIsNamed) {
  Given(kValue, {NAN});
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "gives NaN for pod web-0"));
}

TEST_F(BoundTest, AfterAScaleDownTheEarlierPodCountHoldsForMaxAge) {
  Given(kAverageValue, {20, 20, 20, 20});
  fleet.Observe();
  fleet.DeletePod("web-2");
  fleet.DeletePod("web-3");
  fleet.SetScale("web", 2, 2);
  EXPECT_EQ(Count(), 2);
  fleet.now += absl::Minutes(5);
  EXPECT_EQ(Count(), 2);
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

// The HPA reads status.replicas a moment before it asks.
TEST_F(BoundTest, AverageValueWaitsForAMomentAroundEachChangeOfCount) {
  Given(kAverageValue, std::vector<std::optional<double>>(31, 50));
  fleet.SetScale("web", 30, 31);
  fleet.Observe();
  fleet.PodNamed("web-30").terminating = true;
  fleet.SetScale("web", 30, 30);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kUnsettled), "keep 31"));
  fleet.now += absl::Seconds(5);
  EXPECT_EQ(fleet.Percents().size(), 30);

  // The status is about to count this one.
  fleet.PodNamed("web-30") = {.name = "web-30", .labels = {{"app", "web"}}};
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "keep 31"));
}

TEST_F(BoundTest, ValueAllowsForTerminatingPodsThatTheHpaStillMultipliesBy) {
  Given(kValue, {90, 90, 10, 10});
  fleet.PodNamed("web-2").terminating = fleet.PodNamed("web-3").terminating = true;
  fleet.SetScale("web", 2, 2);
  EXPECT_THAT(fleet.Percents(), ElementsAre(44));
  EXPECT_EQ(Count(), 4);
}

TEST_F(BoundTest, APoolsCarriersAreThePodsThatWereWarmWhenItWasSampled) {
  metric = kPoolMetric;
  Given(kAverageValue, std::vector<std::optional<double>>(6, kSilent));
  fleet.Report("node-0", "GPU-0", 100, Measure::kNodeDutyCycle).points[0].time -= absl::Minutes(2);
  EXPECT_THAT(fleet.Percents("", metric), AllOf(testing::SizeIs(6), Each(100)));
  ReadyFor("web-5", absl::Seconds(239));
  fleet.PodNamed("web-4").ready = false;
  EXPECT_EQ(Count(), 8);
}

TEST_F(BoundTest, APoolIsOneFigureWhateverItsHpaGroupsBy) {
  metric = kPoolMetric;
  Given(kValue, {kSilent}, "by=node");
  fleet.Report("node-0", "GPU-0", 20, Measure::kNodeDutyCycle);
  fleet.Report("node-1", "GPU-1", 60, Measure::kNodeDutyCycle);
  EXPECT_THAT(fleet.Percents(selector, metric), ElementsAre(40));
}

TEST_F(BoundTest, APoolWakesAWorkloadByItsMeasurement) {
  metric = kPoolMetric;
  Given(kValue, {}).min_replicas = 0;
  fleet.Report("node-0", "GPU-0", 51, Measure::kNodeDutyCycle);
  EXPECT_EQ(Count(), 2);
}

TEST_F(BoundTest, InAWaitKedaGetsTheTargetIfThatHoldsAndOtherwiseNoValue) {
  GivenKeda(kAverageValue, {kSilent, kSilent});
  ReadyFor("web-0", absl::Minutes(1));
  ReadyFor("web-1", absl::Minutes(1));
  EXPECT_THAT(fleet.AskForKeda().value().items,
              AllOf(testing::SizeIs(2), Each(testing::Field(&Item::value, 50))));
  fleet.SetScale("web", 2, 3);
  EXPECT_THAT(fleet.AskForKeda().value().items, IsEmpty());
  fleet.failures["gke"] = Unavailable("it is down");
  EXPECT_TRUE(Fails(fleet.AskForKeda(), Unavailable, "it is down"));
}

TEST_F(BoundTest, AtZeroKedaGetsTheTargetSoThatItStartsAPod) {
  GivenKeda(kValue, {});
  EXPECT_EQ(fleet.AskForKeda().value().items.at(0).value, 50);
}

TEST_F(BoundTest, ATriggerThatItsHpaDoesNotListNeedsAReducerAndStaysPlain) {
  GivenKeda(kAverageValue, {20, 40}).metrics[0].name = "composite-metric";
  EXPECT_TRUE(Fails(fleet.AskForKeda(), {absl::StatusCode::kFailedPrecondition}, "reduce=mean"));
  EXPECT_EQ(fleet.AskForKeda("reduce=mean").value().hpa, "");
}

TEST_F(BoundTest, TwoTriggersOnOneMetricAreToldApartByTheirTargets) {
  GivenKeda(kAverageValue, {20, 40}).metrics.push_back({"s1-gpu-duty-cycle", {}, kValue, "80"});
  EXPECT_EQ(fleet.AskForKeda("", 50).value().items.size(), 2);
  EXPECT_EQ(fleet.AskForKeda("reduce=max", 80).value().items.size(), 1);
}

TEST_F(BoundTest, TheTraceNamesTheHpaAndTheRule) {
  Given(kValue, {100, 20, kSilent, kSilent, kSilent});
  fleet.PodNamed("web-1").ready = false;
  Trace trace;
  ASSERT_TRUE(IsOk(fleet.Ask("", "gpu_duty_cycle", &trace)));
  EXPECT_EQ(trace.hpa.value_or(Trace::Hpa()).name, "web");
  ASSERT_EQ(trace.rows.size(), 2);
  EXPECT_EQ(trace.rows[1].left_out, "its pod is not Ready");
  EXPECT_THAT(trace.steps,
              ElementsAre(HasSubstr("3 Ready pods have no sample"), HasSubstr("the load is 250"),
                          HasSubstr("not settled"), HasSubstr("keeps 5 replicas")));
}

}  // namespace
}  // namespace usage_adapter
