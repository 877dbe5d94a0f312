#include "sources/common/user_series.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

class UserSeriesTest : public testing::Test {
 protected:
  absl::StatusOr<SeriesReading> Read(std::vector<SeriesLabels> all,
                                     int64_t max_series = 100) const {
    UserSeries series(metric, max_series);
    const Point point{absl::UnixEpoch(), 1};
    for (SeriesLabels& labels : all) series.Add(std::move(labels), {&point, 1});
    return std::move(series).Finish();
  }

  // As "NAMESPACE/POD".
  std::string PlaceOf(const SeriesLabels& labels) const {
    const Series series = Read({labels}).value().series.at(0);
    return series.namespace_name.str() + "/" + series.pod.str();
  }

  static SeriesLabels Of(const std::string& namespace_name, const std::string& pod) {
    return {{"namespace", namespace_name}, {"pod", pod}};
  }

  UserMetric metric{.name = "custom_depth", .query = "depth", .per_pod = true};
};

TEST_F(UserSeriesTest, OnlyATrustedExporterSpeaksForAnotherNamespace) {
  const SeriesLabels claim = {{"exported_namespace", "bank"},
                              {"exported_pod", "vault"},
                              {"namespace", "lab"},
                              {"pod", "toy"}};
  EXPECT_EQ(PlaceOf(claim), "lab/toy");
  EXPECT_EQ(PlaceOf({claim[0], claim[1]}), "bank/vault");
  metric.trusted_namespaces = {"lab"};
  EXPECT_EQ(PlaceOf(claim), "bank/vault");
}

TEST_F(UserSeriesTest, TheNamespaceThatFillsTheLimitIsTheOneThatFails) {
  const SeriesReading reading =
      Read({Of("loud", "a"), Of("loud", "b"), Of("loud", "c"), Of("quiet", "a"), Of("loud", "d")},
           3)
          .value();
  EXPECT_THAT(reading.series, ElementsAre(testing::Field(&Series::namespace_name, "quiet")));
  ASSERT_EQ(reading.failures.size(), 1);
  EXPECT_TRUE(Fails(reading.failures.at("loud"), BadRequest, "limits.series"));
}

TEST_F(UserSeriesTest, MissingPodLabelsFailOnlyTheirOwnNamespace) {
  const SeriesReading reading = Read({{{"namespace", "lab"}}, Of("bank", "a")}).value();
  EXPECT_EQ(reading.series.size(), 1);
  EXPECT_TRUE(Fails(reading.failures.at("lab"), BadRequest, "a pod label"));
  EXPECT_TRUE(Fails(Read({{{"pod", "a"}}}), BadRequest, "a pod label"));
}

TEST_F(UserSeriesTest, DcgmSpeaksForOthersOnlyInAQueryThatReadsNothingElse) {
  const auto place_under = [&](const char* query) {
    metric.query = query;
    return PlaceOf({{"exported_namespace", "bank"},
                    {"exported_pod", "vault"},
                    {"namespace", "lab"},
                    {"pod", "toy"}});
  };
  for (const char* query :
       {"DCGM_FI_DEV_POWER_USAGE",
        R"(max by (pod, x) (avg_over_time(DCGM_FI_A{job="a}\"b"}[1m] offset 5s)) # depth)",
        "DCGM_FI_A / on (UUID) group_left DCGM_FI_B or vector(0)",
        R"(metric.type = "a/DCGM_FI_A/gauge" AND resource.type = "b")"})
    EXPECT_EQ(place_under(query), "bank/vault") << query;
  for (const char* query : {"depth # not DCGM_FI_A", "depth and on () count(DCGM_FI_A)",
                            "DCGM_FI_A or depth", "{job='a'}"})
    EXPECT_EQ(place_under(query), "lab/toy") << query;
}

}  // namespace
}  // namespace usage_adapter
