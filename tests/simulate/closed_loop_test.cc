#include <algorithm>

#include "support/matchers.h"
#include "support/scenarios.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kLongEnough = absl::Minutes(45);

// Each case runs with both target types, and with and without the HPA's five minutes of
// stabilisation, which would hide some of the faults.
class ClosedLoopTest : public testing::TestWithParam<std::tuple<TargetType, bool>> {
 protected:
  // It has run steadily for a while, with each pod at 50.
  Simulation Steady(int replicas = 5) {
    scenario.replicas = replicas;
    scenario.load = 50.0 * replicas;
    if (!std::get<1>(GetParam())) scenario.down_window = absl::ZeroDuration();
    Simulation simulation = Simulation::Make(scenario).value();
    simulation.Run(absl::Minutes(7));
    EXPECT_THAT(simulation.Path(), ElementsAre(replicas));
    return simulation;
  }

  void AskFor(const std::string& metric, const std::string& selector) {
    scenario = SteadyScenario(std::get<0>(GetParam()), selector, metric);
  }

  std::vector<int64_t> PathAfter(Simulation& simulation, double load) {
    simulation.SetLoad(load);
    simulation.Run(kLongEnough,
                   [&](const Simulation::Sync& sync) { last_status = sync.answer.status(); });
    return simulation.Path();
  }

  Scenario scenario = SteadyScenario(std::get<0>(GetParam()));
  absl::Status last_status;
};

TEST_P(ClosedLoopTest, LoadRisesAndFallsWhateverTheSelector) {
  for (const auto& [metric, selector] : {std::pair("gpu_duty_cycle", ""),
                                         {"gpu_duty_cycle", "model=Tesla-T4"},
                                         {"gpu_duty_cycle", "node=node-0"},
                                         {"gpu_duty_cycle", "reduce=max"},

                                         {"gpu_duty_cycle", "by=pod"},
                                         {"node_gpu_duty_cycle", ""}}) {
    AskFor(metric, selector);
    Simulation simulation = Steady();
    PathAfter(simulation, 440);
    EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(5, 9, 4)) << metric << " " << selector;
  }
}

TEST_P(ClosedLoopTest, LoadRisesPastWhatThePodsCanShow) {
  Simulation simulation = Steady(2);
  EXPECT_THAT(PathAfter(simulation, 600), ElementsAre(2, 4, 8, 12));
}

TEST_P(ClosedLoopTest, LoadFallsWhileTerminatingPodsStayReady) {
  scenario.pods.shutdown = absl::Minutes(4);
  Simulation simulation = Steady(10);
  EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(10, 4));
}

TEST_P(ClosedLoopTest, SamplesComeThreeMinutesLate) {
  for (const char* metric : {"gpu_duty_cycle", "node_gpu_duty_cycle"}) {
    AskFor(metric, "");
    scenario.sample_delay = absl::Minutes(3);
    Simulation simulation = Steady();
    PathAfter(simulation, 450);
    EXPECT_THAT(PathAfter(simulation, 180), ElementsAre(5, 9, 4)) << metric;
  }
}

TEST_P(ClosedLoopTest, AWindowDelaysScalingButNeverOvershoots) {
  for (const char* metric : {"gpu_duty_cycle", "node_gpu_duty_cycle"}) {
    AskFor(metric, "window=10m");
    Simulation simulation = Steady();
    simulation.Run(absl::Minutes(10));
    const std::vector<int64_t> path = PathAfter(simulation, 390);
    EXPECT_EQ(path.back(), 8) << metric;
    EXPECT_TRUE(std::ranges::is_sorted(path)) << testing::PrintToString(path);
    EXPECT_EQ(std::ranges::min(PathAfter(simulation, 190)), 4) << metric;
  }
}

TEST_P(ClosedLoopTest, RollingUpdateAtSteadyLoad) {
  // With one more pod than 12, the status is within the tolerance of the spec.
  scenario.pods.surge_percent = 1;
  for (const int replicas : {5, 12}) {
    Simulation simulation = Steady(replicas);
    simulation.StartRollout();
    EXPECT_THAT(PathAfter(simulation, 50.0 * replicas), ElementsAre(replicas));
    EXPECT_TRUE(IsOk(last_status));
  }
}

