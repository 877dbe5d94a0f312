#include "telemetry/log.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(HealthLogTest, AFailureThatKeepsChangingOrFlapsDoesNotFlood) {
  HealthLog changing("changing");
  HealthLog flapping("flapping");
  int changing_lines = 0;
  int flapping_lines = 0;
  for (int second = 0; second < 120; ++second) {
    const Instant now = Instant() + absl::Seconds(second);
    changing_lines += changing.Record(Unavailable("try {}", second), now) ? 1 : 0;
    flapping_lines +=
        flapping.Record(second % 2 == 0 ? Unavailable("down") : absl::OkStatus(), now) ? 1 : 0;
  }
  EXPECT_EQ(changing_lines, 2);
  EXPECT_EQ(flapping_lines, 20);
  EXPECT_TRUE(changing.Record(absl::OkStatus()));
}

}  // namespace
}  // namespace usage_adapter
