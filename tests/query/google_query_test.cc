#include "query/plan.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<GoogleQuery> QueryFor(std::string_view selector,
                                     std::string_view metric = "a.com|b") {
  return GoogleQuery::From(metric, Selector::Parse(selector).value());
}

TEST(GoogleFilterTest, TwoSpellingsOfARequestAreOneQuery) {
  EXPECT_EQ(QueryFor("metric.labels.x in (b,a),resource.type==r,reducer=REDUCE_NONE").value(),
            QueryFor("resource.type=r,metric.labels.x in (a,b)").value());
}

TEST(GoogleFilterTest, SelectorTextCannotChangeTheFiltersStructure) {
  const Selector selector(
      {Requirement{.key = "metric.labels.a = 1 OR b", .values = {R"(x" OR "y\)"}}});
  EXPECT_EQ(GoogleQuery::From("a.com|b", selector).value().Filter("a.com/B"),
            R"(metric.type = "a.com/B" AND metric.labels."a = 1 OR b" = "x\" OR \"y\\")");
}

TEST(GoogleFilterTest, ANameCannotLeaveItsPrefix) {
  for (const char* metric : {"a.com|..|b.com|c", "a.com|b\" OR x", "a.com|b?x"}) {
    EXPECT_TRUE(Fails(QueryFor("", metric), BadRequest, "cannot be the name")) << metric;
  }
}

TEST(GoogleFilterTest, TheProjectIsChosenOnce) {
  EXPECT_EQ(QueryFor("resource.labels.project_id=other").value().project, "other");
  EXPECT_TRUE(Fails(QueryFor("resource.labels.project_id in (a,b)"), BadRequest, "write it once"));
}

}  // namespace
}  // namespace usage_adapter
