// Replies of real ResourceManagers, saved by scripts/capture-yarn.sh. The default partition is
// <90 GB, 10 vCores> and "test" is <10 GB, 90>; queues a, b and c have 30%, 50% and 20% of each.
#include "sources/yarn/yarn_source.h"
#include "support/matchers.h"
#include "support/yarn_rig.h"

namespace usage_adapter {
namespace {

YarnRig Captured(const std::string& version, const std::string& scenario) {
  return YarnRig(fmt::format("replay: tests/sources/yarn/fixtures/{}/{}", version, scenario));
}

class CapturedRepliesTest : public testing::TestWithParam<std::string> {};

TEST_P(CapturedRepliesTest, TheDominantResourceWithinThePartitionDecides) {
  const YarnRig yarn = Captured(GetParam(), "yarn-6152");
  EXPECT_EQ(yarn.Value("queue_usage"), 100);
  EXPECT_EQ(yarn.Value("queue_usage", "resource=memory"), 33);
  EXPECT_EQ(yarn.Value("queue_usage", "partition=test"), 40);
  EXPECT_THAT(yarn.Values("queue_usage", "by=queue,partition=default"),
              ElementsAre(Pair("root.a default", 38), Pair("root.b default", 50),
                          Pair("root.c default", 20)));
}

TEST_P(CapturedRepliesTest, QueueMetricsCoverEveryPartitionAndEachUserOnce) {
  const YarnRig yarn = Captured(GetParam(), "yarn-6152");
  EXPECT_EQ(yarn.Value("queue_allocated_mb"), 32768);
  EXPECT_EQ(yarn.Value("queue_allocated_containers"), 12);
  EXPECT_EQ(yarn.Value("queue_pending_vcores", "queue=a"), 2);
  EXPECT_EQ(yarn.Value("queue_apps_running"), 4);
  EXPECT_EQ(YarnType().metrics.size(), 32);
  for (const std::string_view metric : YarnType().metrics) {
    EXPECT_TRUE(IsOk(yarn.Ask(std::string(metric), "by=queue"))) << metric;
  }
}

TEST_P(CapturedRepliesTest, ABorrowerPassesItsGuaranteeButNotItsMaximum) {
  const YarnRig yarn = Captured(GetParam(), "borrowing");
  EXPECT_EQ(yarn.Value("queue_usage", "queue=a"), 100);
  EXPECT_EQ(yarn.Value("queue_usage_of_partition", "queue=a"), 80);
  EXPECT_EQ(yarn.Value("queue_usage_of_guarantee", "queue=a"), 267);
}

TEST_P(CapturedRepliesTest, PreemptionsAddUpPerQueue) {
  const YarnRig yarn = Captured(GetParam(), "preempted");
  EXPECT_THAT(yarn.Values("queue_preempted_containers", "by=queue"),
              ElementsAre(Pair("root.a", 3), Pair("root.b", 0), Pair("root.c", 1)));
  EXPECT_EQ(yarn.Value("queue_preempted_am_containers"), 1);
  EXPECT_EQ(yarn.Value("queue_preempted_mb"), 101376);
  EXPECT_EQ(yarn.Value("queue_preempted_vcores"), 11);
}

TEST_P(CapturedRepliesTest, FairAndFifo) {
  for (const auto& [scheduler, usage] : {std::pair("fair", 60), std::pair("fifo", 20)}) {
    const YarnRig yarn = Captured(GetParam(), scheduler);
    EXPECT_EQ(yarn.Value("queue_usage"), usage) << scheduler;
    EXPECT_EQ(yarn.Value("queue_usage", "resource=memory"), 20) << scheduler;
    EXPECT_EQ(yarn.Value("queue_allocated_mb"), 18432) << scheduler;
  }
  EXPECT_EQ(Captured(GetParam(), "fair").Value("queue_usage_of_partition", "queue=a"), 40);
}

INSTANTIATE_TEST_SUITE_P(, CapturedRepliesTest, testing::Values("2.7.3", "3.5.0"));

TEST(CapturedLabelsTest, AQueuesUseOfALabelledPartitionIsUnknownOn27) {
  const YarnRig old = Captured("2.7.3", "yarn-6152");
  EXPECT_TRUE(
      Fails(old.Ask("queue_usage", "queue=b,partition=test"), NotFound, "does not publish"));
  EXPECT_THAT(old.Ask("queue_usage", "queue=b").value().warnings,
              Contains(HasSubstr("left out root.b in partition test")));
  EXPECT_TRUE(
      Fails(old.Ask("queue_allocated_mb", "partition=default"), NotFound, "for each partition"));

  const YarnRig current = Captured("3.5.0", "yarn-6152");
  EXPECT_EQ(current.Value("queue_usage_of_guarantee", "queue=b,partition=test"), 80);
  EXPECT_EQ(current.Value("queue_allocated_containers", "queue=b,partition=test"), 2);
}

}  // namespace
}  // namespace usage_adapter
