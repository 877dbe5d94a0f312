#include "model/timeline.h"

#include "support/matchers.h"
#include "support/random_timeline.h"

namespace usage_adapter {
namespace {

TEST(TimelineTest, AnOverlayShowsTheTopAndOtherwiseWhatIsBeneath) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const Timeline top = RandomTimeline(random);
    const Timeline beneath = RandomTimeline(random);
    const Timeline both = Overlay(top, beneath, Unit::kCount);
    const auto value_at = [](const Timeline& timeline, Millis time, double otherwise) {
      const Span* span = SpanAt(timeline, time);
      return span == nullptr ? otherwise : span->value;
    };
    for (Millis time = 0; time < kHourMs; time += 7000) {
      ASSERT_EQ(value_at(both, time, -1), value_at(top, time, value_at(beneath, time, -1)))
          << "seed " << seed;
    }
    ASSERT_EQ(Overlay(both, beneath, Unit::kCount), both) << "seed " << seed;
  }
}

TEST(TimelineTest, RollingUpKeepsCoverageMeanPeakAndTimeAbove100) {
  const auto figures = [](const Timeline& timeline) {
    std::vector<double> sums(4);
    for (const Span& span : timeline) {
      const auto length = static_cast<double>(span.length());
      sums = {sums[0] + length, sums[1] + span.value * length, std::max(sums[2], span.peak),
              sums[3] + static_cast<double>(span.over_100)};
    }
    return sums;
  };
  for (uint32_t seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const Timeline raw = RandomTimeline(random);
    ASSERT_THAT(figures(RollUp(raw, Unit::kPercentOfShare)),
                testing::Pointwise(testing::DoubleNear(1e-4), figures(raw)))
        << "seed " << seed;
  }
}

TEST(TimelineTest, ARiseIsCountedOnceHoweverItIsCut) {
  const Timeline rises = {Span::Sample(0, 100, 3), Span::Sample(100, 200, 4)};
  EXPECT_THAT(RollUp(rises, Unit::kTotal), ElementsAre(Span::Sample(0, 200, 7)));
  EXPECT_THAT(Overlay({Span::Sample(40, 60, 1)}, rises, Unit::kTotal),
              ElementsAre(Span::Sample(0, 40, 3), Span::Sample(40, 60, 1), Span::Sample(60, 100, 0),
                          rises[1]));
}

TEST(TimelineTest, FillingAnOutageMovesItsRisesAndAddsNone) {
  EXPECT_THAT(FillGaps({Span::Sample(0, 10, 1), Span::Sample(30, 40, 35)},
                       {Span::Sample(5, 15, 9), Span::Sample(15, 30, 30)}, Unit::kTotal),
              ElementsAre(Span::Sample(0, 10, 1), Span::Sample(10, 15, 0), Span::Sample(15, 30, 30),
                          Span::Sample(30, 40, 5)));
}

TEST(SpacingTest, ALoneLongSpacingIsAGapButSparserSamplingIsNot) {
  Timeline samples;
  for (const int minute : {0, 1, 2, 3, 60, 61, 62, 63, 73, 83, 93, 103}) {
    samples.push_back({.from = minute * kMinuteMs});
  }
  InferEnds(samples, std::nullopt);
  std::vector<Millis> minutes;
  for (const Span& span : samples) minutes.push_back(span.length() / kMinuteMs);
  EXPECT_THAT(minutes, ElementsAre(1, 1, 1, 1, 1, 1, 1, 10, 10, 10, 10, 10));
}

}  // namespace
}  // namespace usage_adapter
