#include "hpa/status.h"

#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum HpaState;

class HpaStatusTest : public testing::Test {
 protected:
  Hpa& Deploy(const std::vector<std::optional<double>>& duties,
              TargetType type = TargetType::kAverageValue) {
    fleet.AddDeployment("web", duties);
    Hpa& hpa = fleet.AddHpa("web", type);
    hpa.max_replicas = 20;
    return hpa;
  }

  // It has just been made, and has never been Ready.
  Pod& Starting(const std::string& name) {
    Pod& pod = fleet.PodNamed(name);
    pod.ready = false;
    pod.first_ready.reset();
    pod.created = InstantOf(fleet.now);
    ++pod.uid_hash;
    return pod;
  }

  std::vector<HpaStatus> JudgeAll() {
    const World world = fleet.Snapshot();
    const std::shared_ptr<const Hpa> hpa = world.cluster->Namespace("ml").hpas().back();
    const auto ask = [&](const HpaQuestion& question, Trace& trace) -> absl::StatusOr<Answer> {
      ASSIGN_OR_RETURN(const Plan plan, Plan::Make(*question.request, fleet.options));
      return AnswerPlan(plan, world, fleet.options, &trace,
                        question.trigger ? &*question.trigger : nullptr);
    };
    return JudgeHpa("ml", hpa, QuestionsOf("ml", *hpa, world, fleet.options.catalogue), world, ask);
  }

