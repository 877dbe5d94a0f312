#include "sources/prometheus/reply.h"

#include <cmath>

#include "support/matchers.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::vector<Series>> ResultsOf(const std::string& members) {
  std::vector<Series> results;
  RETURN_IF_ERROR(ReadQueryReply("{" + members + "}", {.series = 2}, [&](Series series) {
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
                    "store eu is down"));
  EXPECT_TRUE(Fails(ResultsOf(Success("") + R"(, "isPartial": true)"), Unavailable, "incomplete"));
  EXPECT_TRUE(IsOk(ResultsOf(Success("") + R"(, "warnings": ["PromQL info: not a counter"])")));
}

TEST(PrometheusReplyTest, ErrorsSayWhatToMend) {
  EXPECT_TRUE(Fails(ResultsOf(R"("status": "error", "error": "1:5: parse error")"), BadRequest,
                    "1:5: parse error"));
  EXPECT_TRUE(Fails(ResultsOf(Success(R"(10, "3")", "scalar")), BadRequest, "vector()"));
  EXPECT_TRUE(Fails(ResultsOf(Success(R"({"values": []}, {"values": []}, {"values": []})")),
                    BadRequest, "limits.series"));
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
