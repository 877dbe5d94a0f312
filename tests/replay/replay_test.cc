#include "replay/replay.h"

#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

constexpr const char* kHpa = R"(
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: gpu_duty_cycle}
        target: {type: AverageValue, averageValue: "50"}
)";

// Each pair is a minute and the load from then.
Load LoadOf(std::initializer_list<std::pair<int, double>> steps) {
  Load load;
  for (const auto& [minute, value] : steps) load.Add(minute * kMinuteMs, value);
  return load;
}

class ReplayTest : public testing::Test {
 protected:
  ReplayTest() {
    autoscaler.scenario.interval = absl::Seconds(15);
    autoscaler.scenario.max_age = absl::Minutes(1);
    autoscaler.scenario.pods.startup = absl::Minutes(2);
  }

  absl::StatusOr<Load> ReadCsv(const std::string& text) const {
    Input input = Input::Open(folder.Write("l.csv", text)).value();
    return Load::ReadCsv(input, absl::UTCTimeZone(), DateOrder::kUnknown);
  }

  TempFolder folder;
  Autoscaler autoscaler = Autoscaler::Read(kHpa, "hpa.yaml", std::nullopt).value();
};

TEST_F(ReplayTest, AFlatLoadCostsWhatArithmeticSays) {
  const Comparison comparison =
      Compare(autoscaler, LoadOf({{0, 250}, {60, Load::kUnknown}}), {.targets = {90, 25}}).value();
  std::vector<double> hours;
  for (const TargetResult& result : comparison.results) hours.push_back(result.bill.replica_hours);
  EXPECT_THAT(hours, ElementsAre(10, 5, 3));
  EXPECT_EQ(comparison.best, 2);
  EXPECT_EQ(comparison.own, 1);
  EXPECT_EQ(comparison.fixed_replicas, 3);
  EXPECT_EQ(comparison.ideal_hours, 3);
}

// The HPA sees the step 15 s after it, and its two new pods are Ready 2 minutes after that.
TEST_F(ReplayTest, AStepIsOverloadUntilTheNewPodsAreReady) {
  const Comparison comparison =
      Compare(autoscaler, LoadOf({{0, 100}, {10, 210}, {13, 200}, {20, Load::kUnknown}}),
              {.targets = {50}, .max_overload = 0.1})
          .value();
  const TargetResult& result = comparison.results.at(0);
  EXPECT_EQ(result.peak_replicas, 4);
  EXPECT_NEAR(result.bill.replica_hours, (2 * 10.25 + 4 * 9.75) / 60, 0.001);
  EXPECT_NEAR(result.bill.overload, 100 * 10 * 2.25 / (1000 + 630 + 1400), 0.001);
  EXPECT_EQ(comparison.obstacle, Comparison::Obstacle::kStartup);
}

TEST_F(ReplayTest, AShortGapHoldsItsLoadAndALongOneCountsForNothing) {
  const Load load = LoadOf({{0, 100}, {10, -1}, {20, 100}, {30, -1}, {90, 300}, {120, -1}});
  EXPECT_EQ(load.Unknown(), kHourMs);
  const TargetResult result = Compare(autoscaler, load, {.targets = {50}}).value().results.at(0);
  EXPECT_EQ(result.bill.replica_hours, 2 * 0.5 + 6 * 0.5);
  EXPECT_EQ(result.scale_events, 0);
}

TEST_F(ReplayTest, ABadRowIsNamed) {
  EXPECT_EQ(
      ReadCsv("Time;Load\r\n2026-01-01 00:00;1,5\r\n2026-01-01 01:00;\r\n").value().steps[0].value,
      1.5);
  EXPECT_TRUE(Fails(ReadCsv("time,load\n2026-01-01,-1\n"), BadRequest, "l.csv:2: load"));
  EXPECT_TRUE(
      Fails(ReadCsv("time,load\n2026-01-02,1\n2026-01-01,1\n"), BadRequest, "l.csv:3: its time"));
  EXPECT_TRUE(Fails(ReadCsv("time,load\n2026-01-01,1\n"), BadRequest, "empty period"));
}

}  // namespace
}  // namespace usage_adapter
