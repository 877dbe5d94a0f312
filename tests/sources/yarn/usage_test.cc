#include <absl/strings/str_replace.h>

#include "support/matchers.h"
#include "support/yarn_rig.h"

namespace usage_adapter {
namespace {

class YarnUsageTest : public testing::Test {
 protected:
  YarnUsageTest() { rm.Set("nodes", Nodes(100, 100)); }

  YarnRig& Given(const std::string& scheduler, const std::string& settings = "") {
    rm.Set("scheduler", scheduler);
    return rig.emplace(fmt::format("urls: ['{}']{}", rm.Url(), settings));
  }

  static std::string Fair(const std::string& name, int used, const std::string& children = "") {
    return fmt::format(R"({{"queueName": "{}", "usedResources": {}, "maxResources": {},
        "steadyFairResources": {}, "demandResources": {}, "clusterResources": {}{}}})",
                       name, Amount(used, 1), Amount(409600, 100), Amount(51200, 0),
                       Amount(used + 1024, 1), Amount(819200, 100),
                       children.empty() ? "" : R"(, "childQueues": )" + children);
  }

  FakeResourceManager rm;
  std::optional<YarnRig> rig;
};

// https://github.com/apache/linkis/issues/2854
// https://github.com/WeBankFinTech/DataSphereStudio/issues/36
TEST_F(YarnUsageTest, EachPercentageHasItsOwnDenominator) {
  const YarnRig& yarn = Given(CapacityScheduler(
      {OldQueue("a", 50, 100, Amount(40, 4)), OldQueue("b", 20, 40, Amount(3, 30))}));
  EXPECT_EQ(yarn.Value("queue_usage", "queue=a"), 40);
  EXPECT_EQ(yarn.Value("queue_usage_of_guarantee", "queue=a"), 80);
  EXPECT_EQ(yarn.Value("queue_usage", "queue=b"), 75);
  EXPECT_EQ(yarn.Value("queue_usage_of_guarantee", "queue=b"), 150);
  EXPECT_EQ(yarn.Value("queue_usage_of_partition", "queue=b"), 30);
  // The dominant share of the sum, not the sum of the dominant shares.
  EXPECT_EQ(yarn.Value("queue_usage"), 43);
}

TEST_F(YarnUsageTest, OnlyTheShareOfTheGuaranteeMayPass100) {
  const YarnRig& yarn = Given(CapacityScheduler({OldQueue("a", 10, 20, Amount(120, 1))}));
  EXPECT_EQ(yarn.Value("queue_usage", "queue=a"), 100);
  EXPECT_EQ(yarn.Value("queue_usage_of_partition", "queue=a"), 100);
  EXPECT_EQ(yarn.Value("queue_usage_of_guarantee", "queue=a"), 1200);
}

TEST_F(YarnUsageTest, TheSchedulersFloatNoiseDoesNotTurnAHalfDown) {
  rm.Set("nodes", Nodes(81920, 100));
  const std::string scheduler = CapacityScheduler({OldQueue("a", 30, 100, Amount(3072, 1))});
  EXPECT_EQ(Given(absl::StrReplaceAll(scheduler, {{": 30,", ": 30.000002,"}}))
                .Value("queue_usage_of_guarantee", "queue=a"),
            13);
}

TEST_F(YarnUsageTest, FairsCappedDemandDoesNotReplaceAFailingJmx) {
  rm.Set(
      "jmx",
      R"({"beans": [{"name": "H:name=QueueMetrics,q0=root", "tag.Queue": "root", "PendingMB": 500000}]})");
  YarnRig& yarn =
      Given(R"({"scheduler": {"schedulerInfo": {"rootQueue": )" + Fair("root", 7) + "}}}");
  rm.Set("jmx", {500, ""});
  EXPECT_FALSE(yarn.Poll().ok());
  EXPECT_EQ(yarn.Value("queue_pending_mb"), 500000);
  EXPECT_EQ(yarn.Value("queue_allocated_mb"), 7);
}

TEST_F(YarnUsageTest, MemoryAloneCountsWhenTheResourceManagerSeemsToCountThat) {
  const auto claiming = [](int percent) {
    return CapacityScheduler({OldQueue("a", 100, 100, Amount(20, 60),
                                       fmt::format(R"("absoluteUsedCapacity": {})", percent))});
  };
  EXPECT_EQ(Given(claiming(60)).Value("queue_usage"), 60);
  EXPECT_EQ(Given(claiming(20), ", resources: all").Value("queue_usage"), 60);
  const YarnRig& yarn = Given(claiming(20));
  EXPECT_EQ(yarn.Value("queue_usage"), 20);
  EXPECT_EQ(yarn.Value("queue_usage", "resource=vcores"), 60);
  EXPECT_THAT(yarn.Ask("queue_usage").value().warnings, IsEmpty());
}

