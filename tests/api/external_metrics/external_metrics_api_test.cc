#include "api/external_metrics/external_metrics_api.h"

#include <random>

#include "api/external_metrics/replies.h"
#include "base/json.h"
#include "kube/client/kube_api.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr const char* kBase = "/apis/external.metrics.k8s.io/v1beta1";

class ExternalMetricsApiTest : public testing::Test {
 protected:
  void Report(const std::vector<double>& duties) {
    SeriesReading reading;
    for (const double duty : duties) {
      reading.series.push_back({.namespace_name = "ml",
                                .pod = fmt::format("web-{}", reading.series.size()),
                                .points = {{clock.Wall() - absl::Seconds(150), duty}}});
    }
    source.Set(
        Unpolled("gke", absl::Minutes(1), absl::Minutes(5))
            .Updated(PollResult{.readings = {{"gpu_duty_cycle", reading}}}, clock.Read(), {}));
  }

  HttpResponse Call(const std::string& target, const std::string& method = "GET") const {
    HttpRequest request{.method = method};
    EXPECT_TRUE(IsOk(request.SetTarget(target)));
    HttpResponse response{.status = 0};
    api.Handle(request, [&](HttpResponse given) { response = std::move(given); });
    return response;
  }

  JsonDocument Body(const std::string& target) const {
    return JsonDocument::Parse(Call(target).body).value();
  }

  const std::string metrics = std::string(kBase) + "/namespaces/ml/";
  const FakeClock clock;
  Published<SourceSnapshot> source;
  const Router router{clock, {}, {&source}, nullptr};
  const ExternalMetricsApi api{router, nullptr, "1.2.3"};
};

TEST_F(ExternalMetricsApiTest, AnAnswerIsAValueListWithTheSamplesOwnTime) {
  Report({33, 34});
  EXPECT_EQ(
      Call(metrics + "GPU_duty_cycle/?labelSelector=window%3D1m&limit=500").body,
      R"({"apiVersion":"external.metrics.k8s.io/v1beta1","items":[{)"
      R"("apiVersion":"external.metrics.k8s.io/v1beta1","kind":"GpuDutyCycle","metricLabels":{"namespace":"ml"},)"
      R"("metricName":"GPU_duty_cycle","timestamp":"2027-01-15T07:57:30Z","value":"34","window":60}],)"
      R"("kind":"ExternalMetricValueList","metadata":{}})"
      "\n");
}

TEST_F(ExternalMetricsApiTest, ValuesAreAlwaysWrittenAsPlainDigits) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> duty(-20, 120);
    Report({50, duty(random), duty(random), duty(random)});
    for (const char* selector : {"", "by%3Dpod"}) {
      const JsonDocument list = Body(metrics + "gpu_duty_cycle?labelSelector=" + selector);
      ASSERT_THAT(list["items"].Items(), Not(IsEmpty()));
      for (const Json item : list["items"].Items()) {
        ASSERT_THAT(item["value"].String(), testing::MatchesRegex("100|[1-9]?[0-9]"))
            << "seed " << seed;
      }
    }
  }
}

TEST_F(ExternalMetricsApiTest, EveryRefusalIsAStatusThatNamesTheFix) {
  Report({33});
  const std::vector<std::tuple<std::string, int, std::string, std::string>> cases = {
      {metrics + "gpu_duty_cycle?labelSelector=a%3Db", 400, "BadRequest", "Its keys are"},
      {metrics + "gpu_duty_cycle?labelSelector=%ff%00%22", 400, "BadRequest", "expected a key"},
      {metrics + "gpu_duty_cycle?labelSelector=pod&labelSelector=gpu", 400, "BadRequest", "once"},
      {metrics + "gpu_duty_cycle?fieldSelector=a%3Db", 400, "BadRequest", "use labelSelector"},
      {std::string(kBase) + "/namespaces/My%20Team/gpu_duty_cycle", 400, "BadRequest",
       "lower-case"},
      {metrics + "gpu_duty_cycle?labelSelector=namespace%3Dx", 403, "Forbidden",
       "crossNamespaceReaders"},
      {metrics + "gpu_dutycycle", 404, "NotFound", "gpu_duty_cycle"},
      {metrics + "kubernetes.io/container/accelerator/duty_cycle", 404, "NotFound",
       "with | for any /"},
      {"/", 404, "NotFound", "namespaces/NAMESPACE/METRIC"},
      {metrics + "gpu_duty_cycle?watch=true", 405, "MethodNotAllowed", "poll"},
      {metrics + "gpu_duty_cycle?labelSelector=window%3D5m", 503, "ServiceUnavailable", "shorten"},
  };
  for (const auto& [target, code, reason, message] : cases) {
    const JsonDocument status = Body(target);
    EXPECT_EQ(Call(target).status, code) << target;
    EXPECT_EQ(status["kind"].String(), "Status");
    EXPECT_EQ(status["code"].Integer(), code);
    EXPECT_EQ(status["reason"].String(), reason);
    EXPECT_THAT(status["message"].String(), HasSubstr(message));
  }
  EXPECT_EQ(Call(metrics + "gpu_duty_cycle", "DELETE").status, 405);
}

