#include "sources/prometheus/reply.h"

#include <cmath>

#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::vector<Series>> ResultsOf(const std::string& members) {
  std::vector<Series> results;
  RETURN_IF_ERROR(ReadQueryReply("{" + members + "}", SourceLimits().nesting, [&](Series series) {
    results.push_back(std::move(series));
    return absl::OkStatus();
  }));
  return results;
}

std::string Success(const std::string& results, const std::string& type = "matrix") {
  return fmt::format(R"("status": "success", "data": {{"resultType": "{}", "result": [{}]}})", type,
                     results);
}

TEST(PrometheusReplyTest, SamplesKeepTheirOwnTimes) {
  const std::vector<Series> results = ResultsOf(Success(R"(
      {"metric": {"__name__": "up", "pod": "a"}, "values": [[10.123, "1.5"], [25, "+Inf"]]})"))
                                          .value();
  ASSERT_EQ(results.size(), 1);
  EXPECT_THAT(results[0].labels, ElementsAre(Pair("pod", "a")));
  EXPECT_EQ(results[0].points[0], (Point{absl::FromUnixMillis(10'123), 1.5}));
  EXPECT_TRUE(std::isnan(results[0].points[1].value));
}

TEST(PrometheusReplyTest, PartOfTheDataIsAnError) {
  EXPECT_TRUE(Fails(ResultsOf(Success("") + R"(, "warnings": ["store eu is down"])"), Unavailable,
                    "may be incomplete"));
  EXPECT_TRUE(Fails(ResultsOf(Success("") + R"(, "isPartial": true)"), Unavailable, "incomplete"));
  EXPECT_TRUE(IsOk(ResultsOf(Success("") + R"(, "warnings": ["PromQL info: not a counter"])")));
}

TEST(PrometheusReplyTest, TheServersWordsGoOnlyToTheLog) {
  for (const std::string& members :
       {std::string(R"("status": "error", "error": "duplicate {namespace=secret}")"),
        Success("") + R"(, "warnings": ["dropped {namespace=secret}"])"}) {
    const absl::Status error = WithContext("source prom", ResultsOf(members).status());
    EXPECT_THAT(std::string(MessageOf(error)), AllOf(HasSubstr("log"), Not(HasSubstr("secret"))));
    EXPECT_THAT(MessageForLog(error), HasSubstr("namespace=secret"));
  }
}

TEST(PrometheusReplyTest, AScalarIsToldHowToBecomeASeries) {
  EXPECT_TRUE(Fails(ResultsOf(Success(R"(10, "3")", "scalar")), BadRequest, "vector()"));
}

TEST(ClusterGuardTest, SeveralClustersAreAnErrorUnlessOneIsChosen) {
  const std::map<std::string, std::string> any;
  ClusterGuard open(any);
  EXPECT_TRUE(open.Admits({{"cluster", "prod"}}).value());
  EXPECT_TRUE(Fails(open.Admits({{"cluster", "test"}}), BadRequest, "matchLabels"));

  EXPECT_TRUE(IsOk(open.Admits({{"location", "rack-1"}})));
  EXPECT_TRUE(IsOk(open.Admits({{"location", "rack-2"}})));
  EXPECT_TRUE(IsOk(open.Admits({{"location", "eu"}, {"project_id", "p"}})));
  EXPECT_FALSE(IsOk(open.Admits({{"location", "us"}, {"project_id", "p"}})));

  const std::map<std::string, std::string> prod = {{"cluster", "prod"}};
  ClusterGuard limited(prod);
  EXPECT_FALSE(limited.Admits({{"cluster", "test"}}).value());
  EXPECT_TRUE(limited.Admits({{"cluster", "prod"}}).value());
}

}  // namespace
}  // namespace usage_adapter
