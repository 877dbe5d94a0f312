#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

constexpr const char* kGoogleCpu = "compute.googleapis.com|instance|cpu|utilization";
constexpr const char* kGoogleDcgm = "prometheus.googleapis.com|dcgm_fi_dev_gpu_util|unknown";

TEST(MigrationTest, TheVerdictFollowsTheConfig) {
  struct Case {
    const char* metric;
    std::vector<std::string> prefixes;
    bool served;
    const char* prefix;
    bool changes;
  };
  const Case cases[] = {
      {kPubSub, {}, false, "pubsub.googleapis.com/", false},
      {kPubSub, {"pubsub.googleapis.com/topic/"}, false, "pubsub.googleapis.com/", false},
      {kPubSub, {"pubsub.googleapis.com/subscription/"}, true, "", false},
      {kPubSub, {""}, true, "", false},
      {"kubernetes.io|container|accelerator|memory_used", {}, false, "kubernetes.io/", false},
      {kGoogleDuty, {}, true, "", true},
      {kGoogleDuty, {"kubernetes.io/"}, true, "", true},
      {"kubernetes.io|node|accelerator|duty_cycle", {}, true, "", true},
      {kGoogleDcgm, {}, false, "prometheus.googleapis.com/", true},
      {kGoogleDcgm, {"prometheus.googleapis.com/"}, true, "", true},
      {"prometheus.googleapis.com|up|gauge", {"prometheus.googleapis.com/"}, true, "", false},
      {kDuty, {}, true, "", false},
      {"custom_backlog", {}, true, "", false},
      {"custom_other", {}, false, "", false},
      {"datadogmetric@default:requests", {""}, false, "", false},
  };
  for (const auto& [metric, prefixes, served, prefix, changes] : cases) {
    SCOPED_TRACE(metric + (" with " + testing::PrintToString(prefixes)));
    const Diagnosis diagnosis =
        DiagnoseWithConfig(HpaYaml({.metric = metric, .target = Value("50")}), prefixes);
    EXPECT_EQ(Ids(diagnosis), served ? "" : "unserved-metric");

    Manifest printed = Manifest::parse(diagnosis.ToJson());
    Manifest& row = printed.at("metrics").at(0);
    EXPECT_NE(TextAt(row, "note"), "");
    row.erase("note");
    EXPECT_EQ(JsonAt(printed, "metrics"),
              fmt::format(R"([{{"changes":{},"hpa":"inference","metric":"{}",)"
                          R"("namespace":"default","prefix":"{}","served":{}}}])",
                          changes, metric, prefix, served));
  }
}

TEST(MigrationTest, ASelectorThatWouldBeRefusedIsNotServed) {
  const std::array<const char*, 3> cases[] = {
      {kPubSub, "subscription_id: jobs", "subscription_id"},
      {kPubSub, "reducer: REDUCE_MEDIAN", "reducer"},
      {kGoogleDuty, "reducer: REDUCE_SUM", "REDUCE_SUM"},
      {kGoogleDcgm, "resource.labels.job: dcgm", "resource.labels.job"},
      {kGoogleDcgm, "metric.labels.exported_namespace: other", "crossNamespaceReaders"},
  };
  for (const auto& [metric, labels, named] : cases) {
    SCOPED_TRACE(labels);
    const Diagnosis diagnosis = DiagnoseWithConfig(HpaYaml({metric, labels}), {""});
    ASSERT_EQ(diagnosis.metrics.size(), 1);
    EXPECT_FALSE(diagnosis.metrics[0].served);
    EXPECT_EQ(diagnosis.metrics[0].prefix, "");
    EXPECT_THAT(diagnosis.metrics[0].note, HasSubstr(named));
  }
}

TEST(MigrationTest, ATargetIsJudgedInTheUnitThatWillBeServed) {
  const char* engine = "prometheus.googleapis.com|dcgm_fi_prof_gr_engine_active|gauge";
  const std::string target = AverageValue("700m");
  const std::string text = HpaYaml({.metric = engine, .target = target, .name = "gpus"}) + "---\n" +
                           HpaYaml({.metric = kGoogleCpu, .target = target, .name = "cpus"});
  EXPECT_THAT(Only(DiagnoseWithConfig(text, {""}), "bad-target").subject, HasSubstr("gpus"));
}

TEST(MigrationTest, EachMetricThatAnAdapterServesHasARow) {
  const std::string several = HpaYaml({.metric = kPubSub, .name = "worker"}) +
                              "  - {type: Pods, pods: {metric: {name: requests}, target: {" +
                              AverageValue("5") + "}}}\n" + MetricYaml({.metric = kGoogleCpu});
  const std::string none = Edited(HpaYaml({.name = "on-cpu"}), MetricYaml(), "");

  const Diagnosis diagnosis = Diagnose(several + "---\n" + none);

  ASSERT_EQ(diagnosis.metrics.size(), 3);
  for (const ListedMetric& row : diagnosis.metrics) EXPECT_EQ(row.hpa, "worker");
  EXPECT_EQ(diagnosis.metrics[0].metric, kPubSub);
  EXPECT_FALSE(diagnosis.metrics[1].served);
  EXPECT_EQ(diagnosis.metrics[2].metric, kGoogleCpu);
}

TEST(MigrationTest, AnHpaOfARemovedVersionIsListedToo) {
  const Diagnosis diagnosis = Diagnose(kOldHpa);
  ASSERT_EQ(diagnosis.metrics.size(), 1);
  const ListedMetric& row = diagnosis.metrics[0];
  EXPECT_EQ(row.hpa, "inference");
  EXPECT_TRUE(row.served);
  EXPECT_EQ(row.prefix, "");
  EXPECT_TRUE(row.changes);
}

}  // namespace
}  // namespace usage_adapter::check_test
