#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// A source that polls every 15 s, of a Prometheus that took three samples `pace` apart.
bool IsFreshAfter(absl::Duration age, absl::Duration pace, bool follows_pace = true) {
  const absl::Time last = Fleet::kStart - age;
  const SeriesReading reading{
      .series = {{.namespace_name = "ml",
                  .pod = "web",
                  .points = {{last - 2 * pace, 1}, {last - pace, 1}, {last, 1}}}}};
  SourceSnapshot source = Unpolled("prom", absl::Seconds(15), absl::Minutes(1));
  source.follows_pace = follows_pace;
  World world{.now = kTestStart};
  world.sources.push_back(std::make_shared<SourceSnapshot>(source.Updated(
      PollResult{.readings = {{"gpu_duty_cycle", reading}}}, kTestStart, absl::Minutes(15))));
  return AnswerRequest({"ml", "gpu_duty_cycle"}, world, {}).ok();
}

TEST(FreshnessTest, ASeriesStaysFreshForTwiceItsOwnPaceAndThenEnds) {
  EXPECT_TRUE(IsFreshAfter(absl::Seconds(135), absl::Minutes(1)));
  EXPECT_FALSE(IsFreshAfter(absl::Seconds(136), absl::Minutes(1)));
  EXPECT_FALSE(IsFreshAfter(absl::Seconds(61), absl::Seconds(10)));
  EXPECT_FALSE(IsFreshAfter(absl::Seconds(301), absl::Minutes(4)));
}

TEST(FreshnessTest, AMaxAgeThatTheConfigSetsIsExact) {
  EXPECT_FALSE(IsFreshAfter(absl::Seconds(61), absl::Minutes(1), /*follows_pace=*/false));
}

}  // namespace
}  // namespace usage_adapter
