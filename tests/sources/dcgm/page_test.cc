#include "sources/dcgm/dcgm_source.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr absl::Time kScrapedAt = absl::FromUnixSeconds(1'800'000'000);

absl::StatusOr<std::vector<Series>> Scrape(std::string_view text, size_t chunk = 1000,
                                           bool open_metrics = false) {
  PageReader reader(SortDcgmRow, 100);
  for (size_t at = 0; at < text.size(); at += chunk) {
    RETURN_IF_ERROR(reader.Read(text.substr(at, chunk)));
  }
  DcgmRows rows(100);
  ASSIGN_OR_RETURN(const Page page, std::move(reader).Finish(open_metrics, kScrapedAt));
  RETURN_IF_ERROR(AddDcgmPage(page, {}, rows));
  return std::move(rows).Finish()[Measure::kNodeDutyCycle].series;
}

TEST(DcgmPageTest, ReadsTheSameWhereverTheBytesAreSplit) {
  const std::string text =
      "# HELP DCGM_FI_DEV_GPU_UTIL \"Busy\" {time}\r\n"
      "DCGM_FI_DEV_GPU_UTIL{UUID=\"GPU-1\", modelName=\"a \\\"b\\\" \\\\ },\",} 3.4e1\r\n";
  for (size_t chunk = 1; chunk <= text.size(); ++chunk) {
    const std::vector<Series> series = Scrape(text, chunk).value();
    ASSERT_EQ(series.size(), 1);
    EXPECT_EQ(series[0].model, R"(a "b" \ },)");
    EXPECT_THAT(series[0].points, ElementsAre(Point{kScrapedAt, 34}));
  }
}

TEST(DcgmPageTest, TimestampsAreMillisecondsExceptInOpenMetrics) {
  const Point expected{kScrapedAt - absl::Seconds(10), 5};
  EXPECT_EQ(Scrape("DCGM_FI_DEV_GPU_UTIL 5 1799999990000\n").value()[0].points[0], expected);
  EXPECT_EQ(Scrape("DCGM_FI_DEV_GPU_UTIL 5 1799999990\n# EOF\n").value()[0].points[0], expected);
}

TEST(DcgmPageTest, ACutOffScrapeIsAnErrorNotASmallerNumber) {
  EXPECT_TRUE(Fails(Scrape("DCGM_FI_DEV_GPU_UTIL 3"), Unavailable, "cut off at line 1"));
  EXPECT_TRUE(
      Fails(Scrape("DCGM_FI_DEV_GPU_UTIL 34\n", 9, /*open_metrics=*/true), Unavailable, "cut off"));
}

TEST(DcgmPageTest, WhatIsNotAScrapeIsNamed) {
  EXPECT_TRUE(Fails(Scrape("\n<html>\n"), BadRequest, "line 2 is not in"));
  EXPECT_TRUE(Fails(Scrape("go_goroutines 8\n"), Unavailable, "is this dcgm-exporter?"));
  EXPECT_TRUE(Fails(Scrape(std::string(70'000, 'x')), BadRequest, "line 1 is longer"));
}

}  // namespace
}  // namespace usage_adapter
