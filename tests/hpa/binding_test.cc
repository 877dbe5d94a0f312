#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum TargetType;

class BindingTest : public testing::Test {
 protected:
  BindingTest() {
    fleet.AddDeployment("web", {31, 36, 33, 35, 33});
    fleet.AddDeployment("batch", {100, 100});
  }

  // "" if the answer is unbound.
  std::string BoundHpa(const std::string& selector = "",
                       const std::string& metric = "gpu_duty_cycle") {
    return fleet.Ask(selector, metric).value().items.at(0).labels["hpa"];
  }

  Fleet fleet;
};

TEST_F(BindingTest, AnHpaWithNoSelectorCountsOnlyItsOwnPods) {
  fleet.AddHpa("web", kAverageValue).metrics[0].name =
      "Kubernetes.io|Container|Accelerator|Duty_Cycle";
  const Answer answer = fleet.Ask("", "kubernetes.io|container|accelerator|duty_cycle").value();
  ASSERT_EQ(answer.items.size(), 5);
  EXPECT_THAT(answer.items, Each(testing::Field(&Item::value, 34)));
  EXPECT_THAT(answer.items[4].labels,
              ElementsAre(Pair("hpa", "web"), Pair("namespace", "ml"), Pair("replica", "4")));
  EXPECT_THAT(answer.warnings, ElementsAre(AllOf(HasSubstr("HPA web"), HasSubstr("by=pod"))));
  EXPECT_EQ(BoundHpa("", "gpu_duty_cycle"), "");
}

TEST_F(BindingTest, SelectorsAreComparedByMeaning) {
  fleet.AddHpa("web", kValue, "50", "source=gke,label.app in (web)");
  EXPECT_EQ(BoundHpa("label.app==web, source=gke"), "web");
  EXPECT_EQ(BoundHpa("label.app=web"), "");
}

TEST_F(BindingTest, NoShapeOrHardwareKeyUnbinds) {
  for (const char* selector :
       {"by=pod", "reduce=mean", "reducer=REDUCE_MAX", "pod=web-0", "node=node-0", "model=Tesla-T4",
        "gpu", "resource.labels.pod_name=web-0"}) {
    fleet.AddHpa("web", kValue, "50", selector);
    EXPECT_EQ(BoundHpa(selector), "web") << selector;
    EXPECT_EQ(fleet.Percents(selector).size(), 1) << selector;
  }
}

TEST_F(BindingTest, AnHpaMayScaleOnAnotherWorkloadsGpus) {
  for (const char* selector : {"deployment=batch", "label.app=batch", "container=batch-server"}) {
    fleet.AddHpa("web", kValue, "50", selector);
    EXPECT_EQ(BoundHpa(selector), "") << selector;
    EXPECT_THAT(fleet.Percents(selector), ElementsAre(100));
  }
}

TEST_F(BindingTest, AnHpaOnAnotherWorkloadNeverGetsThatWorkloadsShapedAnswer) {
  fleet.AddHpa("web", kValue, "50", "deployment=batch");
  fleet.AddHpa("batch", kAverageValue, "50", "deployment=batch");
  EXPECT_TRUE(Fails(fleet.Ask("deployment=batch"), Conflict, "selector term hpa=web"));
  fleet.SetScale("batch", 0, 2);
  EXPECT_EQ(BoundHpa("deployment=batch"), "");
  fleet.SetScale("batch", 2, 2);
  fleet.AddHpa("web", kValue, "50", "deployment=batch,hpa=web");
  EXPECT_THAT(fleet.Percents("deployment=batch,hpa=web"), ElementsAre(100));
  EXPECT_EQ(BoundHpa("deployment=batch"), "batch");
}

TEST_F(BindingTest, ASharedPoolIsOneFigureWhateverItsHpasGroupBy) {
  constexpr const char* kPool = "node_gpu_duty_cycle";
  for (const char* name : {"web", "batch"}) {
    fleet.Report(name, name, 70, Measure::kNodeDutyCycle);
    fleet.AddHpa(name, kValue, "70", "by=node", kPool);
  }
  EXPECT_THAT(fleet.Percents("by=node", kPool), ElementsAre(70));
  EXPECT_THAT(fleet.Ask("by=node", kPool).value().warnings, Contains(HasSubstr("hpa=NAME")));
}

