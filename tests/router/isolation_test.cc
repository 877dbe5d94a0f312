#include <future>
#include <random>

#include "api/common/metrics_api.h"
#include "api/custom_metrics/custom_metrics.h"
#include "api/external_metrics/external_metrics.h"
#include "base/text.h"
#include "http/client/http_client.h"
#include "kube/client/kube_api.h"
#include "router/status_board.h"
#include "sources/common/user_series.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr int kSeriesLimit = 40;

// An adapter from its sources' rows to its replies' bytes, in a cluster where each namespace does
// what its own seed says. All use the same names, so that nothing is kept apart by luck.
class SharedCluster {
 public:
  explicit SharedCluster(const std::map<std::string, uint32_t>& seeds) {
    board_.SetClientele({{kExternalMetrics, kCustomMetrics}});
    for (const auto& [name, seed] : seeds) tenants_.push_back({name, std::mt19937(seed)});
  }

  void PassHalfAMinute() {
    clock_.Advance(absl::Seconds(30));
    DcgmRows gpus(10'000);
    std::vector<UserSeries> queries;
    for (const UserMetric& metric : metrics_) queries.emplace_back(metric, kSeriesLimit);
    for (Tenant& tenant : tenants_) {
      for (const char* app : {"web", "api"}) Deploy(tenant, app, gpus, queries);
      if (tenant.name == "ml" || !tenant.OneIn(4)) continue;
      for (int i = 0; i < kSeriesLimit; ++i) Export(tenant, fmt::format("flood-{}", i), queries);
    }
    PollResult poll = PollOfGpus(std::move(gpus).Finish());
    for (size_t i = 0; i < queries.size(); ++i)
      poll.readings.emplace(metrics_[i].name, std::move(queries[i]).Finish().value());
    source_.Set(source_.Get()->Updated(std::move(poll), clock_.Read(), absl::Minutes(15)));
    ClusterView view = state_.View(clock_.Now());
    view.started = kTestStart.instant;
    view.workloads_health = view.nodes_health = view.services_health = WatchHealth();
    cluster_.Set(std::move(view));
    board_.Refresh(router_, 100);
  }

  std::string ReplyTo(const std::string& target) {
    HttpRequest request{.method = "GET"};
    EXPECT_TRUE(IsOk(request.SetTarget(target)));
    std::promise<HttpResponse> promise;
    api_.Handle(request, [&](HttpResponse given) { promise.set_value(std::move(given)); });
    const HttpResponse response = promise.get_future().get();
    std::string text = std::to_string(response.status);
    for (const auto& [name, value] : response.headers) text += fmt::format("\n{}: {}", name, value);
    return text + "\n" + response.body;
  }

 private:
  struct Tenant {
    bool OneIn(uint32_t many) { return random() % many == 0; }
    template <typename T>
    T Pick(std::initializer_list<T> choices) {
      return std::data(choices)[random() % choices.size()];
    }

    std::string name;
    std::mt19937 random;
  };

  void Deploy(Tenant& tenant, const std::string& app, DcgmRows& gpus,
              std::vector<UserSeries>& queries) {
    const int64_t replicas = tenant.Pick({0, 2, 3, 3, 3});
    state_.SetScale(tenant.name, WorkloadRef::Deployment(app),
                    Scale{Selector::Parse("app=" + app).value(), replicas, replicas});
    const Hpa hpa{
        .name = app,
        .target = WorkloadRef::Deployment(app),
        .metrics = {{tenant.Pick({"gpu_duty_cycle", "gpu_duty_cycle", "custom_waiting",
                                  "custom_depth", "typo"}),
                     Selector::Parse(tenant.Pick({"", "deployment=web", "namespace=ml"})).value(),
                     tenant.Pick({TargetType::kAverageValue, TargetType::kValue}),
                     tenant.Pick({"50", "30", "500m"}),
                     tenant.Pick({MetricType::kExternal, MetricType::kPods})}}};
    state_.SetHpa({tenant.name, app}, tenant.OneIn(3) ? std::nullopt : std::optional(hpa));
    for (int i = 0; i < 3; ++i) {
      const Pod pod{.name = fmt::format("{}-{}", app, i),
                    .labels = {{"app", app}, {"tier", tenant.Pick({"gold", "tin"})}},
                    .node = fmt::format("node-{}", i),
                    .created = kTestStart.instant,
                    .first_ready = kTestStart.instant,
                    .ready = !tenant.OneIn(8)};
      state_.SetPod({tenant.name, pod.name}, i < replicas ? std::optional(pod) : std::nullopt);
      const Point duty{clock_.Wall(), tenant.Pick({0.0, 35.0, 60.0, 90.0, 100.0, 250.0})};
      const SeriesLabels labels = {{"UUID", fmt::format("GPU-{}-{}", tenant.name, pod.name)},
                                   {"namespace", tenant.name},
                                   {"pod", pod.name}};
      if (!tenant.OneIn(6)) EXPECT_TRUE(IsOk(gpus.Add(DcgmField::kGpuUtil, labels, {&duty, 1})));
      if (!tenant.OneIn(6)) Export(tenant, pod.name, queries);
    }
  }

  // A pod's page may have any labels, values and times. Prometheus adds only where it came from.
  void Export(Tenant& tenant, const std::string& pod, std::vector<UserSeries>& queries) {
    SeriesLabels labels = {{"namespace", tenant.name}, {"job", tenant.Pick({"a", "b"})}};
    if (!tenant.OneIn(6)) labels.emplace_back("pod", pod);
    if (tenant.OneIn(3)) {
      labels.emplace_back("exported_namespace", tenant.Pick({"ml", "lab", "zoo"}));
      labels.emplace_back("exported_pod", "web-0");
    }
    std::ranges::sort(labels);
    const Point point{clock_.Wall() + absl::Hours(tenant.Pick({0, 0, 0, 0, 1, -1})),
                      tenant.Pick({0.0, 4.0, 70.0, 700.0, -1.0, 1e300})};
    for (UserSeries& query : queries) query.Add(labels, {&point, 1});
  }

  AnswerOptions Options() const {
    AnswerOptions options;
    for (const UserMetric& metric : metrics_) options.catalogue.Add(metric);
    return options;
  }

  SourceSnapshot UnpolledSource() const {
    SourceSnapshot source = Unpolled("prom", absl::Seconds(30), absl::Minutes(1));
    source.follows_pace = true;
    for (const UserMetric& metric : metrics_) source.feeds.push_back({metric.name});
    return source;
  }

  const std::vector<UserMetric> metrics_ = {
      {.name = "custom_waiting", .source = "prom", .per_pod = true},
      {.name = "custom_depth", .source = "prom"}};
  std::vector<Tenant> tenants_;
  FakeClock clock_;
  ClusterState state_{kTestStart.instant, absl::Minutes(20)};
  Published<SourceSnapshot> source_{UnpolledSource()};
  Published<ClusterView> cluster_;
  StatusBoard board_{clock_, /*waits=*/false};
  const Router router_{clock_, Options(), {&source_}, &cluster_, nullptr, &board_};
  MetricsApi api_{router_, nullptr, std::array{ExternalMetricsGroup(), CustomMetricsGroup()},
                  OpenApiDocuments({}, "1")};
};

std::vector<std::string> RequestsOfMl() {
  const std::string external = "/apis/external.metrics.k8s.io/v1beta1/namespaces/ml/";
  const std::string custom = "/apis/custom.metrics.k8s.io/v1beta2/namespaces/ml/";
  std::vector<std::string> targets = {external + "hpa_status?"};
  for (const char* metric :
       {"gpu_duty_cycle", "gpu_memory_usage", "custom_waiting", "custom_depth"}) {
    for (const char* selector :
         {"", "deployment=web", "by=pod", "label.tier=lead", "pod=nope", "window=1m"})
      targets.push_back(external + metric + "?labelSelector=" + UrlEscape(selector));
    targets.push_back(custom + "pods/*/" + metric + "?labelSelector=app%3Dweb");
    targets.push_back(custom + "deployments.apps/api/" + metric + "?");
  }
  for (std::string target : std::vector(targets)) targets.push_back(target += "&explain=true");
  return targets;
}

TEST(IsolationTest, NothingThatOtherNamespacesDoChangesAByteOfAReply) {
  const std::vector<std::string> targets = RequestsOfMl();
  std::map<std::string, int> statuses;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    SharedCluster alone({{"ml", seed}});
    SharedCluster crowded({{"lab", 1000 + seed}, {"ml", seed}, {"zoo", 2000 + seed}});
    for (int step = 0; step < 6; ++step) {
      alone.PassHalfAMinute();
      crowded.PassHalfAMinute();
      for (const std::string& target : targets) {
        const std::string reply = alone.ReplyTo(target);
        ASSERT_EQ(crowded.ReplyTo(target), reply)
            << target << ", seed " << seed << ", step " << step;
        ++statuses[reply.substr(0, 3)];
      }
    }
  }
  for (const char* status : {"200", "400", "404", "503"})
    EXPECT_GT(statuses[status], 100) << status;
}

}  // namespace
}  // namespace usage_adapter
