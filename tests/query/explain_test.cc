#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

Trace::Hpa TracedHpa(Fleet& fleet) {
  Trace trace;
  EXPECT_TRUE(IsOk(fleet.Ask("", "gpu_duty_cycle", &trace)));
  return trace.hpa.value_or(Trace::Hpa());
}

TEST(ExplainTest, TheForecastFollowsTheControllersToleranceAndLimits) {
  for (const TargetType type : {TargetType::kAverageValue, TargetType::kValue}) {
    for (const auto& [duty, target, computed, desired] :
         std::vector<std::tuple<double, const char*, int, int>>{{34, "50", 4, 4},
                                                                {55, "50", 5, 5},
                                                                {56, "50", 6, 6},
                                                                {100, "10", 50, 10},
                                                                {0, "50", 0, 1}}) {
      Fleet fleet;
      fleet.AddDeployment("web", {duty, duty, duty, duty, duty});
      fleet.AddHpa("web", type, target);
      const Trace::Forecast forecast = TracedHpa(fleet).forecast.value_or(Trace::Forecast());
      EXPECT_EQ(forecast.computed, computed) << duty;
      EXPECT_EQ(forecast.desired, desired) << duty;
    }
  }
}

TEST(ExplainTest, ItNamesWhatWasFilledInAndNothingOfAnotherNamespace) {
  Fleet fleet;
  fleet.AddDeployment("web", {20, std::nullopt});
  fleet.AddDeployment("batch", {90});
  fleet.AddDeployment("secret", {90}, "other");
  fleet.AddHpa("web", TargetType::kValue);
  EXPECT_THAT(TracedHpa(fleet).filled_in, ElementsAre("web-1"));
  Trace trace;
  fleet.Ask("", "gpu_duty_cycle", &trace).IgnoreError();
  std::map<std::string, std::string_view> reasons;
  for (const Trace::Row& gpu : trace.rows) reasons[gpu.series.pod] = gpu.left_out;
  EXPECT_THAT(reasons,
              ElementsAre(Pair("batch-0", "its pod is not one of the HPA's"), Pair("web-0", "")));
}

TEST(EveryNamespaceTest, EachNamespaceGetsItsOwnAnswer) {
  Fleet fleet;
  fleet.AddDeployment("web", {20, 40});
  fleet.AddDeployment("batch", {90}, "other");
  fleet.asking_namespace = "";
  EXPECT_THAT(fleet.Percents(), ElementsAre(30, 90));
  EXPECT_THAT(fleet.Percents("namespace!=ml"), ElementsAre(90));
  EXPECT_THAT(fleet.Percents("deployment=web"), ElementsAre(30));
  EXPECT_TRUE(Fails(fleet.Ask("deployment=none"), NotFound, "any namespace"));
}

}  // namespace
}  // namespace usage_adapter