TEST_F(BindingTest, AWorkloadWithNoPodsYetGetsAnErrorNotItsNeighboursFigure) {
  fleet.SetScale("new", 2, 0);
  fleet.AddHpa("new", kValue);
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable.Because(Reason::kNoReadyPod),
                    "Deployment/new has no Ready pod"));
  fleet.AddHpa("new", kValue, "50", "deployment=batch");
  EXPECT_THAT(fleet.Percents("deployment=batch"), ElementsAre(100));
}

TEST_F(BindingTest, TwoWorkloadsConflictUntilOneIsParked) {
  fleet.AddHpa("web", kValue);
  fleet.AddHpa("batch", kValue);
  EXPECT_TRUE(
      Fails(fleet.Ask(), Conflict, "HPAs batch (Deployment/batch) and web (Deployment/web)"));
  EXPECT_TRUE(Fails(fleet.Ask(), Conflict, "Add deployment=batch"));
  fleet.SetScale("batch", 0, 2);
  fleet.AddHpa("deleted", kValue);
  EXPECT_EQ(BoundHpa(), "web");
}

TEST_F(BindingTest, TwoTargetsConflictButEqualOnesDoNot) {
  fleet.AddHpa("web", kValue, "50");
  Hpa& twin = fleet.AddHpa("twin", kValue, "50000m");
  twin.target = WorkloadRef::Deployment("web");
  EXPECT_THAT(fleet.Percents(), ElementsAre(34));
  twin.metrics[0].target = "70";
  EXPECT_TRUE(Fails(fleet.Ask(), Conflict, "twin (value: 70) and web (value: 50)"));
  twin.metrics[0] = {"gpu_duty_cycle", {}, kAverageValue, "50"};
  EXPECT_TRUE(Fails(fleet.Ask(), Conflict, "add hpa=twin"));
}

TEST_F(BindingTest, ATargetMustBeAWholePercentage) {
  for (const auto& [target, advice] : {std::pair("500m", "averageValue: \"50\""),
                                       {"33500m", "averageValue: \"34\""},
                                       {"101", "from 1 to 100"},
                                       {"0", "from 1 to 100"}}) {
    fleet.AddHpa("web", kAverageValue, target);
    EXPECT_TRUE(Fails(fleet.Ask(), BadRequest.Because(Reason::kBadTarget), advice)) << target;
  }
  for (const char* target : {"1", "100"}) {
    fleet.AddHpa("web", kAverageValue, target);
    EXPECT_EQ(BoundHpa(), "web");
  }
}

TEST_F(BindingTest, ATargetWithinToleranceOf100GetsAWarningAndAtFullLoadAnError) {
  fleet.AddHpa("web", kValue, "90");
  EXPECT_EQ(fleet.Ask().value().warnings.size(), 1);
  fleet.AddHpa("web", kValue, "91");
  EXPECT_THAT(fleet.Ask().value().warnings, Contains(HasSubstr("can never scale up")));
  fleet.AddHpa("batch", kValue, "91", "deployment=batch");
  EXPECT_TRUE(Fails(fleet.Ask("deployment=batch"), BadRequest, "Write value: \"90\" or less"));
}

TEST_F(BindingTest, AScaleThatIsUnknownIsAnErrorNotAnUnboundAnswer) {
  const WorkloadRef rollout{"argoproj.io", "Rollout", "web"};
  fleet.AddHpa("web", kValue).target = rollout;
  EXPECT_TRUE(
      Fails(fleet.Ask(), Unavailable, "Rollout/web, the target of HPA web, is not read yet"));
  fleet.state.SetScale("ml", rollout, Forbidden("no rule allows it"));
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "no rule allows it"));
  fleet.state.SetScale("ml", rollout, NotFound("gone"));
  EXPECT_TRUE(Fails(fleet.Ask(), Unavailable, "does not exist"));
  fleet.state.SetScale("ml", rollout, Scale{*Selector::Parse("app=web"), 5, 5});
  EXPECT_THAT(fleet.Percents(), ElementsAre(34));
  fleet.AddHpa("batch", kValue);
  EXPECT_TRUE(Fails(fleet.Ask(), Conflict, "label.app=web"));
}