TEST_F(YarnUsageTest, NoDenominatorIsNeitherZeroNor100) {
  const YarnRig& yarn = Given(CapacityScheduler(
      {OldQueue("a", 100, 100, Amount(40, 4)), OldQueue("spare", 0, 100, Amount(10, 1))}));
  EXPECT_TRUE(
      Fails(yarn.Ask("queue_usage_of_guarantee", "queue in (a,spare)"), NotFound,
            "root.spare in partition default has no queue_usage_of_guarantee: its guarantee"));
  EXPECT_THAT(yarn.Values("queue_usage_of_guarantee", "by=queue"),
              ElementsAre(Pair("root.a default", 40)));
  EXPECT_THAT(yarn.Ask("queue_usage_of_guarantee", "by=queue").value().warnings,
              ElementsAre(HasSubstr("left out root.spare")));
  for (const char* none : {R"({"nodes": null})", R"({"nodes": {}})"}) {
    rm.Set("nodes", none);
    ASSERT_TRUE(IsOk(rig->Poll()));
    EXPECT_TRUE(Fails(yarn.Ask("queue_usage", "resource=memory"), NotFound, "has no nodes"));
  }
}

TEST_F(YarnUsageTest, ANegativeUseIsRefusedNotHiddenByAnotherResource) {
  EXPECT_TRUE(
      Fails(Given(CapacityScheduler({OldQueue("a", 100, 100, Amount(-10, 4))})).Ask("queue_usage"),
            Unavailable, "impossible"));
}

TEST_F(YarnUsageTest, OnlyNodesThatCanHoldContainersCount) {
  rm.Set("nodes", R"({"nodes": {"node": [
      {"state": "RUNNING", "usedMemoryMB": 10, "availMemoryMB": 20},
      {"state": "DECOMMISSIONING", "usedMemoryMB": 10, "availMemoryMB": 0},
      {"state": "LOST"}, {"state": "UNHEALTHY", "usedMemoryMB": 0, "availMemoryMB": 500}]}})");
  EXPECT_EQ(Given(CapacityScheduler({OldQueue("a", 100, 100, Amount(20, 0))})).Value("queue_usage"),
            50);
}

// https://github.com/apache/eagle/pull/450
// https://github.com/PBWebMedia/yarn-prometheus-exporter/issues/2
TEST_F(YarnUsageTest, EveryFormOfTheSameReplyReadsAlike) {
  const std::string clean = CapacityScheduler({OldQueue("a", 60, 100, Amount(30, 4), "\"x\": 0")});
  const std::vector<std::pair<std::string, std::string>> quirks = {
      {"\"x\": 0", R"("type": ["capacitySchedulerLeafQueueInfo"])"},
      {"\"x\": 0", R"("@xsi.type": "capacitySchedulerLeafQueueInfo")"},
      {"\"x\": 0",
       R"("health": {"operationsInfo": {"entry": {"key": "a"}, "entry": {"key": "b"}}})"},
      {"\"x\": 0",
       R"("absoluteUsedCapacity": "NaN", "a": NaN, "b": -INF, "c": "a \" NaN", "d": Infinity)"},
      {"\"x\": 0", R"("users": null, "queues": null)"},
      {"\"x\": 0", R"("users": {}, "queues": {}, "nodeLabels": "*")"},
      {"\"x\": 0",
       R"("maximumAllocation": 9223372036854775807, "newField": {"memory": {"a": []}})"},
      {"\"memory\": 30", R"("memory": "30")"},
      {"\"absoluteCapacity\": 60", "\"absoluteCapacity\": 60.000004"},
      {"{\"scheduler\"", "\xEF\xBB\xBF\r\n{\"scheduler\""},
  };
  for (const auto& [from, to] : quirks) {
    const YarnRig& yarn = Given(absl::StrReplaceAll(clean, {{from, to}}));
    EXPECT_THAT(yarn.Values("queue_usage_of_guarantee", "by=queue"),
                ElementsAre(Pair("root.a default", 50)))
        << to;
  }
  const std::string list_of_one_as_object = absl::StrReplaceAll(clean, {{"[", ""}, {"]", ""}});
  EXPECT_EQ(Given(list_of_one_as_object).Value("queue_usage_of_guarantee", "queue=a"), 50);
}

