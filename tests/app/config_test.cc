#include "app/config.h"

#include "support/fake_clock.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

class ConfigTest : public testing::Test {
 protected:
  absl::StatusOr<Config> Load(const std::string& text) const {
    return Config::Load(folder.Write("config.yaml", text), clock);
  }

  const TempFolder folder;
  const FakeClock clock;
};

TEST_F(ConfigTest, TheDefaultsAreTheDocumentedOnes) {
  const Config config = Load("sources: [{name: gke, type: cloud-monitoring}]").value();
  EXPECT_EQ(config.sources.at(0).timing.interval, absl::Seconds(60));
  EXPECT_EQ(config.sources.at(0).timing.max_age, absl::Minutes(5));
  EXPECT_EQ(config.http.connections, 1024);
  EXPECT_EQ(config.http.header_timeout, absl::Seconds(10));
  EXPECT_EQ(config.http.idle_timeout, absl::Seconds(120));
  EXPECT_EQ(config.review_cache.entries, 8192);
  EXPECT_EQ(config.shutdown_delay, absl::Seconds(5));
  EXPECT_EQ(config.shutdown_timeout, absl::Seconds(30));
  EXPECT_EQ(config.watch.history, absl::Minutes(20));
}

TEST_F(ConfigTest, EachKeyReachesItsSetting) {
  const Config config = Load(R"(
hpaBinding: false
crossNamespaceReaders: [ops]
limits: {headerBytes: 1Ki, headerTimeout: 2s, idleTimeout: 3s, connections: 4, selectorTerms: 5,
         window: 6s, replicas: 7, authCacheTtl: 8s, authCacheEntries: 9, watchOutage: 10s,
         shutdownDelay: 11s, shutdownTimeout: 12s})")
                            .value();
  EXPECT_FALSE(config.query.hpa_binding);
  EXPECT_THAT(config.query.cross_namespace_readers, ElementsAre("ops"));
  EXPECT_THAT((std::vector{config.http.header_bytes, config.http.connections,
                           config.query.max_selector_terms, config.query.max_replicas,
                           config.review_cache.entries}),
              ElementsAre(1024, 4, 5, 7, 9));
  EXPECT_THAT((std::vector{config.http.header_timeout, config.http.idle_timeout,
                           config.query.longest_window, config.review_cache.ttl,
                           config.watch.outage, config.shutdown_delay, config.shutdown_timeout}),
              ElementsAre(absl::Seconds(2), absl::Seconds(3), absl::Seconds(6), absl::Seconds(8),
                          absl::Seconds(10), absl::Seconds(11), absl::Seconds(12)));
  EXPECT_EQ(config.review_cache.vouched_ttl, absl::Seconds(8));
}

TEST_F(ConfigTest, SourceLimitsAndRelativePathsReachTheSource) {
  folder.Write("saved.json", "[[]]");
  for (const auto& [limit, name] :
       {std::pair("replyBytes: 3", "limits.replyBytes"), {"nesting: 1", "limits.nesting"}}) {
    const Config config = Load(fmt::format("sources: [{{name: a, type: cloud-monitoring, replay: "
                                           "saved.json}}]\nlimits: {{{}}}",
                                           limit))
                              .value();
    EXPECT_TRUE(Fails(config.sources.at(0).source->Poll({}), BadRequest, name));
  }
}

TEST_F(ConfigTest, ASourcesMistakesNameTheirLine) {
  folder.Write("file", "");
  for (const auto& [line, message] :
       {std::pair("maxage: 1m", "unknown key \"maxage\"; the nearest valid key is maxAge"),
        {"interval: 10m", "interval: maxAge (5m) is shorter than interval (10m)"},
        {"project: 1234", "project: expected the project's ID"},
        {"endpoint: https://example.com", "endpoint: expected HOST:PORT"},
        {"plaintext: true", "plaintext: needs the endpoint"},
        {"replay: missing.json", "replay: there is no file"},
        {"tls: {certFile: file}", "certFile: certFile and keyFile must be given together"},
        {"auth: {password: x}", "unknown key \"password\""}}) {
    EXPECT_TRUE(
        Fails(Load(fmt::format("sources:\n- name: a\n  type: cloud-monitoring\n  {}", line)),
              BadRequest, fmt::format("config.yaml:4: {}", message)));
  }
}

TEST_F(ConfigTest, AYarnSourcesMistakes) {
  folder.Write("file", "");
  for (const auto& [settings, message] :
       {std::pair("", "urls: list the ResourceManagers"),
        {"urls: ['rm1:8088']", "expected URLs such as http://rm1:8088"},
        {"urls: ['http://ann:secret@rm1']", "credentials go under auth"},
        {"urls: ['http://rm1'], replay: .", "urls: has no effect with replay"},
        {"replay: file", "expected the folder"},
        {"replay: ., resources: vcores", "expected all or memory"},
        {"urls: ['http://rm1'], auth: {passwordFile: file}", "needs a username"},
        {"urls: ['http://rm1'], auth: {username: a, kerberos: {}}", "give only one of"}}) {
    const absl::Status status =
        Load(fmt::format("sources: [{{name: a, type: yarn, {}}}]", settings)).status();
    EXPECT_TRUE(Fails(status, BadRequest, message));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("secret")));
  }
}

TEST_F(ConfigTest, CredentialsAreNeverSentToEveryTenantsPods) {
  folder.Write("token", "x");
  for (const char* credential : {"auth: {bearerTokenFile: token}", "headers: {X-Api-Key: x}"}) {
    const auto with = [&](const char* place) {
      return Load(fmt::format("sources: [{{name: a, type: inference, {}, {}}}]", credential, place))
          .status();
    };
    EXPECT_TRUE(Fails(with("selector: app=chat"), BadRequest, "needs namespace"));
    EXPECT_TRUE(with("namespace: ml").ok());
    EXPECT_TRUE(with("urls: ['http://chat:8000/metrics']").ok());
  }
}

TEST_F(ConfigTest, OtherMistakes) {
  for (const auto& [text, message] :
       {std::pair("sources: [{name: a, type: stackdriver, project: p}]",
                  "expected one of cloud-monitoring"),
        {"sources: [{type: cloud-monitoring}]", "name: each source needs one"},
        {"sources:\n- {name: a, type: cloud-monitoring}\n- {name: a, type: cloud-monitoring}",
         ":3: name: another source is already named a"},
        {"crossNamespaceReaders: ['*']", "cannot be a namespace"},
        {"nodeLabels: ['nvidia.com/*']", "a prefix that ends in /"},
        {"sources: [{name: a, type: prometheus, url: 'http://a', auth: {sigv4: }}]", "region"},
        {"limits: {nesting: 1001}", "must be at most 1000"},
        {"limits: {shutdownDelay: 30s}", "must be longer than shutdownDelay"}}) {
    EXPECT_TRUE(Fails(Load(text), BadRequest, message));
  }
}

TEST(SourceTypesTest, EveryBuiltInMetricIsDeclaredBySomeType) {
  const Catalogue catalogue = BuiltInCatalogue();
  for (const Metric& metric : AllMetrics())
    EXPECT_NE(catalogue.TypesServing(metric), "") << metric.name;
  EXPECT_EQ(catalogue.TypesServing(**FindMetric("queue_usage")), "kueue, yarn or gridengine");
  EXPECT_EQ(catalogue.TypesServing(**FindMetric("share_usage")), "gridengine");
  EXPECT_EQ(catalogue.TypesServing(**FindMetric("gpu_duty_cycle")),
            "cloud-monitoring, dcgm or prometheus");
}

}  // namespace
}  // namespace usage_adapter