TEST_F(BindingTest, AParkedWorkloadBindsIfNoOtherDoes) {
  fleet.SetScale("parked", 0, 0);
  fleet.AddHpa("parked", kAverageValue);
  EXPECT_THAT(fleet.Percents(), ElementsAre(0));
}

TEST_F(BindingTest, OnlyValueTargetsMayShareAPoolUnlessTheyNameThemselves) {
  constexpr const char* kPool = "node_gpu_duty_cycle";
  fleet.Report("node-0", "GPU-0", 80, Measure::kNodeDutyCycle);
  fleet.AddHpa("web", kValue, "50", "", kPool);
  EXPECT_EQ(BoundHpa("", kPool), "web");
  fleet.AddHpa("batch", kValue, "70", "", kPool);
  EXPECT_EQ(BoundHpa("", kPool), "");
  fleet.AddHpa("batch", kAverageValue, "70", "", kPool);
  EXPECT_TRUE(Fails(fleet.Ask("", kPool), Conflict, "Add hpa=batch"));
  fleet.AddHpa("batch", kAverageValue, "70", "hpa=batch", kPool);
  EXPECT_THAT(fleet.Percents("hpa=batch", kPool), ElementsAre(80, 80));
  EXPECT_EQ(BoundHpa("", kPool), "web");
}

TEST_F(BindingTest, WhileTheWatchesAreDownOnlyAPoolThatNoHpaAskedForIsAnswered) {
  constexpr const char* kPool = "node_gpu_duty_cycle";
  fleet.Report("node-0", "GPU-0", 80, Measure::kNodeDutyCycle);
  fleet.AddHpa("web", kValue, "50", "hpa=web", kPool);
  fleet.health = {Unavailable("refused"), InstantOf(fleet.now)};
  EXPECT_THAT(fleet.Percents("", kPool), ElementsAre(80));
  EXPECT_TRUE(Fails(fleet.Ask("hpa=web", kPool), Unavailable.Because(Reason::kClusterNotCurrent),
                    "refused"));
  // An adapter that has never listed the HPAs knows of none.
  fleet.health.usable_until = Instant::InfinitePast();
  EXPECT_TRUE(Fails(fleet.Ask("", kPool), Unavailable, "refused"));
}

TEST_F(BindingTest, BindingCanBeTurnedOff) {
  fleet.AddHpa("web", kAverageValue);
  fleet.options.hpa_binding = false;
  EXPECT_THAT(fleet.Percents(), ElementsAre(53));
}

TEST_F(BindingTest, ReplicaLimitJustBelowAndAbove) {
  fleet.AddHpa("web", kAverageValue);
  fleet.SetScale("web", 10'000, 10'000);
  EXPECT_EQ(fleet.Percents().size(), 10'000);
  fleet.SetScale("web", 10'001, 5);
  EXPECT_TRUE(Fails(fleet.Ask(), BadRequest, "limits.replicas"));
  fleet.SetScale("web", 5, 10'001);
  EXPECT_TRUE(Fails(fleet.Ask(), BadRequest, "limits.replicas"));
}

TEST(ExternalRequestTest, IsNotBoundByAPodsMetricOfTheSameName) {
  Fleet fleet;
  fleet.AddDeployment("web", {30, 40});
  Hpa& hpa = fleet.AddHpa("web", TargetType::kAverageValue);
  EXPECT_EQ(fleet.Ask().value().hpa, "web");
  hpa.metrics[0].source = MetricType::kPods;
  EXPECT_EQ(fleet.Ask().value().hpa, "");
}

TEST(NeedsScaleTest, OnlyAnHpaThatMayBeBoundDoes) {
  const auto needs = [](const std::string& metric, const std::string& scaled_object = "") {
    return NeedsScale({.metrics = {{metric}}, .scaled_object = scaled_object}, {});
  };
  EXPECT_TRUE(needs("GPU_duty_cycle"));
  EXPECT_TRUE(needs("s0-gpu-duty-cycle", "web"));
  EXPECT_TRUE(needs("s1-prometheus-googleapis-com-dcgm-fi-dev-gpu-util-gauge", "web"));
  EXPECT_FALSE(needs("s0-gpu-duty-cycle"));
  EXPECT_TRUE(needs("queue_usage"));
  EXPECT_FALSE(needs("queue_pending_mb"));
}

}  // namespace
}  // namespace usage_adapter
