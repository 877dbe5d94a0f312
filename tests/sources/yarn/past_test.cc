#include "sources/yarn/past.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(AmbariTest, AStandbysZerosNeverHideTheActiveOnesFigures) {
  const auto host = [](const char* name, int second, int mb) {
    return fmt::format(
        R"({{"metricname": "yarn.QueueMetrics.Queue=root.AllocatedMB", "hostname": "{0}",
                           "metrics": {{"180000000{1}000": {2}, "180000006{1}000": {2}}}}})",
        name, second, mb);
  };
  const YarnToday today{.scheduler = {.queues = {{"root"}}}};
  const auto estimates = EstimateFromAmbari(
      R"({"metrics": [)" + host("a", 5, 0) + "," + host("b", 0, 4096) + "]}", today, {});
  ASSERT_TRUE(IsOk(estimates));
  for (const Millis second : {0, 30, 90}) {
    EXPECT_EQ(SpanAt(estimates->series.at(0).timeline, (1'800'000'000 + second) * 1000)->value,
              4096);
  }
}

TEST(BackfillTest, AnApplicationThatNamesNoLabelRanInItsQueuesDefaultOne) {
  const PartitionUse idle{.used = Resources(), .maximum = {.percent_of_partition = 100}};
  const Resources size = {{"memory", 1000}};
  YarnToday today{.scheduler = {.queues = {{.path = "root",
                                            .default_label = "gpu",
                                            .partitions = {{"default", idle}, {"gpu", idle}}}},
                                .totals = {{{"default", size}, {"gpu", size}}},
                                .splits_partitions = true}};
  today.apps = {{.queue = "root", .finished = true, .latest_ms = 1000, .mb_seconds = 0},
                {.queue = "root",
                 .finished = true,
                 .latest_ms = 11'000,
                 .started_ms = 1000,
                 .node_label = "<Not set>",
                 .mb_seconds = 4000}};
  std::map<std::string, double> usage;
  const Estimates estimates = EstimateFromApps(today).value();
  for (const HistorySeries& series : estimates.series) {
    if (series.key.metric->name == "queue_usage") {
      usage[series.key.labels.at("partition")] = SpanAt(series.timeline, 5000)->value;
    }
  }
  EXPECT_THAT(usage, ElementsAre(Pair("default", 0), Pair("gpu", 40)));
}

}  // namespace
}  // namespace usage_adapter
