#include "router/demand.h"

#include <future>

#include "model/catalogue.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class DemandTest : public testing::Test {
 protected:
  Instant Ask(std::string_view metric) { return demand.Note(*FindMetric(metric).value()); }

  FakeClock clock;
  int wakes = 0;
  Demand demand{clock,
                {{"gpu_duty_cycle", Demand::Start::kJustAsked},
                 {"gpu_memory_usage", Demand::Start::kResting},
                 {"custom_kept", Demand::Start::kAlways}},
                absl::Minutes(30),
                [this] { ++wakes; }};
};

TEST_F(DemandTest, AMetricIsWantedFromItsFirstRequestUntilItHasLongBeenIdle) {
  EXPECT_THAT(demand.Wanted(), ElementsAre("custom_kept", "gpu_duty_cycle"));
  for (int i = 0; i < 2; ++i) {
    clock.Advance(absl::Minutes(20));
    Ask("gpu_memory_usage");
  }
  EXPECT_THAT(demand.Wanted(), ElementsAre("custom_kept", "gpu_memory_usage"));
  EXPECT_EQ(wakes, 1);
}

TEST_F(DemandTest, OnlyTheRequestsThatComeAsItWakesMayWait) {
  const Instant until = Ask("gpu_memory_usage");
  EXPECT_GT(until, clock.Now());
  std::promise<void> done;
  ASSERT_TRUE(demand.Await([] { return false; }, until, [&] { done.set_value(); }));
  clock.Advance(absl::Seconds(3));
  EXPECT_EQ(done.get_future().wait_for(std::chrono::seconds(20)), std::future_status::ready);
  EXPECT_LT(Ask("gpu_memory_usage"), clock.Now());
  demand.EndWaits();
}

}  // namespace
}  // namespace usage_adapter
