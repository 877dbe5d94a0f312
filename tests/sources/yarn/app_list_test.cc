#include "sources/yarn/apps.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::vector<YarnApp>> ReadInPieces(std::string_view text, size_t piece) {
  AppListReader reader(AppsFields(), 6);
  for (size_t at = 0; at < text.size(); at += piece) reader.Read(text.substr(at, piece));
  return std::move(reader).Finish();
}

TEST(AppListTest, ReadsTheSameWhereverTheBytesAreSplit) {
  const std::string text = R"({"apps": {"app": [
      {"id": "a", "name": "}]\"{\\", "progress": NaN, "more": {"id": "no", "list": [1]}},
      {"id": "b", "preemptedResourceMB": 512}]}})";
  for (size_t piece = 1; piece <= text.size(); ++piece) {
    const std::vector<YarnApp> apps = ReadInPieces(text, piece).value();
    ASSERT_EQ(apps.size(), 2);
    EXPECT_EQ(apps[0].id, "a");
    EXPECT_EQ(apps[1].preempted.mb, 512);
  }
}

TEST(AppListTest, AFaultAnywhereFailsTheWholeListAndGivesItsLine) {
  const std::string first = "{\"apps\": {\"app\": [{\"id\":\n\"a\", \"preemptedResourceMB\": 1},\n";
  EXPECT_TRUE(Fails(ReadInPieces(first + R"({"id" "b"}]}})", 7), BadRequest, "JSON at line 3"));
  EXPECT_TRUE(Fails(ReadInPieces(first + R"({"id": "b"})", 7), BadRequest, "cut off at line 3"));
  EXPECT_TRUE(Fails(ReadInPieces(first + R"({"x": [[[]]]}]}})", 7), BadRequest, "deeper than 6"));
  EXPECT_TRUE(Fails(ReadInPieces(first + "7]}}", 7), Unavailable, "has no id"));
}

}  // namespace
}  // namespace usage_adapter
