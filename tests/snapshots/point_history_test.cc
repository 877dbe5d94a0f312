#include <algorithm>
#include <random>

#include "snapshots/series_table.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(PointHistoryTest, GivesBackExactlyWhatItWasGiven) {
  const std::vector<double> values = {0, 1, 100, 127, 128, 253, 254, 255, 256, 33.3, -1, 9e15};
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<HeldPoint> points(1 + random() % 20);
    Instant time = Instant::FromMillis(-1'000);
    for (HeldPoint& point : points) {
      time = time + absl::Milliseconds(1 + (random() >> random() % 32));
      point = {time, values[random() % values.size()]};
    }
    const PointHistory history(points);
    EXPECT_EQ(history.oldest_time(), points.front().time);
    std::ranges::reverse(points);
    EXPECT_EQ(history.After(Instant::InfinitePast()), points);
    EXPECT_EQ(history.After(points.back().time), std::vector(points.begin(), points.end() - 1));
  }
}

}  // namespace
}  // namespace usage_adapter