TEST_F(YarnUsageTest, AnExtraResourceCanDominateAndReservedIsNotCountedTwice) {
  const auto with_gpus = [](int memory, int gpus) {
    return fmt::format(
        R"({{"memory": {}, "vCores": 1, "resourceInformations": {{"resourceInformation":
        [{{"name": "memory-mb", "value": {}}}, {{"name": "yarn.io/gpu", "value": {}}}]}}}})",
        memory, memory, gpus);
  };
  rm.Set("nodes", {500, "not needed"});
  const YarnRig& yarn = Given(absl::StrReplaceAll(
      R"({"scheduler": {"schedulerInfo": {"queueName": "root",
      "capacities": {"queueCapacitiesByPartition": [{"partitionName": "", "effectiveMaxResource": ALL}]},
      "queues": {"queue": [{"queueName": "a",
        "capacities": {"queueCapacitiesByPartition": [{"partitionName": "", "effectiveMaxResource": ALL}]},
        "resources": {"resourceUsagesByPartition": [{"partitionName": "", "used": USED, "reserved": HELD}]}},
        {"queueName": "empty", "queueType": "parent", "resources": {}}]}}}})",
      {{"ALL", absl::StrReplaceAll(with_gpus(100, 4), {{"\"vCores\": 1", "\"vCores\": 50"}})},
       {"USED", with_gpus(30, 3)},
       {"HELD", with_gpus(10, 0)}}));
  EXPECT_EQ(yarn.Value("queue_usage", "queue=a"), 75);
  EXPECT_THAT(yarn.Values("queue_usage", "by=resource"),
              ElementsAre(Pair("root default gpu", 75), Pair("root default memory", 30),
                          Pair("root default vcores", 2)));
  EXPECT_THAT(yarn.Values("queue_allocated_mb", "by=queue"),
              ElementsAre(Pair("root.a default", 20)));
}

// https://github.com/HariSekhon/Nagios-Plugins/issues/241
// https://github.com/DTStack/Taier/issues/670
TEST_F(YarnUsageTest, FairQueuesAreWalkedAtEveryLevelInEachForm) {
  for (const char* form : {"[@]", R"({"queue": [@]})", "@"}) {
    const auto children = [&](const std::string& child) {
      return absl::StrReplaceAll(form, {{"@", child}});
    };
    const YarnRig& yarn = Given(
        fmt::format(R"({{"scheduler": {{"schedulerInfo": {{"rootQueue": {}}}}}}})",
                    Fair("root", 102400,
                         children(Fair("root.a", 102400, children(Fair("root.a.b", 102400)))))));
    EXPECT_THAT(yarn.Values("queue_usage", "by=queue"), ElementsAre(Pair("root.a.b default", 25)))
        << form;
    EXPECT_EQ(yarn.Value("queue_usage_of_partition", "queue=b"), 13);
    EXPECT_EQ(yarn.Value("queue_usage_of_guarantee", "queue=b"), 200);
    EXPECT_EQ(yarn.Value("queue_pending_mb", "queue=b"), 1024);
  }
}

// YARN-2336
TEST_F(YarnUsageTest, AFairTreeThatLostABracketIsAnErrorNotASmallerTree) {
  const std::string broken = Fair("root", 1, Fair("root.a", 1) + "," + Fair("root.b", 1) + "]");
  EXPECT_TRUE(Fails(Given(R"({"scheduler": {"schedulerInfo": {"rootQueue": )" + broken + "}}}")
                        .Ask("queue_usage"),
                    Unavailable, "/scheduler: not valid JSON"));
}

TEST_F(YarnUsageTest, FifoEnforcesOnlyMemoryAndTakesItsVcoresFromTheNodes) {
  rm.Set("nodes",
         R"({"nodes": {"node": {"state": "RUNNING", "usedMemoryMB": 10, "availMemoryMB": 90,
                                          "usedVirtualCores": 3, "availableVirtualCores": 1}}})");
  const YarnRig& yarn = Given(
      R"({"scheduler": {"schedulerInfo": {"usedCapacity": "NaN", "totalNodeCapacity": 100}}})");
  EXPECT_EQ(yarn.Value("queue_usage", "queue=default"), 10);
  EXPECT_EQ(yarn.Value("queue_usage", "resource=vcores"), 75);
}

}  // namespace
}  // namespace usage_adapter