TEST_P(ClosedLoopTest, AStuckRolloutStillFollowsTheLoad) {
  scenario.pods.surge_percent = 1;
  Simulation simulation = Steady(10);
  simulation.StartRollout(/*stuck=*/true);
  EXPECT_THAT(PathAfter(simulation, 500), ElementsAre(10));
  EXPECT_THAT(PathAfter(simulation, 790), ElementsAre(10, 16));
  EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(10, 16, 4));
}

TEST_P(ClosedLoopTest, NewPodsRead100WhileLoading) {
  scenario.pods.startup = absl::Minutes(6);
  scenario.busy_after_ready = absl::Minutes(1);
  Simulation simulation = Steady(3);
  EXPECT_THAT(PathAfter(simulation, 290), ElementsAre(3, 6));
}

TEST_P(ClosedLoopTest, FiveOfSixPodsCrash) {
  Simulation simulation = Steady(6);
  simulation.Crash(5, absl::Minutes(12));
  EXPECT_THAT(PathAfter(simulation, 300), ElementsAre(6));
}

TEST_P(ClosedLoopTest, SaturatedPodsReadinessFlaps) {
  Simulation simulation = Steady(3);
  simulation.SetSaturatedPodsFlap(true);
  EXPECT_THAT(PathAfter(simulation, 390), ElementsAre(3, 6, 8));
}

TEST_P(ClosedLoopTest, AdapterRestartsJustAfterAScaleDown) {
  scenario.sample_delay = absl::Minutes(3);
  Simulation simulation = Steady(10);
  simulation.SetLoad(190);
  for (int i = 0; i < 100 && simulation.Path().size() == 1; ++i) simulation.Run(absl::Seconds(15));
  simulation.Run(absl::Seconds(45));
  simulation.RestartAdapter();
  EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(10, 4));
}

TEST_P(ClosedLoopTest, StatefulSetGrowsOnePodAtATime) {
  scenario.pods = {.startup = absl::Minutes(6), .one_at_a_time = true};
  Simulation simulation = Steady(10);
  EXPECT_THAT(PathAfter(simulation, 600), ElementsAre(10, 12));
}

TEST_P(ClosedLoopTest, APoolScalesToZeroAndWakesThoughItsPodsStartSlowly) {
  AskFor("node_gpu_duty_cycle", "");
  scenario.hpa.min_replicas = 0;
  scenario.pods.startup = absl::Minutes(8);
  Simulation simulation = Steady();
  PathAfter(simulation, 0);
  EXPECT_THAT(PathAfter(simulation, 90), ElementsAre(5, 0, 2));
}

TEST_P(ClosedLoopTest, SourceOutageHoldsTheReplicasUntilItEnds) {
  Simulation simulation = Steady();
  simulation.SetSourceDown(true);
  EXPECT_THAT(PathAfter(simulation, 90), ElementsAre(5));
  EXPECT_TRUE(Fails(last_status, Unavailable, "the service is down"));
  simulation.SetSourceDown(false);
  EXPECT_THAT(PathAfter(simulation, 90), ElementsAre(5, 2));
}

TEST_P(ClosedLoopTest, TargetsThatCanNeverBeMetHoldTheReplicas) {
  for (const char* target : {"500m", "150"}) {
    scenario.hpa.metrics[0].target = target;
    Simulation simulation = Steady();
    EXPECT_THAT(PathAfter(simulation, 500), ElementsAre(5));
    EXPECT_TRUE(Fails(last_status, BadRequest, "from 1 to 100"));
  }
}

std::string NameOf(const testing::TestParamInfo<ClosedLoopTest::ParamType>& info) {
  const auto [type, stabilized] = info.param;
  return fmt::format("{}{}", type == TargetType::kValue ? "Value" : "AverageValue",
                     stabilized ? "" : "Unstabilized");
}

INSTANTIATE_TEST_SUITE_P(, ClosedLoopTest,
                         testing::Combine(testing::Values(TargetType::kAverageValue,
                                                          TargetType::kValue),
                                          testing::Bool()),
                         NameOf);

TEST(SimulationTest, RefusesWhatItCannotModel) {
  EXPECT_TRUE(Fails(Simulation::Make({}), BadRequest, "one metric"));
}

}  // namespace
}  // namespace usage_adapter
