#include "sources/common/text_format.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<Page> PageOfText(std::string_view text) {
  PageReader reader(
      [](std::string_view name) {
        return name == "jobs:waiting" ? std::optional(3) : std::nullopt;
      },
      2);
  RETURN_IF_ERROR(reader.Read(text));
  return std::move(reader).Finish(/*open_metrics=*/false, absl::UnixEpoch());
}

TEST(PageReaderTest, ItKeepsTheRowsThatItsSorterNames) {
  const Page page =
      PageOfText("jobs_bucket{le=\"1\"} 9\njobs:waiting{queue=\"a\"} 4 # {id=\"x\"} 1\n").value();
  ASSERT_EQ(page.rows.size(), 1);
  EXPECT_EQ(std::tuple(page.rows[0].kind, page.rows[0].point.value), std::tuple(3, 4));
  EXPECT_THAT(page.rows[0].labels, ElementsAre(Pair("queue", "a")));
  EXPECT_FALSE(PageOfText("jobs 1\n").value().is_known);
}

TEST(PageReaderTest, SeriesLimitJustBelowAndAbove) {
  const std::string two = "jobs:waiting{q=\"a\"} 1\njobs:waiting{q=\"b\"} 1\n";
  EXPECT_TRUE(IsOk(PageOfText(two)));
  EXPECT_TRUE(Fails(PageOfText(two + "jobs:waiting 1\n"), BadRequest, "limits.series"));
}

}  // namespace
}  // namespace usage_adapter