TEST_F(ExternalMetricsApiTest, ARefusalsReasonReachesWhoeverReadsItsStatus) {
  const std::vector<std::pair<std::string, Reason>> cases = {
      {"gpu_dutycycle", Reason::kUnknownMetric},
      {"example.com%7Cdepth", Reason::kNotPassedThrough},
      {"gpu_duty_cycle?labelSelector=namespace%3Dx", Reason::kOtherNamespace},
      {"queue_usage", Reason::kNoSource},
      {"queue_usage?explain=true", Reason::kNoSource},
      {"gpu_duty_cycle?labelSelector=a%3Db", Reason::kOther}};
  for (const auto& [target, reason] : cases) {
    const JsonDocument status = Body(metrics + target);
    const absl::Status read = WithContext("asking", KubeError(503, status.root()));
    EXPECT_EQ(ReasonOf(read), reason) << target;
  }
  EXPECT_EQ(Body(metrics + "queue_usage")["details"]["causes"].Items().at(0)["reason"].String(),
            "NoSource");
}

TEST(DiscoveryTest, DescribesTheGroupThatItIsGiven) {
  auto documents = DiscoveryDocuments({"example.io", "v7"}, std::array{*FindMetric("queue_usage")});
  EXPECT_THAT(documents["apis"], HasSubstr(R"("groupVersion":"example.io/v7")"));
  EXPECT_THAT(documents["apis/example.io"], HasSubstr(R"("name":"example.io")"));
  EXPECT_THAT(documents["apis/example.io/v7"], HasSubstr(R"("name":"queue_usage")"));
}

TEST_F(ExternalMetricsApiTest, DiscoveryNeedsNoDataAndGivesEachMetricItsOwnKind) {
  const JsonDocument list = Body(kBase);
  std::map<std::string, std::string> names_by_kind;
  for (const Json resource : list["resources"].Items()) {
    names_by_kind[resource["kind"].String()] = resource["name"].String();
    EXPECT_THAT(resource["verbs"].Strings(), ElementsAre("get"));
  }
  EXPECT_EQ(names_by_kind.size(), list["resources"].Items().size());
  EXPECT_EQ(names_by_kind["NodeGpuDutyCycle"], "node_gpu_duty_cycle");
  EXPECT_EQ(names_by_kind["QueueRunning60"], "queue_running_60");
  EXPECT_EQ(Body("/apis")["groups"].Items().at(0)["name"].String(), "external.metrics.k8s.io");
  EXPECT_EQ(Body("/openapi/v2")["swagger"].String(), "2.0");
  const std::string v3 =
      Body("/openapi/v3")["paths"].Members().at(0).second["serverRelativeURL"].String();
  EXPECT_EQ(Body(v3)["info"]["version"].String(), "1.2.3");
}

TEST(RepliesTest, ASourcesTextStaysInsideItsWarningHeader) {
  EXPECT_THAT(AnswerResponse("m", {.warnings = {"a \"b\"\r\nSet-Cookie: \\c"}}).headers,
              ElementsAre(Pair("Warning", R"(299 - "a \"b\"  Set-Cookie: \\c")")));
}

}  // namespace
}  // namespace usage_adapter
