#include "base/time.h"

#include "os/clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(InstantTest, ArithmeticSaturatesAtTheInfinities) {
  EXPECT_EQ(Instant::InfiniteFuture() - absl::Hours(1), Instant::InfiniteFuture());
  EXPECT_EQ(Instant::InfinitePast() + absl::Hours(1), Instant::InfinitePast());
  EXPECT_EQ(Instant() + absl::Hours(24 * 365 * 1000), Instant::InfiniteFuture());
  EXPECT_EQ(Instant() - Instant::InfinitePast(), absl::InfiniteDuration());
  EXPECT_EQ((Instant() - absl::Microseconds(1)).Millis(), -1);
}

TEST(MomentTest, TheSystemConvertsATimeAlikeWheneverItIsRead) {
  const SystemClock clock;
  const absl::Time stamp = absl::FromUnixMillis(1'800'000'000'123);
  const Instant first = clock.Read().InstantOf(stamp);
  for (int read = 0; read < 1000; ++read) {
    ASSERT_EQ(clock.Read().InstantOf(stamp), first);
    ASSERT_EQ(clock.Read().WallOf(Instant::FromMillis(first.Millis())), stamp);
  }
  EXPECT_LT(absl::AbsDuration(clock.Wall() - absl::Now()), absl::Seconds(5));
}

}  // namespace

}  // namespace usage_adapter
