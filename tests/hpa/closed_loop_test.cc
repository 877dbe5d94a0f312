#include <algorithm>

#include "support/hpa_simulation.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kWarmUp = absl::Minutes(7);
constexpr absl::Duration kLongEnough = absl::Minutes(45);

// Each case runs with both target types, and with and without the HPA's five minutes of
// stabilisation, which would hide some of the faults.
class ClosedLoopTest : public testing::TestWithParam<std::tuple<TargetType, bool>> {
 protected:
  // Has run steadily for a while.
  static HpaSimulation Steady(SimulationSetup setup) {
    setup.type = std::get<0>(GetParam());
    if (!std::get<1>(GetParam())) setup.stabilization = absl::ZeroDuration();
    HpaSimulation simulation(setup);
    simulation.Run(kWarmUp);
    EXPECT_THAT(simulation.path(), ElementsAre(setup.replicas));
    return simulation;
  }

  static std::vector<int> PathAfter(HpaSimulation& simulation, double load) {
    simulation.load = load;
    simulation.Run(kLongEnough);
    return simulation.path();
  }
};

TEST_P(ClosedLoopTest, LoadRisesWhileNewPodsHaveNoData) {
  HpaSimulation simulation = Steady({});
  EXPECT_THAT(PathAfter(simulation, 450), ElementsAre(5, 9));
}

TEST_P(ClosedLoopTest, LoadRisesPastWhatThePodsCanShow) {
  HpaSimulation simulation = Steady({.replicas = 2, .load = 100});
  EXPECT_THAT(PathAfter(simulation, 600), ElementsAre(2, 4, 8, 12));
}

TEST_P(ClosedLoopTest, LoadFallsWhileDeletedPodsSeriesLinger) {
  HpaSimulation simulation = Steady({.replicas = 10, .load = 500});
  EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(10, 4));
}

TEST_P(ClosedLoopTest, LoadFallsWhileTerminatingPodsStayReady) {
  HpaSimulation simulation =
      Steady({.replicas = 10, .load = 500, .pod_shutdown = absl::Minutes(4)});
  EXPECT_THAT(PathAfter(simulation, 190), ElementsAre(10, 4));
}

TEST_P(ClosedLoopTest, SamplesComeThreeMinutesLate) {
  HpaSimulation simulation = Steady({.sample_delay = absl::Minutes(3)});
  PathAfter(simulation, 450);
  EXPECT_THAT(PathAfter(simulation, 180), ElementsAre(5, 9, 4));
}

TEST_P(ClosedLoopTest, AWindowDelaysScalingButNeverOvershoots) {
  HpaSimulation simulation = Steady({.selector = "window=10m"});
  simulation.Run(absl::Minutes(10));
  const std::vector<int> path = PathAfter(simulation, 390);
  EXPECT_EQ(path.back(), 8);
  EXPECT_TRUE(std::ranges::is_sorted(path)) << testing::PrintToString(path);
  EXPECT_EQ(std::ranges::min(PathAfter(simulation, 190)), 4);
}

TEST_P(ClosedLoopTest, RollingUpdateAtSteadyLoad) {
  for (const int replicas : {5, 12}) {
    HpaSimulation simulation = Steady({.replicas = replicas, .load = 50.0 * replicas});
    simulation.StartRollout();
    simulation.Run(kLongEnough);
    EXPECT_THAT(simulation.path(), ElementsAre(replicas));
    EXPECT_TRUE(IsOk(simulation.last_status()));
  }
}

TEST_P(ClosedLoopTest, NewPodsRead100WhileLoading) {
  HpaSimulation simulation = Steady({.replicas = 3,
                                     .load = 150,
                                     .pod_startup = absl::Minutes(6),
                                     .busy_after_ready = absl::ZeroDuration()});
  EXPECT_THAT(PathAfter(simulation, 290), ElementsAre(3, 6));
}

TEST_P(ClosedLoopTest, NewPodsFirstReadySampleStillReads100) {
  HpaSimulation simulation =
      Steady({.replicas = 3, .load = 150, .busy_after_ready = absl::Minutes(1)});
  EXPECT_THAT(PathAfter(simulation, 290), ElementsAre(3, 6));
}

TEST_P(ClosedLoopTest, FiveOfSixPodsCrash) {
  HpaSimulation simulation = Steady({.replicas = 6, .load = 300});
  simulation.Crash(5, absl::Minutes(12));
  simulation.Run(kLongEnough);
  EXPECT_THAT(simulation.path(), ElementsAre(6));
}

TEST_P(ClosedLoopTest, SaturatedPodsReadinessFlaps) {
  HpaSimulation simulation = Steady({.replicas = 3, .load = 150});
  simulation.saturated_pods_flap = true;
  EXPECT_THAT(PathAfter(simulation, 390), ElementsAre(3, 6, 8));
}

TEST_P(ClosedLoopTest, AdapterRestartsJustAfterAScaleDown) {
  HpaSimulation simulation =
      Steady({.replicas = 10, .load = 500, .sample_delay = absl::Minutes(3)});
  simulation.load = 190;
  for (int i = 0; i < 100 && simulation.path().size() == 1; ++i) simulation.Run(absl::Seconds(15));
  simulation.Run(absl::Seconds(45));
  simulation.RestartAdapter();
  simulation.Run(kLongEnough);
  EXPECT_THAT(simulation.path(), ElementsAre(10, 4));
}

TEST_P(ClosedLoopTest, StatefulSetGrowsOnePodAtATime) {
  HpaSimulation simulation = Steady(
      {.replicas = 10, .load = 500, .pod_startup = absl::Minutes(6), .one_pod_at_a_time = true});
  EXPECT_THAT(PathAfter(simulation, 600), ElementsAre(10, 12));
}

TEST_P(ClosedLoopTest, SourceOutageHoldsTheReplicasUntilItEnds) {
  HpaSimulation simulation = Steady({});
  simulation.source_down = true;
  EXPECT_THAT(PathAfter(simulation, 90), ElementsAre(5));
  EXPECT_TRUE(Fails(simulation.last_status(), Unavailable, "the service is down"));
  simulation.source_down = false;
  EXPECT_THAT(PathAfter(simulation, 90), ElementsAre(5, 2));
}

TEST_P(ClosedLoopTest, TargetsThatCanNeverBeMetHoldTheReplicas) {
  for (const char* target : {"500m", "150"}) {
    HpaSimulation simulation = Steady({.target = target});
    EXPECT_THAT(PathAfter(simulation, 500), ElementsAre(5));
    EXPECT_TRUE(Fails(simulation.last_status(), BadRequest, "from 1 to 100"));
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

}  // namespace
}  // namespace usage_adapter
