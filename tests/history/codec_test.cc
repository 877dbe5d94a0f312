#include "history/span_store.h"
#include "support/matchers.h"
#include "support/random_timeline.h"

namespace usage_adapter {
namespace {

TEST(CodecTest, SpansComeBackAsTheyWere) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    Timeline written = RandomTimeline(random);
    written.push_back({kDayMs, kDayMs + 15 * kMinuteMs, 80.125, 140, 4 * kMinuteMs});
    Timeline read;
    ASSERT_TRUE(IsOk(DecodeSpans(EncodeSpans(written), read)));
    ASSERT_EQ(read, written) << "seed " << seed;
  }
}

TEST(CodecTest, AFigureThatStandsStillTakesAFewBytesADay) {
  Timeline still;
  for (Millis time = 0; time < kDayMs; time += 15'000) {
    still.push_back(Span::Sample(time, time + 15'000, 7));
  }
  EXPECT_LT(EncodeSpans(still).size(), 20);
}

TEST(CodecTest, AnyChangedOrMissingByteIsNoticed) {
  std::mt19937 random(1);
  const std::string bytes = EncodeSpans(RandomTimeline(random));
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 4;
    Timeline ignored;
    EXPECT_TRUE(absl::IsDataLoss(DecodeSpans(changed, ignored))) << i;
    EXPECT_TRUE(absl::IsDataLoss(DecodeSpans(bytes.substr(0, i), ignored))) << i;
  }
}

}  // namespace
}  // namespace usage_adapter
