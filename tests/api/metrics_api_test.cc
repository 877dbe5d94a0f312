#include "api/common/metrics_api.h"

#include <future>
#include <random>

#include "api/custom_metrics/custom_metrics.h"
#include "api/external_metrics/external_metrics.h"
#include "base/json.h"
#include "kube/client/kube_api.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr const char* kBase = "/apis/external.metrics.k8s.io/v1beta1";

class MetricsApiTest : public testing::Test {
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

  HttpResponse Call(const std::string& target, const std::string& method = "GET") {
    HttpRequest request{.method = method};
    EXPECT_TRUE(IsOk(request.SetTarget(target)));
    std::promise<HttpResponse> response;
    api.Handle(request, [&](HttpResponse given) {
      answered_on = std::this_thread::get_id();
      response.set_value(std::move(given));
    });
    return response.get_future().get();
  }

  JsonDocument Body(const std::string& target) {
    return JsonDocument::Parse(Call(target).body).value();
  }

  std::thread::id answered_on;
  const std::string custom = "/apis/custom.metrics.k8s.io/v1beta2/";
  const std::string metrics = std::string(kBase) + "/namespaces/ml/";
  const FakeClock clock;
  Published<SourceSnapshot> source;
  const Router router{clock, {}, {&source}, nullptr};
  MetricsApi api{router, nullptr, std::array{ExternalMetricsGroup(), CustomMetricsGroup()},
                 OpenApiDocuments({}, "1.2.3")};
};

TEST_F(MetricsApiTest, AnAnswerIsAValueListWithTheSamplesOwnTime) {
  Report({33, 34});
  EXPECT_EQ(
      Call(metrics + "GPU_duty_cycle/?labelSelector=window%3D1m&limit=500").body,
      R"({"apiVersion":"external.metrics.k8s.io/v1beta1","items":[{)"
      R"("apiVersion":"external.metrics.k8s.io/v1beta1","kind":"GpuDutyCycle","metricLabels":{"namespace":"ml"},)"
      R"("metricName":"GPU_duty_cycle","timestamp":"2027-01-15T07:57:30Z","value":"34","window":60}],)"
      R"("kind":"ExternalMetricValueList","metadata":{}})"
      "\n");
}

TEST_F(MetricsApiTest, ValuesAreAlwaysWrittenAsPlainDigits) {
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

TEST_F(MetricsApiTest, EveryRefusalIsAStatusThatNamesTheFix) {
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
      {custom + "namespaces/ml/pods/gpu_duty_cycle", 404, "NotFound", "RESOURCE/NAME/METRIC"},
      {custom + "pods/*/gpu_duty_cycle", 404, "NotFound", "are in a namespace"},
      {custom + "namespaces/ML/pods/*/gpu_duty_cycle", 400, "BadRequest", "lower-case"},
      {custom + "namespaces/ml/ingresses.networking.k8s.io/a/gpu_duty_cycle", 404, "NotFound",
       "deployments.apps"},
      {custom + "namespaces/ml/services/*/gpu_duty_cycle", 400, "BadRequest",
       "name one of the services"},
      {custom + "namespaces/ml/pods/a/gpu_duty_cycle?labelSelector=a", 400, "BadRequest",
       "only with *"},
      {custom + "namespaces/ml/pods/*/gpu_duty_cycle?labelSelector=a%3D%3D%3D", 400, "BadRequest",
       "labelSelector: the selector cannot be read"},
      {custom + "namespaces/ml/pods/*/gpu_duty_cycle?metricLabelSelector=a%3Db", 400, "BadRequest",
       "Its keys are"},
      {custom + "namespaces/ml/pods/*/DCGM_FI_DEV_GPU_UTL", 404, "NotFound",
       "nearest is DCGM_FI_DEV_GPU_UTIL"},
      {custom + "namespaces/ml/hpa_status", 400, "BadRequest", "needs a cluster"},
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

TEST_F(MetricsApiTest, ARefusalsReasonReachesWhoeverReadsItsStatus) {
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

TEST_F(MetricsApiTest, EachVersionOfTheCustomGroupHasItsOwnFields) {
  Report({33});
  const std::string rest =
      "/namespaces/ml/pods/%2A/DCGM_FI_DEV_GPU_UTIL?metricLabelSelector=window%3D1m";
  const auto list = [](std::string_view version, std::string_view metric) {
    return fmt::format(
        R"({{"apiVersion":"custom.metrics.k8s.io/{}","items":[{{"describedObject":)"
        R"({{"apiVersion":"v1","kind":"Pod","namespace":"ml","name":"web-0"}},{},)"
        R"("timestamp":"2027-01-15T07:57:30Z","value":"33"}}],"kind":"MetricValueList","metadata":{{}}}})"
        "\n",
        version, metric);
  };
  const std::string selector =
      R"("selector":{"matchExpressions":[{"key":"window","operator":"In","values":["1m"]}]})";
  EXPECT_EQ(Call("/apis/custom.metrics.k8s.io/v1beta2" + rest).body,
            list("v1beta2", R"("metric":{"name":"DCGM_FI_DEV_GPU_UTIL",)" + selector +
                                R"(},"windowSeconds":60)"));
  EXPECT_EQ(
      Call("/apis/custom.metrics.k8s.io/v1beta1" + rest).body,
      list("v1beta1", R"("metricName":"DCGM_FI_DEV_GPU_UTIL",)" + selector + R"(,"window":60)"));
  EXPECT_THAT(Call(custom + "namespaces/ml/metrics/gpu_duty_cycle").body,
              HasSubstr(R"({"apiVersion":"v1","kind":"Namespace","name":"ml"})"));
}

TEST_F(MetricsApiTest, TheCustomGroupIsDiscoveredInBothVersions) {
  const JsonDocument group = Body("/apis/custom.metrics.k8s.io");
  EXPECT_EQ(group["preferredVersion"]["version"].String(), "v1beta2");
  ASSERT_EQ(group["versions"].Items().size(), 2);
  for (const Json version : group["versions"].Items()) {
    EXPECT_THAT(Call("/apis/" + version["groupVersion"].String()).body,
                AllOf(HasSubstr(R"("pods/DCGM_FI_DEV_GPU_UTIL")"),
                      HasSubstr(R"("services/gpu_duty_cycle")"),
                      HasSubstr(R"("nodes/node_gpu_duty_cycle")"), Not(HasSubstr("queue_usage"))));
  }
}

TEST_F(MetricsApiTest, OnlyWhatAnHpaCouldAskIsAnsweredOnTheServingThread) {
  Report({33});
  for (const std::string& target :
       {metrics + "gpu_duty_cycle?explain=true", kBase + std::string("/gpu_duty_cycle")}) {
    EXPECT_EQ(Call(target).status, 200);
    EXPECT_NE(answered_on, std::this_thread::get_id()) << target;
  }
  Call(metrics + "gpu_duty_cycle");
  EXPECT_EQ(answered_on, std::this_thread::get_id());
}

TEST_F(MetricsApiTest, DiscoveryNeedsNoDataAndGivesEachMetricItsOwnKind) {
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
