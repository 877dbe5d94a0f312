#include "base/time.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<absl::Time> InBerlin(std::string_view text, DateOrder order = DateOrder::kUnknown) {
  return ParseLocalTime(text, FindTimeZone("Europe/Berlin").value(), order);
}

TEST(LocalTimeTest, EverySpellingOfOneMomentReadsAlike) {
  for (const char* text : {"2026-11-25T13:30:00Z", "2026-11-25 14:30", "2026-11-25t14:30:00.000",
                           "2026-11-25T08:30:00-05:00", "2026-11-25 13:30:00 UTC",
                           "25.11.2026 14:30", "11/25/2026 2:30 PM", "2026/11/25 14:30",
                           "1795613400", "1795613400,0", "1795613400000", "1795613400000000"}) {
    ASSERT_TRUE(IsOk(InBerlin(text))) << text;
    EXPECT_EQ(FormatRfc3339(*InBerlin(text)), "2026-11-25T13:30:00Z") << text;
  }
}

TEST(LocalTimeTest, WhatCouldMeanTwoMomentsIsRefused) {
  EXPECT_TRUE(Fails(InBerlin("03/04/2026"), BadRequest, "ambiguous"));
  EXPECT_EQ(FormatRfc3339(*InBerlin("03/04/2026 02:00", DateOrder::kDayFirst)),
            "2026-04-03T00:00:00Z");
  EXPECT_EQ(FormatRfc3339(*InBerlin("03/04/2026 01:00", DateOrder::kMonthFirst)),
            "2026-03-04T00:00:00Z");
  EXPECT_TRUE(Fails(InBerlin("2026-10-25 02:30"), BadRequest, "came twice"));
  EXPECT_TRUE(Fails(InBerlin("2026-03-29 02:30"), BadRequest, "never came"));
  EXPECT_TRUE(Fails(InBerlin("1.79E+09"), BadRequest, "lost its last digits"));
  EXPECT_TRUE(Fails(InBerlin("2026-02-30"), BadRequest, "not a date"));
  for (const char* text : {"", "46000.5", "20261125", "yesterday", "2026-11-25 25:00", "-1"}) {
    EXPECT_TRUE(Fails(InBerlin(text), BadRequest, "not a time")) << text;
  }
}

TEST(LocalTimeTest, DurationsTakeDaysAndWeeks) {
  EXPECT_EQ(ParseDuration("1w2d12h"), absl::Hours(9 * 24 + 12));
  EXPECT_EQ(ParseDuration("0.5d"), absl::Hours(12));
  for (const char* text : {"", "d", "-1d", "1d-1h", "nand", "999999d"}) {
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
  }
  EXPECT_EQ(DescribeDuration(absl::Hours(7 * 24)), "7d");
}

}  // namespace
}  // namespace usage_adapter