  testing::AssertionResult Is(HpaState state, std::string_view why) {
    status = JudgeAll().at(0);
    if (status.state == state && status.why.find(why) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it is " << NameOf(status.state) << ": " << status.why;
  }

  void MakeKedas(Hpa& hpa, const std::string& selector) {
    hpa.scaled_object = "web";
    hpa.metrics.front().name = "s1-gpu-duty-cycle";
    fleet.state.SetScaledObject(
        {"ml", "web"},
        ScaledObject{
            "web",
            {{0, {{"metric", "lag"}}},
             {1, {{"metric", "gpu_duty_cycle"}, {"target", "50"}, {"selector", selector}}}}});
  }

  Fleet fleet;
  HpaStatus status;
};

TEST_F(HpaStatusTest, ASettledWorkloadIsOkWithTheFiguresOfItsAnswer) {
  Deploy({48, 50, 46});
  EXPECT_TRUE(Is(kOk, "that its load needs"));
  EXPECT_EQ(std::tuple(status.measured, status.sent, status.target),
            std::tuple(48, fleet.Percents().at(0), 50));
  EXPECT_EQ(std::tuple(status.ready, status.replicas, status.wanted), std::tuple(3, 3, 3));
}

TEST_F(HpaStatusTest, SamplesOfAnotherNumberOfPodsGiveNoLoad) {
  Deploy({40, 40, 40});
  EXPECT_EQ(JudgeAll().at(0).load, 120);
  fleet.now += absl::Seconds(10);
  fleet.DeletePod("web-2");
  fleet.SetScale("web", 2, 2);
  EXPECT_EQ(JudgeAll().at(0).load, std::nullopt);
  fleet.now += absl::Seconds(10);
  for (const char* pod : {"web-0", "web-1"}) fleet.SeriesOf(pod).points = {{fleet.now, 60}};
  EXPECT_EQ(JudgeAll().at(0).load, 120);
}

TEST_F(HpaStatusTest, WantingAnotherCountIsScalingUnlessABoundForbidsIt) {
  Hpa& hpa = Deploy({10, 10, 10});
  EXPECT_TRUE(Is(kScaling, "has 3 replicas, and wants 1"));
  hpa.min_replicas = 3;
  EXPECT_TRUE(Is(kOk, "at minReplicas"));
}

TEST_F(HpaStatusTest, WantingMoreThanTheMaximumIsTrouble) {
  Hpa& hpa = Deploy({100, 100, 100});
  hpa.max_replicas = 6;
  EXPECT_TRUE(Is(kScaling, "wants 6"));
  hpa.max_replicas = 3;
  EXPECT_TRUE(Is(kAtMax, "needs 6 replicas, and maxReplicas is 3"));
}

TEST_F(HpaStatusTest, AMeasurementThatRoundsIntoToleranceIsNotAtTheMaximum) {
  Deploy({58, 55, 56});
  fleet.AddHpa("web", TargetType::kAverageValue, "51").max_replicas = 3;

  EXPECT_TRUE(Is(kOk, ""));
  EXPECT_EQ(status.sent, 56);
}

TEST_F(HpaStatusTest, NewPodsStarveAWorkloadOnlyIfTheyAreStuckAndItIsAboveItsTarget) {
  Deploy({100, std::nullopt});
  Pod& pod = Starting("web-1");
  EXPECT_TRUE(Is(kScaling, "1 pod starting"));
  pod.unscheduled = {{}, "Unschedulable", "0/3 nodes have a GPU"};
  EXPECT_TRUE(Is(kStarved, "1 pod unschedulable (0/3 nodes have a GPU)"));
  EXPECT_EQ(std::tuple(status.measured, status.sent), std::tuple(100, 50));
  pod.unscheduled.reset();
  pod.failure = "CrashLoopBackOff";
  EXPECT_TRUE(Is(kStarved, "1 pod crashing (CrashLoopBackOff)"));
  pod.failure = "";
  pod.created = InstantOf(fleet.now - absl::Minutes(11));
  EXPECT_TRUE(Is(kStarved, "not Ready after 10m"));
  fleet.SeriesOf("web-0").points[0].value = 50;
  EXPECT_TRUE(Is(kScaling, ""));
}

TEST_F(HpaStatusTest, PodsThatAreNeverMadeStarveIt) {
  Hpa& hpa = Deploy({100});
  fleet.SetScale("web", 2, 1);
  hpa.last_scale_time = InstantOf(fleet.now);
  EXPECT_TRUE(Is(kScaling, "1 pod starting"));
  hpa.last_scale_time = InstantOf(fleet.now - absl::Minutes(1));
  EXPECT_TRUE(Is(kStarved, "1 pod not created"));
}

TEST_F(HpaStatusTest, WithNoReadyPodAValueTargetCannotBeMoved) {
  for (const TargetType type : {TargetType::kAverageValue, TargetType::kValue}) {
    Deploy({100, 100}, type);
    for (const char* name : {"web-0", "web-1"}) fleet.PodNamed(name).ready = false;
    EXPECT_TRUE(type == TargetType::kValue ? Is(kStarved, "no answer could make it grow")
                                           : Is(kScaling, "wants 4"));
  }
}

TEST_F(HpaStatusTest, AWorkloadThatServesNothingIsNotLeftAsScaling) {
  Deploy({0});
  fleet.PodNamed("web-0").ready = false;
  EXPECT_TRUE(Is(kStarved, "fails its readiness probe"));
  Starting("web-0").restarts = 3;
  EXPECT_TRUE(Is(kStarved, "crashing"));
}

TEST_F(HpaStatusTest, ADisabledScaleUpStarvesIt) {
  Deploy({100}).scale_up.select = ScalingRules::Select::kDisabled;
  EXPECT_TRUE(Is(kStarved, "behavior.scaleUp is Disabled"));
}

TEST_F(HpaStatusTest, NoSampleIsBlindOnceThePodsAreNoLongerNew) {
  Deploy({std::nullopt});
  EXPECT_TRUE(Is(kBlind, "none of the 1 Ready pods"));
  EXPECT_THAT(status.silent, ElementsAre("web-0"));
  EXPECT_EQ(status.wanted, std::nullopt);

  fleet.AddHpa("web", TargetType::kValue).target = WorkloadRef::Deployment("new");
  EXPECT_TRUE(Is(kBlind, "does not exist"));
}

TEST_F(HpaStatusTest, APodThatIsWarmingIsScalingAndOneThatStaysSilentIsNamed) {
  Deploy({50, std::nullopt});
  EXPECT_TRUE(Is(kOk, "1 pod Ready with no sample"));
  fleet.AddDeployment("web", {50, 50, std::nullopt});
  fleet.PodNamed("web-2").first_ready = InstantOf(fleet.now);
  EXPECT_TRUE(Is(kScaling, "1 pod warming up"));
}

TEST_F(HpaStatusTest, EveryKindOfRefusalIsRefused) {
  Deploy({50});
  for (const auto& [target, selector, metric, why] :
       {std::tuple("500m", "", "gpu_duty_cycle", "whole number"),
        {"50", "namespace=other", "gpu_duty_cycle", "crossNamespaceReaders"},
        {"50", "", "gpu_duty", "there is no metric"},
        {"50", "label.team=a/b", "gpu_duty_cycle", "never asks"}}) {
    fleet.AddHpa("web", TargetType::kAverageValue, target, selector, metric);
    EXPECT_TRUE(Is(kRefused, why));
  }
  fleet.AddDeployment("api", {50});
  fleet.AddHpa("api", TargetType::kAverageValue);
  fleet.AddHpa("web", TargetType::kAverageValue);
  EXPECT_TRUE(Is(kRefused, "make the same request"));
}

TEST_F(HpaStatusTest, AParkedHpaDoesNotShowTheFiguresOfAnotherWithItsRequest) {
  fleet.AddDeployment("api", {100});
  fleet.AddHpa("api", TargetType::kAverageValue);
  Deploy({});
  EXPECT_TRUE(Is(kOk, "parked at 0"));
  EXPECT_EQ(status.measured, std::nullopt);
}

TEST_F(HpaStatusTest, APlainCountIsJudgedAsTheControllerWouldJudgeIt) {
  fleet.options.catalogue.Add({.name = "custom_backlog"});
  fleet.user_series = {{.points = {{fleet.now, 90}}}};
  Deploy({0, 0, 0});
  fleet.AddHpa("web", TargetType::kAverageValue, "10", "", "custom_backlog").max_replicas = 5;
  EXPECT_TRUE(Is(kAtMax, "needs 9 replicas"));
  EXPECT_EQ(std::tuple(status.measured, status.sent, status.plain), std::tuple(30, 90, true));
}

TEST_F(HpaStatusTest, AMetricThatAnotherOutweighsIsNotScalingForEver) {
  Hpa& hpa = Deploy({10, 10, 10});
  hpa.has_resource_metric = true;
  EXPECT_TRUE(Is(kOk, "other metrics"));
}

TEST_F(HpaStatusTest, KedasHpaIsJudgedByItsTriggersSelector) {
  MakeKedas(Deploy({20, 80}), "reduce=max");
  ASSERT_EQ(JudgeAll().size(), 1);
  EXPECT_TRUE(Is(kScaling, "wants 4"));
  EXPECT_EQ(std::tuple(status.metric, status.measured), std::tuple("gpu_duty_cycle", 80));
}

TEST_F(HpaStatusTest, AWaitThatKedaIsNotToldOfStillShows) {
  MakeKedas(Deploy({std::nullopt}), "");
  Starting("web-0");
  EXPECT_TRUE(Is(kScaling, "no Ready pod"));
}

TEST_F(HpaStatusTest, ATriggerThatCouldNotWakeItsWorkloadIsTrouble) {
  MakeKedas(Deploy({}), "");
  EXPECT_TRUE(Is(kOk, "until KEDA wakes it"));
  MakeKedas(Deploy({}), "modle=T4");
  EXPECT_TRUE(Is(kRefused, "no selector key"));
}

TEST_F(HpaStatusTest, AGpuIsUnusedOnlyIfItHasNeverWorkedBesideABusyOne) {
  Deploy({100, 100, 0});
  fleet.Report("web-0", "GPU-idle", 0);
  fleet.Report("web-1", "GPU-resting", 0).points.push_back({fleet.now - absl::Minutes(3), 90});
  fleet.Report("web-2", "GPU-idle-too", 0);
  EXPECT_THAT(JudgeAll().at(0).with_unused_gpu, ElementsAre("web-0"));
}

TEST_F(HpaStatusTest, SilentPodsThatHoldABusyWorkloadAreTrouble) {
  Deploy({95, std::nullopt, std::nullopt, std::nullopt});
  EXPECT_TRUE(Is(kBlind, "3 pods Ready with no sample"));
  fleet.SeriesOf("web-0").points[0].value = 50;
  EXPECT_TRUE(Is(kOk, "3 pods Ready with no sample"));
}

TEST_F(HpaStatusTest, OneThatMayNotShrinkIsNotForEverScaling) {
  Deploy({10, 10, 10}).scale_down.select = ScalingRules::Select::kDisabled;
  EXPECT_TRUE(Is(kOk, "scaleDown is Disabled"));
}

TEST_F(HpaStatusTest, OneAtZeroThatOnlyItsOwnPodsCouldWakeIsStarved) {
  Deploy({}, TargetType::kValue).min_replicas = 0;
  EXPECT_TRUE(Is(kStarved, "cannot wake"));
}

}  // namespace

}  // namespace usage_adapter
