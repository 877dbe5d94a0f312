#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(CountingTest, TpusCountOnlyUnderGooglesNamesOrWhenAskedFor) {
  Fleet fleet;
  fleet.AddDeployment("web", {80, 20});
  fleet.SeriesOf("web-1").make = "cloud-tpu";
  EXPECT_THAT(fleet.Percents(), ElementsAre(80));
  EXPECT_THAT(fleet.Percents("metric.labels.make=cloud-tpu"), ElementsAre(20));
  EXPECT_THAT(fleet.Percents("", "kubernetes.io|container|accelerator|duty_cycle"),
              ElementsAre(80, 20));
}

TEST(CountingTest, APodThatTwoJobsScrapeCountsOnceWhileItsEnginesAddUp) {
  Fleet fleet;
  fleet.AddDeployment("web", {80});
  fleet.options.catalogue.Add({.name = "custom_waiting", .source = "gke", .per_pod = true});
  for (const char* job : {"annotations", "monitor"}) {
    for (const auto& [engine, waiting] : {std::pair("0", 2.0), {"1", 5}}) {
      fleet.user_series.push_back({.namespace_name = "ml",
                                   .pod = "web-0",
                                   .labels = {{"engine", engine}, {"job", job}},
                                   .points = {{fleet.now, waiting}}});
    }
  }
  EXPECT_THAT(fleet.Percents("", "custom_waiting"), ElementsAre(7));
}

TEST(CountingTest, AnAnswerFromSharesThatCannotBeSeenNamesTheCure) {
  Fleet fleet;
  fleet.AddDeployment("web", {80});
  fleet.SeriesOf("web-0").shares_unseen = true;
  EXPECT_THAT(fleet.Ask().value().warnings, ElementsAre(HasSubstr("hostPID")));
}

TEST(NodeLabelsTest, OnlyTheListedOnesMayBeSelectedAndNoErrorGivesTheirValues) {
  Fleet fleet;
  fleet.state.SetNode(
      "n", Node{.labels = {{"cloud.google.com/gke-nodepool", "secret"}, {"dedicated", "secret"}}});
  fleet.Report("n", "GPU-1", 40, Measure::kNodeDutyCycle);
  const auto ask = [&](const char* selector) { return fleet.Ask(selector, "node_gpu_duty_cycle"); };
  EXPECT_TRUE(IsOk(ask("label.cloud.google.com/gke-nodepool=secret")));
  for (const char* selector : {"metadata.user_labels.dedicated=secret", "by=label.dedicated"})
    EXPECT_TRUE(Fails(ask(selector), Forbidden, "nodeLabels"));
  fleet.options.node_labels = {"dedicated"};
  EXPECT_TRUE(IsOk(ask("label.dedicated=secret")));
  EXPECT_THAT(ask("label.dedicated=guess").status().ToString(),
              AllOf(HasSubstr("guess"), Not(HasSubstr("secret"))));
}

TEST(CountingTest, ASeriesWithNoLabelsCountsOnlyWhereThereIsNoOther) {
  Fleet fleet;
  fleet.options.catalogue.Add(
      {.name = "custom_busy", .source = "gke", .unit = UserMetric::Unit::kPercent});
  fleet.user_series = {
      {.namespace_name = "ml", .labels = {{"namespace", "ml"}}, .points = {{fleet.now, 50}}},
      {.points = {{fleet.now, 0}}}};
  EXPECT_THAT(fleet.Percents("", "custom_busy"), ElementsAre(50));
  fleet.asking_namespace = "idle";
  EXPECT_THAT(fleet.Percents("", "custom_busy"), ElementsAre(0));
}

}  // namespace
}  // namespace usage_adapter
